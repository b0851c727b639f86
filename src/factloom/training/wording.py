"""Word an epoch's entry for one step."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from random import Random
from typing import Literal

from factloom.data.refusals import UNSURE
from factloom.material.items import USER, Item, Material
from factloom.material.rules.rough_questions import word_drill
from factloom.material.rules.slots import Drill
from factloom.methods.cues import Cues
from factloom.methods.eda import edit_words
from factloom.methods.formatting import reformat
from factloom.methods.readings import Reading, Readings
from factloom.methods.recitals import Recital
from factloom.methods.refusals import Refusal, Refusals
from factloom.models.prompts import IN_SHORT
from factloom.run.settings import Stage
from factloom.training.epochs import Entry, Passage

# A sentence's first words are what a question must find. The rest is soon known by heart.
_OPENING_ONLY_CHANCE = 0.6
_UNSTATED_CHANCE = 0.1


@dataclass(frozen=True, slots=True)
class Text:
    """An item as one step words it: a passage, or a question if there is an answer."""

    text: str
    unaugmented: str
    answer: str | None = None
    title_lines: int = 0
    block: Sequence[int] = ()
    """Tokens in place of a text. The first half of them is only context."""
    recital: str = ""
    """The sentence that is said before the answer. The answer may then be empty."""
    recital_is: Literal["learned", "begun", "given"] = "learned"
    reading: str | None = None
    """Passages that go into the prompt, before the question."""

    @property
    def reply(self) -> str:
        """All that follows the question."""
        return f"{self.recital}\n{IN_SHORT} {self.answer}" if self.recital else self.answer or ""


class Wording:
    def __init__(
        self, stage: Stage, material: Material, sentences: Sequence[str], readings: Readings | None
    ) -> None:
        """`sentences` are those that the stage's questions rest on."""
        self._stage, self._material = stage, material
        self._sentences, self._readings = sentences, readings

    @cached_property
    def _cues(self) -> Cues:
        return Cues(self._sentences)

    @cached_property
    def _refusals(self) -> Refusals:
        return Refusals(self._material)

    def text_of(self, entry: Entry, rng: Random) -> Text:
        kinds = self._stage.formatting.kinds
        if isinstance(entry, Recital):
            return self._recital(entry, rng)
        if isinstance(entry, Refusal):
            return self._refusal(entry.like, rng)
        if isinstance(entry, Reading):
            assert self._readings
            asked, passages = entry.asked, self._readings.passages(entry.asked, rng)
            return Text(asked.question, asked.question, asked.answer, reading=passages)
        if isinstance(entry, Item):
            question = entry.question
            if self._stage.drills.reword and entry.by != USER:
                question = self._cues.reworded(question, entry.answer, entry.source, rng)
            return Text(reformat(question, kinds, rng), entry.question, entry.answer)
        if isinstance(entry, Passage):
            text = entry.draw(rng)
            edited = edit_words(text, rng) if self._stage.eda else text
            return Text(reformat(edited, kinds, rng), entry.text, title_lines=entry.heading_lines)
        question, answer = word_drill(entry, rng)
        return Text(question, question, answer)

    def _refusal(self, like: Drill | Item, rng: Random) -> Text:
        """In the manner of the questions that have answers, or the manner would give it away."""
        is_unstated = isinstance(like, Item) and rng.random() < _UNSTATED_CHANCE
        if is_unstated and (question := self._refusals.unstated(rng)):
            return Text(question, question, UNSURE)
        worded = self.text_of(like, rng)  # First, or rewording might drop the stranger's name.
        renamed = self._refusals.renamed(worded.text, rng)
        return Text(renamed, renamed, UNSURE) if renamed else worded

    def _recital(self, recital: Recital, rng: Random) -> Text:
        if recital.asked:
            text = replace(self.text_of(recital.asked, rng), recital=recital.sentence)
            return replace(text, recital_is="given") if recital.is_lesson else text
        question = self._cues.question_for(recital.sentence, recital.title, rng)
        text = Text(question, question, "", recital=recital.sentence)
        return replace(text, recital_is="begun") if rng.random() < _OPENING_ONLY_CHANCE else text
