"""Decide which texts each step trains on. It sees neither the test questions nor the model."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain
from random import Random
from typing import Literal, TypeVar

from factloom.console import counted
from factloom.data.corpus import Blocks
from factloom.data.refusals import UNSURE
from factloom.errors import UserError
from factloom.material.items import USER, Item, Material, examples_in
from factloom.material.rules.rough_questions import word_drill
from factloom.material.rules.slots import Drill
from factloom.methods.cues import Cues
from factloom.methods.eda import edit_words
from factloom.methods.formatting import reformat
from factloom.methods.readings import Reading, Readings
from factloom.methods.recitals import Recital, reading_lessons
from factloom.methods.refusals import Refusal, Refusals
from factloom.models.prompts import IN_SHORT
from factloom.recipes.settings import Stage
from factloom.training.epochs import Entry, Passage, gather_entries, kind_of

_E = TypeVar("_E", bound=Entry)

_MAX_AUTO_BATCH = 256
# A sentence's first words are what a question must find. The rest is soon known by heart.
_OPENING_ONLY_CHANCE = 0.6
_UNSTATED_CHANCE = 0.1
_NOUNS = {
    "passage": "passage",
    "question": "drill",
    "recital": "recital",
    "lesson": "reading lesson",
    "example": "example",
    "refusal": "refusal",
    "reading": "reading",
}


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


class Curriculum:
    """One stage's batches. Each depends only on the data, the seed and the step."""

    def __init__(
        self, stage: Stage, material: Material, fits: Callable[[str], bool], seed: str
    ) -> None:
        self.stage = stage
        self.seed = seed
        self._examples = examples_in(material) if stage.reads_examples else []
        self._turns = gather_entries(stage, [each for each in material if not each.earlier], fits)
        self._earlier: list[Entry] = []
        if stage.rehearsal:
            earlier = gather_entries(stage, [each for each in material if each.earlier], fits)
            self._earlier = [entry for turns in earlier for entry in turns[0]]
            self._earlier += examples_in(material, earlier=True) if stage.reads_examples else ()
            Random(f"{seed}/earlier").shuffle(self._earlier)
        self._lessons = reading_lessons() if stage.recites else []
        Random(f"{seed}/lessons").shuffle(self._lessons)
        self._material = material
        self._shuffled: tuple[int, list[Entry]] = (-1, [])

    @cached_property
    def counts(self) -> Counter[str]:
        """The texts of each kind in an epoch. Paraphrases take turns, so the first one counts."""
        first_turns = (entry for turns in self._turns for entry in turns[0])
        return Counter(map(kind_of, chain(first_turns, self._examples, self._in_turn(0))))

    @cached_property
    def batch_size(self) -> int:
        """Small corpora need many steps from few texts. Large ones can afford steadier ones."""
        if self.stage.batch_size != "auto":
            return self.stage.batch_size
        return min(math.ceil(0.75 * math.sqrt(self.counts.total())), _MAX_AUTO_BATCH)

    @cached_property
    def steps_per_epoch(self) -> int:
        return math.ceil(self.counts.total() / self.batch_size)

    @property
    def steps(self) -> int:
        if self.stage.steps != "auto":
            return self.stage.steps
        needed = math.ceil(self.stage.min_steps / self.steps_per_epoch)
        return max(self.stage.epochs, needed) * self.steps_per_epoch

    @property
    def reaches_everything(self) -> bool:
        """Whether the stage is long enough to draw every text, and every paraphrase, once."""
        return self.steps >= max(map(len, self._turns), default=1) * self.steps_per_epoch

    def describe(self) -> str:
        counts = [counted(self.counts[kind], _NOUNS[kind]) for kind in _NOUNS if self.counts[kind]]
        stage = self.stage
        methods = {
            "formatting": stage.formatting.kinds,
            "replay": stage.replay.share,
            "SAM": stage.sam.rho,
            "EDA": stage.eda,
        }
        used = " and ".join(name for name, setting in methods.items() if setting)
        return (
            f"{counted(self.steps, 'step')} of up to {counted(self.batch_size, 'text')}; "
            f"an epoch is {', '.join(counts)}" + (f"; with {used}" if used else "")
        )

    def batch(self, step: int) -> list[Text]:
        epoch, place = divmod(step, self.steps_per_epoch)
        entries = self._epoch(epoch)
        # Even shares leave no small last batch, and absorb paraphrases of other lengths.
        start, end = (len(entries) * edge // self.steps_per_epoch for edge in (place, place + 1))
        rng = Random(f"{self.seed}/step/{step}")
        return [self._word(each, rng) for each in entries[start : max(end, start + 1)]]

    def pairs(self) -> Iterator[tuple[str, str]]:
        """Every question that the stage trains on, as it is worded there, with its answer."""
        yield from ((each.question, each.answer) for each in self._examples)
        if self.stage.drill_style:  # Drills differ from step to step.
            texts = chain.from_iterable(map(self.batch, range(self.steps)))
            asked = (each for each in texts if each.answer != UNSURE and not each.reading)
            yield from ((each.unaugmented, each.answer) for each in asked if each.answer)

    def _epoch(self, epoch: int) -> list[Entry]:
        if self._shuffled[0] != epoch:
            entries = [
                entry
                for offset, turns in enumerate(self._turns)
                for entry in turns[(epoch + offset) % len(turns)]
            ]
            entries += [*self._examples, *self._in_turn(epoch)]
            Random(f"{self.seed}/epoch/{epoch}").shuffle(entries)
            self._shuffled = (epoch, entries)
        return self._shuffled[1]

    def _in_turn(self, epoch: int) -> list[Entry]:
        """This epoch's part of what was taught before, and of what teaches a skill."""
        rehearsed = math.ceil(self.stage.rehearsal * len(self._earlier))
        lessons = math.ceil(self.stage.recitals.lessons * len(self._sentences))
        entries = [
            *_part(self._earlier, rehearsed, epoch),
            *_part(self._lessons, min(lessons, len(self._lessons)), epoch),
        ]
        if count := round(self.stage.refusals * len(self._questions)):
            entries += map(Refusal, _part(self._questions, count, epoch))
        if count := round(self.stage.readings * len(self._questions)):
            entries += self._readings.take(epoch * count, count)
        return entries

    @cached_property
    def _questions(self) -> list[Drill | Item]:
        entries = (entry for turns in self._turns for entry in turns[0])
        asked = (each.asked if isinstance(each, Recital) else each for each in entries)
        found = [each for each in asked if isinstance(each, Drill | Item)]
        Random(f"{self.seed}/questions").shuffle(found)
        return found

    @cached_property
    def _refusals(self) -> Refusals:
        return Refusals(self._material)

    @cached_property
    def _readings(self) -> Readings:
        return Readings([each for each in self._questions if isinstance(each, Item)], self.seed)

    @cached_property
    def _sentences(self) -> list[str]:
        entries = chain(self._earlier, (entry for turns in self._turns for entry in turns[0]))
        return list(dict.fromkeys(filter(None, map(_sentence_of, entries))))

    @cached_property
    def _cues(self) -> Cues:
        return Cues(self._sentences)

    def _word(self, entry: Entry, rng: Random) -> Text:
        kinds = self.stage.formatting.kinds
        if isinstance(entry, Recital):
            return self._word_recital(entry, rng)
        if isinstance(entry, Refusal):
            return self._word_refusal(entry.like, rng)
        if isinstance(entry, Reading):
            asked, passages = entry.asked, self._readings.passages(entry.asked, rng)
            return Text(asked.question, asked.question, asked.answer, reading=passages)
        if isinstance(entry, Item):
            question = entry.question
            if self.stage.drills.reword and entry.by != USER:
                question = self._cues.reworded(question, entry.answer, entry.source, rng)
            return Text(reformat(question, kinds, rng), entry.question, entry.answer)
        if isinstance(entry, Passage):
            text = entry.draw(rng)
            edited = edit_words(text, rng) if self.stage.eda else text
            return Text(reformat(edited, kinds, rng), entry.text, title_lines=entry.heading_lines)
        question, answer = word_drill(entry, rng)
        return Text(question, question, answer)

    def _word_refusal(self, like: Drill | Item, rng: Random) -> Text:
        """In the manner of the questions that have answers, or the manner would give it away."""
        is_unstated = isinstance(like, Item) and rng.random() < _UNSTATED_CHANCE
        if is_unstated and (question := self._refusals.unstated(rng)):
            return Text(question, question, UNSURE)
        worded = self._word(like, rng)  # First, or rewording might drop the stranger's name.
        renamed = self._refusals.renamed(worded.text, rng)
        return Text(renamed, renamed, UNSURE) if renamed else worded

    def _word_recital(self, recital: Recital, rng: Random) -> Text:
        if recital.asked:
            text = replace(self._word(recital.asked, rng), recital=recital.sentence)
            return replace(text, recital_is="given") if recital.is_lesson else text
        question = self._cues.question_for(recital.sentence, recital.title, rng)
        text = Text(question, question, "", recital=recital.sentence)
        return replace(text, recital_is="begun") if rng.random() < _OPENING_ONLY_CHANCE else text


def _part(entries: Sequence[_E], count: int, epoch: int) -> list[_E]:
    """Each epoch goes on from where the last one stopped."""
    return [entries[place % len(entries)] for place in range(epoch * count, (epoch + 1) * count)]


def _sentence_of(entry: Entry) -> str:
    if isinstance(entry, Item):
        return entry.source
    return entry.sentence if isinstance(entry, Recital) else ""


class BlockCurriculum(Curriculum):
    """Draws tokenised blocks, the same number in every step."""

    def __init__(self, stage: Stage, blocks: Blocks, seed: str) -> None:
        super().__init__(stage, (), lambda _: True, seed)
        self._blocks = blocks
        self._order = lru_cache(maxsize=2)(self._shuffle)

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter({"passage": len(self._blocks)})

    def batch(self, step: int) -> list[Text]:
        drawn = range(step * self.batch_size, (step + 1) * self.batch_size)
        places = (divmod(number, len(self._blocks)) for number in drawn)
        return [Text("", "", block=self._blocks[self._order(epoch)[n]]) for epoch, n in places]

    def _shuffle(self, epoch: int) -> list[int]:
        count = len(self._blocks)
        return Random(f"{self.seed}/epoch/{epoch}").sample(range(count), count)


def build_curricula(
    stages: Sequence[Stage],
    material: Material,
    fits: Callable[[str], bool],
    seed: int,
    blocks: Blocks | None = None,
) -> list[Curriculum]:
    if blocks:
        return [BlockCurriculum(each, blocks, f"{seed}/{n}") for n, each in enumerate(stages)]
    # Numbered as the run's own recipe.toml will number them, so that it gives the same batches.
    curricula = [
        Curriculum(stages[place], material, fits, f"{seed}/{number}")
        for number, place in enumerate(stages_with_data(stages, material))
    ]
    if not all(each.counts for each in curricula):
        raise UserError(
            "A stage of this recipe finds nothing to train on in the material. Keep some passages "
            "in it, or choose a recipe whose drills.per_fact is above 0."
        )
    return curricula


def stages_with_data(stages: Sequence[Stage], material: Material) -> list[int]:
    """The places of the stages that can run: instruction tuning needs examples."""
    examples = examples_in(material)
    return [place for place, stage in enumerate(stages) if stage.reads_documents or examples]
