"""Decide which texts each step trains on. It sees neither the test questions nor the model."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from functools import cached_property, lru_cache
from itertools import chain
from random import Random
from typing import Self, TypeVar

from factloom.console import counted
from factloom.data.corpus import Blocks
from factloom.data.refusals import UNSURE
from factloom.errors import UserError
from factloom.material.items import Item, Material, examples_in
from factloom.material.rules.slots import Drill
from factloom.methods.readings import Readings
from factloom.methods.recitals import Recital, reading_lessons
from factloom.methods.refusals import Refusal
from factloom.methods.review import places_by_fact, reviewed
from factloom.run.records import Review
from factloom.run.settings import Stage
from factloom.training.epochs import Entry, fact_of, gather_entries, kind_of
from factloom.training.wording import Text, Wording

_E = TypeVar("_E", bound=Entry)

_MAX_AUTO_BATCH = 256
_FEWEST_GROWN_STEPS = 300
_NOUNS = {
    "passage": "passage",
    "question": "drill",
    "recital": "recital",
    "lesson": "reading lesson",
    "example": "example",
    "refusal": "refusal",
    "reading": "reading",
}


class Curriculum:
    """One stage's batches. Each depends only on the data, the seed, the step and any review."""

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
        self._reviews: dict[int, Review] = {}
        self.growth = 1.0
        """How many times the automatic batch has grown, to fill a GPU."""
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

    def grow_batch(self, tokens_a_step: float) -> None:
        """Grow towards `gpu_step_tokens`, but keep enough steps for the facts to be learned."""
        stage, usual = self.stage, self.batch_size
        filling = int(usual * stage.gpu_step_tokens / tokens_a_step)
        size = min(filling, stage.epochs * self.counts.total() // _FEWEST_GROWN_STEPS)
        if stage.batch_size == "auto" and size > usual:
            self.batch_size, self.growth = size, size / usual

    @property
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
            counted(len(self.reviewed_epochs), "review"): self.reviewed_epochs,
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
        return [self._wording.text_of(each, rng) for each in entries[start : max(end, start + 1)]]

    @property
    def reviewed_epochs(self) -> range:
        """Those that a review comes before. The first has nothing to review."""
        epochs = math.ceil(self.steps / self.steps_per_epoch)
        return range(max(1, epochs - self.stage.reviews), epochs)

    def quiz(self, epoch: int) -> list[Text]:
        """A question on each fact of an epoch, in a wording that training does not use."""
        entries, rng = self._as_planned(epoch), Random(f"{self.seed}/quiz/{epoch}")
        places = places_by_fact(list(map(fact_of, entries)))
        return [self._wording.text_of(entries[rng.choice(each)], rng) for each in places]

    def after(self, reviews: Iterable[Review]) -> Self:
        """The same, but for the epochs that these reviews change."""
        changed = copy(self)
        changed._reviews = {each.epoch: each for each in reviews}
        changed._shuffled = (-1, [])
        return changed

    def pairs(self) -> Iterator[tuple[str, str]]:
        """Every question that the stage trains on, as it is worded there, with its answer."""
        yield from ((each.question, each.answer) for each in self._examples)
        if self.stage.drill_style:  # Drills differ from step to step.
            texts = chain.from_iterable(map(self.batch, range(self.steps)))
            asked = (each for each in texts if each.answer != UNSURE and not each.reading)
            yield from ((each.unaugmented, each.answer) for each in asked if each.answer)

    def _epoch(self, epoch: int) -> list[Entry]:
        if self._shuffled[0] != epoch:
            entries = self._as_planned(epoch)
            if review := self._reviews.get(epoch):
                entries = reviewed(entries, places_by_fact(list(map(fact_of, entries))), review)
            self._shuffled = (epoch, entries)
        return self._shuffled[1]

    def _as_planned(self, epoch: int) -> list[Entry]:
        entries = [
            entry
            for offset, turns in enumerate(self._turns)
            for entry in turns[(epoch + offset) % len(turns)]
        ]
        entries += [*self._examples, *self._in_turn(epoch)]
        Random(f"{self.seed}/epoch/{epoch}").shuffle(entries)
        return entries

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
    def _readings(self) -> Readings:
        return Readings([each for each in self._questions if isinstance(each, Item)], self.seed)

    @cached_property
    def _sentences(self) -> list[str]:
        entries = chain(self._earlier, (entry for turns in self._turns for entry in turns[0]))
        return list(dict.fromkeys(filter(None, map(_sentence_of, entries))))

    @cached_property
    def _wording(self) -> Wording:
        readings = self._readings if self.stage.readings else None
        return Wording(self.stage, self._material, self._sentences, readings)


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
