"""A model that answers questions, alone or with its run's documents."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from factloom.answer import checked, conversation, search
from factloom.answer.answer import Answer, joined
from factloom.answer.conversation import Turn
from factloom.answer.knowledge import KnowledgeBase
from factloom.answer.recall import OnProgress, answer_questions
from factloom.errors import UserError
from factloom.model.ensemble import AnyModel
from factloom.model.prompts import PromptFormat
from factloom.run.records import Mode

THRESHOLDS: dict[Mode, float] = {
    "memory": 0.0,
    "checked": checked.THRESHOLD,
    "search": search.THRESHOLD,
}


@dataclass(frozen=True, slots=True)
class Attempt:
    said: Answer
    """By the model alone. In the mode `search`, by the reader."""
    best: Answer
    """However doubtful."""
    given: Answer
    """What may be told to whoever asked."""


class Predictor:
    """Answers in one of the modes. Get one from `factloom.load`."""

    def __init__(
        self,
        model: AnyModel | None,
        prompt_format: PromptFormat,
        min_confidence: float | None = None,
        *,
        mode: Mode = "memory",
        knowledge: KnowledgeBase | None = None,
    ) -> None:
        """Every mode but `memory` needs a knowledge base, and every mode but `search` a model."""
        self.mode, self.knowledge = mode, knowledge
        self._model, self._format = model, prompt_format
        self._threshold = THRESHOLDS[mode] if min_confidence is None else min_confidence

    def ask(self, question: str, earlier: Sequence[tuple[str, str]] = ()) -> str:
        """Answer one question. It may lean on `earlier`, the questions and answers before it."""
        return self.ask_many([self.standing_alone(question, earlier)])[0]

    def ask_many(self, questions: Sequence[str]) -> list[str]:
        """Answer several questions, faster than one at a time."""
        return [answer.text for answer in self.answers(questions)]

    def answers(self, questions: Sequence[str]) -> list[Answer]:
        """Answer several questions, each with its confidence and any source or nearest passage."""
        # A lone string is a sequence too, but of letters.
        questions = [questions] if isinstance(questions, str) else list(questions)
        return [each.given for each in self.attempts(questions)]

    def standing_alone(self, question: str, earlier: Sequence[tuple[str, str]]) -> str:
        """The question with the subject that it takes from earlier questions and answers."""
        if self.knowledge is None:
            return question
        return conversation.standing_alone(
            self.knowledge, question, [Turn(*each) for each in earlier]
        )

    def attempts(
        self,
        questions: Sequence[str],
        on_progress: OnProgress | None = None,
        said: Sequence[Answer] | None = None,
    ) -> list[Attempt]:
        """`said` are the model's own answers, if it has been asked already."""
        if not all(questions := [each.strip() for each in questions]):
            raise UserError("A question is empty. Ask something.")
        if self.mode == "memory":
            said = said or self._recall(questions, on_progress)
            return [Attempt(each, each, each.withheld_below(self._threshold)) for each in said]
        if self.mode == "checked":
            said = said or self._recall(questions)
        attempts = []
        for place, question in enumerate(questions):
            attempts.append(self._check(question, said[place]) if said else self._search(question))
            if on_progress:
                on_progress(len(attempts))
        return attempts

    def _recall(
        self, questions: Sequence[str], on_progress: OnProgress | None = None
    ) -> list[Answer]:
        assert self._model is not None
        readings = [None] * len(questions)
        return answer_questions(self._model, self._format, questions, readings, on_progress)

    def _search(self, question: str) -> Attempt:
        assert self.knowledge is not None
        found = self.knowledge.search.find(question).answer
        return Attempt(found, found, self._given(question, found))

    def _check(self, question: str, said: Answer) -> Attempt:
        assert self.knowledge is not None
        if reply := conversation.small_talk(self.knowledge, question):
            return Attempt(said, Answer(reply, 1.0), Answer(reply, 1.0))
        turns: list[Turn] = []
        best, given = [], []
        for part in conversation.parts_of(question):
            asked = conversation.standing_alone(self.knowledge, part, turns)
            recalled = said if asked == question else self._recall([asked])[0]
            best.append(checked.best_answer(self.knowledge, asked, recalled))
            given.append(self._given(asked, best[-1]))
            turns.append(Turn(asked, given[-1].text))
        asked_parts = [each.question for each in turns]
        return Attempt(said, joined(asked_parts, best), joined(asked_parts, given))

    def _given(self, question: str, best: Answer) -> Answer:
        assert self.knowledge is not None
        given = best.withheld_below(self._threshold)
        return (
            replace(given, nearest=self.knowledge.nearest(question)) if given.abstained else given
        )
