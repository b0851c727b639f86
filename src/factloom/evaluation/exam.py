"""Everything that a run measures, taken once before training and once after."""

from collections.abc import Sequence

from factloom.answer.answer import Answer
from factloom.answer.predictor import continue_tokens
from factloom.answer.search import PASSAGES_READ
from factloom.console import Narrator, counted
from factloom.data.corpus import Corpus, Question, group_paraphrases
from factloom.data.questions import read_questions
from factloom.data.sources import GENERAL_QUESTIONS
from factloom.errors import UserError
from factloom.evaluation.asking import answer_records, ask
from factloom.evaluation.completions import score_completion
from factloom.evaluation.library import Library, Searched
from factloom.evaluation.proxy import fact_tests
from factloom.evaluation.retention import general_answers, general_loss
from factloom.models.encoding import Codec, encode_question
from factloom.models.ensemble import AnyModel, as_asked
from factloom.models.processes import on_first
from factloom.models.prompts import PromptFormat
from factloom.run.records import AnswerRecord, FactRecord, Reading
from factloom.run.settings import Evaluation

_SPARE_FACT_TOKENS = 2  # Room for an article or a quotation mark before the fact.


class Exam:
    def __init__(
        self, corpus: Corpus, settings: Evaluation, held_back: Sequence[Question] = ()
    ) -> None:
        originals = [group[0] for group in group_paraphrases(corpus.documents)]
        earlier = corpus.earlier
        self._settings = settings
        self._questions = corpus.questions
        tested = originals if settings.proxy is True else []
        self._facts = [test for each in tested for test in fact_tests(each)]
        self.held_back = held_back
        self._recitals = corpus.recitals
        self._completions = corpus.completions
        self._library = Library([*originals, *(earlier.documents if earlier else ())])
        self._searched: dict[int, Searched] = {}
        self.earlier = Exam(earlier, Evaluation(proxy=not earlier.questions)) if earlier else None

    def check(self, codec: Codec, prompt_format: PromptFormat) -> list[str]:
        """Refuse what cannot be asked, and return remarks on what would be scored unfairly."""
        if self._settings.open_book and self._settings.search:
            raise UserError(
                "evaluation.open_book and evaluation.search are two ways to answer. Set one."
            )
        for question in self._questions:
            book = self._library.book(question) if self._settings.open_book else None
            encode_question(codec, prompt_format, question.question, book)
        limit = prompt_format.max_answer_tokens
        too_long = sum(
            min(len(codec.tokens(f" {answer}")) for answer in question.answers) > limit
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

    def take_before(
        self, model: AnyModel, prompt_format: PromptFormat, narrator: Narrator, *, as_arm: bool
    ) -> Reading:
        """An arm of a comparison only notes what it might forget: other arms give the rest."""
        # Whoever asks an untrained model is shown factloom's example pairs, not this run's.
        shots = self._settings.shots if prompt_format.shots else 0
        usual = prompt_format.with_shots(read_questions(GENERAL_QUESTIONS), shots)
        exam = Exam(Corpus(documents=()), self._settings) if as_arm else self
        reading = exam._take(model, prompt_format, usual, narrator, "before training")
        if as_arm or not (self._settings.against_search and self._questions):
            return reading
        rival = self._search(PASSAGES_READ, narrator)
        return _with_hits(reading, rival).model_copy(update={"with_search": _texts(rival.answers)})

    def take_after(
        self, model: AnyModel, prompt_format: PromptFormat, narrator: Narrator
    ) -> Reading:
        reading = self._take(model, prompt_format, prompt_format, narrator, "after training")
        if not (self._settings.search and self._questions):
            return reading
        return _with_hits(reading, self._search(self._settings.search, narrator))

    def _take(
        self,
        model: AnyModel,
        prompt_format: PromptFormat,
        general_format: PromptFormat,
        narrator: Narrator,
        when: str,
    ) -> Reading:
        model = as_asked(model, prompt_format)
        loss, tokens = general_loss(model)
        general = []
        if self._settings.general_questions:
            general = general_answers(model, general_format, narrator, f"General questions {when}")
        answers = self.answer(model, prompt_format, narrator, f"Asking {when}")
        earlier: list[Answer] = []
        if exam := self.earlier:
            label = f"Testing the earlier documents {when}"
            earlier += exam.answer(model, prompt_format, narrator, label)
            earlier += exam._finish_facts(model, narrator, label)
        return Reading(
            answers=_texts(answers),
            confidences=[answer.confidence for answer in answers],
            recited=[answer.recited for answer in answers] if prompt_format.recites else [],
            facts=_texts(self._finish_facts(model, narrator, f"Testing facts {when}")),
            earlier=_texts(earlier),
            recitals=_texts(self._recite(model, prompt_format.max_answer_tokens)),
            completions=[score_completion(model, each) for each in self._completions],
            general=general,
            held_back=_texts(
                ask(model, prompt_format, self.held_back, narrator, f"Its own test {when}")
            ),
            general_loss=loss,
            general_tokens=tokens,
        )

    def answer(
        self, model: AnyModel, prompt_format: PromptFormat, narrator: Narrator, label: str
    ) -> list[Answer]:
        if self._settings.search and self._questions:
            return self._search(self._settings.search, narrator).answers
        readings: Sequence[str | None] = ()
        if self._settings.open_book:
            readings = list(map(self._library.book, self._questions))
        return ask(model, prompt_format, self._questions, narrator, label, readings)

    def answer_records(self, before: Reading, after: Reading) -> list[AnswerRecord]:
        records = answer_records(self._questions, after.answers, before.answers, after.confidences)
        for name, values in (
            ("recited", after.recited),
            ("with_search", before.with_search),
            ("found", after.found or before.found),
        ):
            if values:
                pairs = zip(records, values, strict=True)
                records = [record.model_copy(update={name: value}) for record, value in pairs]
        return records

    def held_back_records(self, before: Reading, after: Reading) -> list[AnswerRecord]:
        return answer_records(self.held_back, after.held_back, before.held_back)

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

    def _search(self, count: int, narrator: Narrator) -> Searched:
        """Training changes nothing here, so it is done once, and by the first process alone."""
        if count not in self._searched:
            self._searched[count] = on_first(self._library.search, self._questions, count, narrator)
        return self._searched[count]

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


def _with_hits(reading: Reading, searched: Searched) -> Reading:
    return reading.model_copy(update={"found": searched.hits, "search_models": searched.models})


def _texts(answers: Sequence[Answer]) -> list[str]:
    return [answer.text for answer in answers]
