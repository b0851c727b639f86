"""Decide which texts each step trains on. It sees neither the test questions nor the model."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from random import Random
from types import UnionType

from factloom.console import counted
from factloom.data.corpus import Blocks, Corpus, Question
from factloom.material.rules.rough_questions import word_drill
from factloom.material.rules.slots import Drill
from factloom.methods.eda import edit_words
from factloom.methods.formatting import reformat
from factloom.recipes.settings import Stage
from factloom.training.epochs import Item, Passage, gather_items

_MAX_AUTO_BATCH = 256


@dataclass(frozen=True, slots=True)
class Lesson:
    """A passage, or a question if there is an answer."""

    text: str
    unaugmented: str
    answer: str | None = None
    title_lines: int = 0
    block: Sequence[int] = ()
    """Tokens in place of a text. The first half of them is only context."""


class Curriculum:
    """One stage's batches. Each depends only on the data, the seed and the step."""

    def __init__(
        self, stage: Stage, corpus: Corpus, fits: Callable[[str], bool], seed: str
    ) -> None:
        self.stage = stage
        self.seed = seed
        self._examples = corpus.examples if stage.reads_examples else ()
        self._wordings = gather_items(stage, corpus.documents, fits)
        self._earlier: list[Item] = []
        if corpus.earlier and stage.rehearsal:
            earlier = gather_items(stage, corpus.earlier.documents, fits)
            self._earlier = [item for wordings in earlier for item in wordings[0]]
            self._earlier += corpus.earlier.examples if stage.reads_examples else ()
            Random(f"{seed}/earlier").shuffle(self._earlier)
        self._shuffled: tuple[int, list[Item]] = (-1, [])

    def count(self, kind: type | UnionType) -> int:
        """The items of one kind in an epoch. Paraphrases take turns, so the first one counts."""
        first_wordings = (item for wordings in self._wordings for item in wordings[0])
        items = (*first_wordings, *self._examples, *self._rehearsed(0))
        return sum(isinstance(item, kind) for item in items)

    @cached_property
    def batch_size(self) -> int:
        """Small corpora need many steps from few texts. Large ones can afford steadier ones."""
        if self.stage.batch_size != "auto":
            return self.stage.batch_size
        return min(math.ceil(0.75 * math.sqrt(self.count(object))), _MAX_AUTO_BATCH)

    @cached_property
    def steps_per_epoch(self) -> int:
        return math.ceil(self.count(object) / self.batch_size)

    @property
    def steps(self) -> int:
        if self.stage.steps != "auto":
            return self.stage.steps
        needed = math.ceil(self.stage.min_steps / self.steps_per_epoch)
        return max(self.stage.epochs, needed) * self.steps_per_epoch

    @property
    def reaches_everything(self) -> bool:
        """Whether the stage is long enough to draw every text, and every paraphrase, once."""
        return self.steps >= max(map(len, self._wordings), default=1) * self.steps_per_epoch

    def describe(self) -> str:
        kinds = ((Passage, "passage"), (Drill, "drill"), (Question, "example"))
        counts = [counted(count, noun) for kind, noun in kinds if (count := self.count(kind))]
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

    def batch(self, step: int) -> list[Lesson]:
        epoch, place = divmod(step, self.steps_per_epoch)
        items = self._epoch(epoch)
        # Even shares leave no small last batch, and absorb paraphrases of other lengths.
        start, end = (len(items) * edge // self.steps_per_epoch for edge in (place, place + 1))
        rng = Random(f"{self.seed}/step/{step}")
        return [self._lesson(item, rng) for item in items[start : max(end, start + 1)]]

    def _epoch(self, epoch: int) -> list[Item]:
        if self._shuffled[0] != epoch:
            items = [
                item
                for offset, wordings in enumerate(self._wordings)
                for item in wordings[(epoch + offset) % len(wordings)]
            ]
            items += [*self._examples, *self._rehearsed(epoch)]
            Random(f"{self.seed}/epoch/{epoch}").shuffle(items)
            self._shuffled = (epoch, items)
        return self._shuffled[1]

    def _rehearsed(self, epoch: int) -> list[Item]:
        """This epoch's part of what was taught before. The next epoch goes on from its end."""
        count = math.ceil(self.stage.rehearsal * len(self._earlier))
        places = range(epoch * count, (epoch + 1) * count)
        return [self._earlier[place % len(self._earlier)] for place in places]

    def _lesson(self, item: Item, rng: Random) -> Lesson:
        kinds = self.stage.formatting.kinds
        if isinstance(item, Drill):
            question, answer = word_drill(item, rng)
            return Lesson(question, question, answer)
        if isinstance(item, Question):
            return Lesson(reformat(item.question, kinds, rng), item.question, item.answers[0])
        text = item.draw(rng)
        edited = edit_words(text, rng) if self.stage.eda else text
        return Lesson(reformat(edited, kinds, rng), item.text, title_lines=item.heading_lines)


class BlockCurriculum(Curriculum):
    """Draws tokenised blocks, the same number in every step."""

    def __init__(self, stage: Stage, blocks: Blocks, seed: str) -> None:
        super().__init__(stage, Corpus(documents=()), lambda _: True, seed)
        self._blocks = blocks
        self._order = lru_cache(maxsize=2)(self._shuffle)

    def count(self, kind: type | UnionType) -> int:
        return len(self._blocks) if issubclass(Passage, kind) else 0

    def batch(self, step: int) -> list[Lesson]:
        drawn = range(step * self.batch_size, (step + 1) * self.batch_size)
        places = (divmod(number, len(self._blocks)) for number in drawn)
        return [Lesson("", "", block=self._blocks[self._order(epoch)[n]]) for epoch, n in places]

    def _shuffle(self, epoch: int) -> list[int]:
        count = len(self._blocks)
        return Random(f"{self.seed}/epoch/{epoch}").sample(range(count), count)


def build_curricula(
    stages: Sequence[Stage], corpus: Corpus, fits: Callable[[str], bool], seed: int
) -> list[Curriculum]:
    if corpus.blocks:
        return [
            BlockCurriculum(each, corpus.blocks, f"{seed}/{n}") for n, each in enumerate(stages)
        ]
    # Numbered as the run's own recipe.toml will number them, so that it gives the same batches.
    return [
        Curriculum(stages[place], corpus, fits, f"{seed}/{number}")
        for number, place in enumerate(stages_with_data(stages, corpus.examples))
    ]


def stages_with_data(stages: Sequence[Stage], examples: Sequence[Question]) -> list[int]:
    """The places of the stages that can run: instruction tuning needs examples."""
    return [place for place, stage in enumerate(stages) if stage.reads_documents or examples]
