"""Everything that a run measures, taken once before training and once after."""

from collections.abc import Sequence

from factloom.answering.predictor import Answer, answer_prompts, continue_tokens
from factloom.console import Narrator, counted
from factloom.data.corpus import Corpus, Question, group_paraphrases
from factloom.data.passages import heading_of
from factloom.errors import UserError
from factloom.evaluation.completions import score_completion
from factloom.evaluation.proxy import fact_tests
from factloom.evaluation.retention import general_loss
from factloom.models.encoding import Codec, encode_question
from factloom.models.ensemble import AnyModel, as_asked
from factloom.models.prompts import PromptFormat
from factloom.runs.records import AnswerRecord, FactRecord, Reading

_SPARE_FACT_TOKENS = 2  # Room for an article or a quotation mark before the fact.


class Exam:
    def __init__(self, corpus: Corpus, *, proxy: bool = False, open_book: bool = False) -> None:
        originals = [group[0] for group in group_paraphrases(corpus.documents)]
        self._questions = corpus.questions
        self._facts = [test for each in originals for test in fact_tests(each)] if proxy else []
        self._wants_proxy = proxy
        self._recitals = corpus.recitals
        self._completions = corpus.completions
        earlier = corpus.earlier
        self.earlier = Exam(earlier, proxy=not earlier.questions) if earlier else None
        self._books = (
            {each.id: heading_of(each) + each.text for each in originals} if open_book else None
        )

    @staticmethod
    def retention_only() -> "Exam":
        return Exam(Corpus(documents=()))

    def check(self, codec: Codec, prompt_format: PromptFormat) -> list[str]:
        """Refuse what cannot be asked, and return remarks on what would be scored unfairly."""
        self._prompts(codec, prompt_format)
        limit = prompt_format.max_answer_tokens
        too_long = sum(
            min(len(codec.tokens(f" {answer}")) for answer in question.answers) > limit
            for question in self._questions
        )
        remarks = []
        if too_long:
            remarks.append(
                f"The model may write {limit} tokens, too few for {counted(too_long, 'answer')}. "
                "Raise evaluation.max_answer_tokens."
            )
        if self._wants_proxy and not self._facts:
            remarks.append("The proxy found no fact to test in these documents. Give --questions.")
        return remarks

    def take(
        self, model: AnyModel, prompt_format: PromptFormat, narrator: Narrator, when: str
    ) -> Reading:
        model = as_asked(model, prompt_format)
        loss, tokens = general_loss(model)
        answers = self.answer(model, prompt_format, narrator, f"Asking {when}")
        earlier: list[Answer] = []
        if exam := self.earlier:
            label = f"Testing the earlier documents {when}"
            earlier += exam.answer(model, prompt_format, narrator, label)
            earlier += exam._finish_facts(model, narrator, label)
        return Reading(
            answers=_texts(answers),
            confidences=[answer.confidence for answer in answers],
            facts=_texts(self._finish_facts(model, narrator, f"Testing facts {when}")),
            earlier=_texts(earlier),
            recitals=_texts(self._recite(model, prompt_format.max_answer_tokens)),
            completions=[score_completion(model, each) for each in self._completions],
            general_loss=loss,
            general_tokens=tokens,
        )

    def answer(
        self, model: AnyModel, prompt_format: PromptFormat, narrator: Narrator, label: str
    ) -> list[Answer]:
        prompts = self._prompts(model.codec, prompt_format)
        with narrator.track(label, len(prompts)) as advance:
            return answer_prompts(model, prompt_format, prompts, advance)

    def answer_records(self, before: Reading, after: Reading) -> list[AnswerRecord]:
        return answer_records(self._questions, after.answers, before.answers, after.confidences)

    def earlier_records(self, before: Reading, after: Reading) -> list[AnswerRecord]:
        if self.earlier is None:
            return []
        facts = [Question(t.context, t.answer, t.document.id) for t in self.earlier._facts]
        return answer_records([*self.earlier._questions, *facts], after.earlier, before.earlier)

    def fact_records(self, before: Reading, after: Reading) -> list[FactRecord]:
        return [
            FactRecord(
                question=test.context,
                answers=[test.answer],
                doc_id=test.document.id,
                title=test.document.title,
                before=before.facts[number] if before.facts else None,
                after=after.facts[number],
            )
            for number, test in enumerate(self._facts)
        ]

    def _prompts(self, codec: Codec, prompt_format: PromptFormat) -> list[list[int]]:
        return [
            encode_question(codec, prompt_format, each.question, self._book(each))
            for each in self._questions
        ]

    def _book(self, question: Question) -> str | None:
        if self._books is None:
            return None
        if question.doc_id not in self._books:
            raise UserError(
                f'An open-book test needs each question\'s document, but "{question.question}" '
                "has no doc_id that matches one. Give it the document's id."
            )
        return self._books[question.doc_id]

    def _recite(self, model: AnyModel, most_tokens: int) -> list[Answer]:
        codec = model.codec
        end = "" if codec.feeds_an_encoder else "\n"
        titles = [codec.opening(f"{each.title}{end}") for each in self._recitals]
        return continue_tokens(model, titles, [most_tokens] * len(titles), one_line=False)

    def _finish_facts(self, model: AnyModel, narrator: Narrator, label: str) -> list[Answer]:
        codec = model.codec
        kept = codec.context_length // 2  # Only a title of absurd length is cut by this.
        contexts = [codec.opening(test.context)[-kept:] for test in self._facts]
        limits = [len(codec.tokens(f" {t.answer}")) + _SPARE_FACT_TOKENS for t in self._facts]
        with narrator.track(label, len(contexts)) as advance:
            return continue_tokens(model, contexts, limits, one_line=True, on_progress=advance)


def _texts(answers: Sequence[Answer]) -> list[str]:
    return [answer.text for answer in answers]


def answer_records(
    questions: Sequence[Question],
    after: Sequence[str],
    before: Sequence[str] = (),
    confidences: Sequence[float] = (),
) -> list[AnswerRecord]:
    return [
        AnswerRecord(
            question=question.question,
            answers=list(question.answers),
            doc_id=question.doc_id,
            before=before[number] if before else None,
            after=after[number],
            confidence=confidences[number] if confidences else None,
        )
        for number, question in enumerate(questions)
    ]
