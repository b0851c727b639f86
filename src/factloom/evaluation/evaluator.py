"""Everything that a run asks of the model alone, before training and after."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from factloom.answer.answer import Answer
from factloom.console import Progress, counted
from factloom.errors import UserError
from factloom.evaluation.asking import answer_records, ask
from factloom.evaluation.probes import finish_facts, recite, score_completion
from factloom.evaluation.proxy import fact_tests
from factloom.evaluation.retention import general_records, measure_general
from factloom.model.encoding import Tokenizer, encode_question
from factloom.model.ensemble import AnyModel, as_asked
from factloom.model.prompts import PromptFormat
from factloom.read.corpus import Corpus, Question, without_paraphrases
from factloom.read.passages import heading_of
from factloom.run.records import (
    AnswerRecord,
    Baseline,
    CompletionRecord,
    FactRecord,
    Retention,
    SearchModels,
)
from factloom.run.settings import Evaluation


@dataclass(frozen=True)
class Outputs:
    """A field for each file of answers in the run's folder."""

    answers: list[AnswerRecord]
    held_back: list[AnswerRecord]
    facts: list[FactRecord]
    earlier: list[AnswerRecord]
    general: list[AnswerRecord]
    recitals: list[AnswerRecord]
    completions: list[CompletionRecord]
    retention: Retention
    search_models: SearchModels | None = None


class Evaluator:
    def __init__(
        self, corpus: Corpus, settings: Evaluation, held_back: Sequence[Question] = ()
    ) -> None:
        earlier = corpus.earlier or Corpus(())
        self._corpus, self._settings, self._held_back = corpus, settings, held_back
        # Search answers these in the model's place.
        self._questions = () if settings.search else corpus.questions
        self._facts = fact_tests(corpus.documents if settings.proxy is True else ())
        self._earlier_questions = earlier.questions
        self._earlier_facts = fact_tests(() if earlier.questions else earlier.documents)
        originals = without_paraphrases(corpus.documents)
        self._documents = {each.id: each for each in (*earlier.documents, *originals)}

    def check(self, tokenizer: Tokenizer, prompt_format: PromptFormat) -> list[str]:
        """Refuse what cannot be asked, and return remarks on what would be scored unfairly."""
        if self._settings.open_book and self._settings.search:
            raise UserError(
                "evaluation.open_book and evaluation.search are two ways to answer. Set one."
            )
        for question in self._questions:
            encode_question(tokenizer, prompt_format, question.question, self._open_book(question))
        limit = prompt_format.max_answer_tokens
        too_long = sum(
            min(len(tokenizer.tokens(f" {answer}")) for answer in question.answers) > limit
            for question in self._questions
            if question.answerable
        )
        remarks = []
        if too_long:
            remarks.append(
                f"The model may write {limit} tokens, too few for {counted(too_long, 'answer')}. "
                "Raise evaluation.max_answer_tokens."
            )
        if self._settings.proxy is True and not self._facts:
            remarks.append("The proxy found no fact to test in these documents. Give --questions.")
        return remarks

    def before(
        self, model: AnyModel, prompt_format: PromptFormat, general: Baseline, progress: Progress
    ) -> Baseline:
        """Add what the untrained model makes of the documents to its `general` knowledge."""
        model = as_asked(model, prompt_format)
        said = self._ask(model, prompt_format, progress, "Asking before training")
        names = ("answers", "facts", "earlier")
        return general.model_copy(update={name: _texts(said[name]) for name in names})

    def after(
        self, model: AnyModel, prompt_format: PromptFormat, before: Baseline, progress: Progress
    ) -> Outputs:
        model = as_asked(model, prompt_format)
        general = measure_general(model, prompt_format, self._settings, progress)
        said = self._ask(model, prompt_format, progress, "Asking after training", self._held_back)
        facts = _records(self._facts, said["facts"], before.facts)
        earlier = self._earlier_questions or self._earlier_facts
        titles = [Question(str(each.title), each.text, each.id) for each in self._corpus.recitals]
        return Outputs(
            answers=_records(self._questions, said["answers"], before.answers),
            held_back=_records(self._held_back, said["held_back"]),
            facts=[FactRecord(**dict(r), title=self._documents[r.doc_id].title) for r in facts],
            earlier=_records(earlier, said["earlier"], before.earlier),
            general=general_records(before, general),
            recitals=_records(titles, recite(model, titles, prompt_format.max_answer_tokens)),
            completions=[score_completion(model, each) for each in self._corpus.completions],
            retention=Retention(
                loss_before=before.general_loss,
                loss_after=general.general_loss,
                tokens=general.general_tokens,
            ),
        )

    def answer(
        self, model: AnyModel, prompt_format: PromptFormat, progress: Progress, label: str
    ) -> list[Answer]:
        books = list(map(self._open_book, self._questions))
        return ask(model, prompt_format, self._questions, progress, label, books)

    def _ask(
        self,
        model: AnyModel,
        prompt_format: PromptFormat,
        progress: Progress,
        label: str,
        held_back: Sequence[Question] = (),
    ) -> dict[str, list[Answer]]:
        """All the questions are decoded together, since each batch waits for its longest answer."""
        closed = [*held_back, *self._earlier_questions]
        books = [*map(self._open_book, self._questions), *[None] * len(closed)]
        said = iter(ask(model, prompt_format, [*self._questions, *closed], progress, label, books))
        return {
            "answers": list(islice(said, len(self._questions))),
            "held_back": list(islice(said, len(held_back))),
            "earlier": [*said, *finish_facts(model, self._earlier_facts, progress)],
            "facts": finish_facts(model, self._facts, progress),
        }

    def _open_book(self, question: Question) -> str | None:
        if not self._settings.open_book:
            return None
        if document := self._documents.get(question.doc_id):
            return heading_of(document) + document.text
        if question.answerable:
            raise UserError(
                f'An open-book test needs each question\'s document, but "{question.question}" '
                "has no doc_id that matches one. Give it the document's id."
            )
        return None


def _records(
    questions: Sequence[Question], said: Sequence[Answer], before: Sequence[str] = ()
) -> list[AnswerRecord]:
    return [
        record.model_copy(update={"confidence": each.confidence, "recited": each.recited or None})
        for record, each in zip(answer_records(questions, _texts(said), before), said, strict=True)
    ]


def _texts(answers: Sequence[Answer]) -> list[str]:
    return [answer.text for answer in answers]
