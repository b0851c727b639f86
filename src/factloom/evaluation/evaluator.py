"""Everything that a run asks of the model alone, before training and after."""

from collections.abc import Sequence
from dataclasses import dataclass

from factloom.answer.answer import Answer
from factloom.answer.recall import continue_tokens
from factloom.console import Progress, counted
from factloom.errors import UserError
from factloom.evaluation.asking import answer_records, ask, with_fields
from factloom.evaluation.completions import score_completion
from factloom.evaluation.proxy import fact_tests
from factloom.evaluation.retention import general_records, measure_general
from factloom.model.encoding import Tokenizer, encode_question
from factloom.model.ensemble import AnyModel, as_asked
from factloom.model.prompts import PromptFormat
from factloom.read.corpus import Corpus, Question, group_paraphrases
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

_SPARE_FACT_TOKENS = 2  # Room for an article or a quotation mark before the fact.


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
        originals = [group[0] for group in group_paraphrases(corpus.documents)]
        earlier = corpus.earlier
        self._corpus, self._settings, self._held_back = corpus, settings, held_back
        # Search answers these in the model's place.
        self._questions = () if settings.search else corpus.questions
        tested = originals if settings.proxy is True else []
        self._facts = [test for each in tested for test in fact_tests(each)]
        taught = (*(earlier.documents if earlier else ()), *originals)
        self._documents = {each.id: each for each in taught}
        self._earlier = earlier and Evaluator(earlier, Evaluation(proxy=not earlier.questions))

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
        asked = {
            "answers": self.answer(model, prompt_format, progress, "Asking before training"),
            "facts": self._finish_facts(model, progress, "Testing facts before training"),
            "earlier": self._ask_earlier(model, prompt_format, progress),
        }
        return general.model_copy(update={name: _texts(each) for name, each in asked.items()})

    def after(
        self, model: AnyModel, prompt_format: PromptFormat, before: Baseline, progress: Progress
    ) -> Outputs:
        model = as_asked(model, prompt_format)
        general = measure_general(model, prompt_format, self._settings, progress)
        said = self.answer(model, prompt_format, progress, "Asking the test questions")
        held = ask(model, prompt_format, self._held_back, progress, "Asking held-back questions")
        facts = self._finish_facts(model, progress, "Testing facts")
        earlier = self._ask_earlier(model, prompt_format, progress)
        titles = [Question(str(each.title), each.text, each.id) for each in self._corpus.recitals]
        return Outputs(
            answers=_records(self._questions, said, before.answers),
            held_back=_records(self._held_back, held),
            facts=[
                FactRecord(**dict(record), title=test.document.title)
                for record, test in zip(
                    _records(self._lead_ins(), facts, before.facts), self._facts, strict=True
                )
            ],
            earlier=_records(self._earlier_questions(), earlier, before.earlier),
            general=general_records(before, general),
            recitals=_records(titles, self._recite(model, prompt_format.max_answer_tokens)),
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

    def _lead_ins(self) -> list[Question]:
        return [Question(each.context, each.answer, each.document.id) for each in self._facts]

    def _earlier_questions(self) -> list[Question]:
        return [*self._earlier._questions, *self._earlier._lead_ins()] if self._earlier else []

    def _ask_earlier(
        self, model: AnyModel, prompt_format: PromptFormat, progress: Progress
    ) -> list[Answer]:
        if not (earlier := self._earlier):
            return []
        label = "Testing the earlier documents"
        said = earlier.answer(model, prompt_format, progress, label)
        return said + earlier._finish_facts(model, progress, label)

    def _recite(self, model: AnyModel, most_tokens: int) -> list[Answer]:
        tokenizer = model.tokenizer
        end = "" if tokenizer.feeds_an_encoder else "\n"
        titles = [tokenizer.opening(f"{each.title}{end}") for each in self._corpus.recitals]
        return continue_tokens(model, titles, [most_tokens] * len(titles), one_line=False)

    def _finish_facts(self, model: AnyModel, progress: Progress, label: str) -> list[Answer]:
        tokenizer = model.tokenizer
        kept = tokenizer.context_length // 2  # Only a title of absurd length is cut by this.
        contexts = [tokenizer.opening(test.context)[-kept:] for test in self._facts]
        limits = [len(tokenizer.tokens(f" {t.answer}")) + _SPARE_FACT_TOKENS for t in self._facts]
        with progress.track(label, len(contexts)) as advance:
            return continue_tokens(model, contexts, limits, one_line=True, on_progress=advance)


def _records(
    questions: Sequence[Question], said: Sequence[Answer], before: Sequence[str] = ()
) -> list[AnswerRecord]:
    return with_fields(
        answer_records(questions, _texts(said), before),
        confidence=[each.confidence for each in said],
        recited=[each.recited or None for each in said],
    )


def _texts(answers: Sequence[Answer]) -> list[str]:
    return [answer.text for answer in answers]
