"""Decide which texts each step trains on. It sees neither the test questions nor the model."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random

from factloom.console import counted
from factloom.data.corpus import Document, Question, group_paraphrases
from factloom.data.passages import split_document
from factloom.experiment.recipe import Stage
from factloom.methods.drills import draw_question
from factloom.methods.eda import edit_words
from factloom.methods.facts import Fact, find_facts
from factloom.methods.formatting import reformat

_MAX_AUTO_BATCH = 256

Item = str | Fact | Question
"""A passage, a fact to drill or an example, before it is given this step's form."""


@dataclass(frozen=True, slots=True)
class Lesson:
    """A passage, or a question if there is an answer."""

    text: str
    unaugmented: str
    answer: str | None = None


class Curriculum:
    """One stage's batches. Each depends only on the data, the seed and the step."""

    def __init__(
        self,
        stage: Stage,
        documents: Sequence[Document],
        examples: Sequence[Question],
        fits: Callable[[str], bool],
        seed: str,
    ) -> None:
        self.stage = stage
        self._seed = seed
        self._fits = fits
        self._examples = examples if stage.reads_examples else ()
        groups = group_paraphrases(documents) if stage.reads_documents else []
        self._wordings = [
            [self._items_of(document) for document in (group if stage.paraphrases else group[:1])]
            for group in groups
        ]
        self._shuffled: tuple[int, list[Item]] = (-1, [])

    def count(self, kind: type) -> int:
        """The items of one kind in an epoch. Paraphrases take turns, so the first one counts."""
        first_wordings = (item for wordings in self._wordings for item in wordings[0])
        return sum(isinstance(item, kind) for item in (*first_wordings, *self._examples))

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
        kinds = ((str, "passage"), (Fact, "drill"), (Question, "example"))
        counts = [counted(count, noun) for kind, noun in kinds if (count := self.count(kind))]
        stage = self.stage
        methods = {"formatting": stage.formatting.kinds, "SAM": stage.sam.rho, "EDA": stage.eda}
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
        rng = Random(f"{self._seed}/step/{step}")
        return [self._lesson(item, rng) for item in items[start : max(end, start + 1)]]

    def _items_of(self, document: Document) -> list[Item]:
        per_fact = self.stage.drills.per_fact
        facts = find_facts(document.text, document.title) if per_fact else []
        return [*split_document(document, self._fits), *facts * per_fact]

    def _epoch(self, epoch: int) -> list[Item]:
        if self._shuffled[0] != epoch:
            items = [
                item
                for offset, wordings in enumerate(self._wordings)
                for item in wordings[(epoch + offset) % len(wordings)]
            ]
            items += self._examples
            Random(f"{self._seed}/epoch/{epoch}").shuffle(items)
            self._shuffled = (epoch, items)
        return self._shuffled[1]

    def _lesson(self, item: Item, rng: Random) -> Lesson:
        kinds = self.stage.formatting.kinds
        if isinstance(item, Fact):
            question = draw_question(item, rng)
            return Lesson(question, question, item.text)
        if isinstance(item, Question):
            return Lesson(reformat(item.question, kinds, rng), item.question, item.answers[0])
        edited = edit_words(item, rng) if self.stage.eda else item
        return Lesson(reformat(edited, kinds, rng), item)


def build_curricula(
    stages: Sequence[Stage],
    documents: Sequence[Document],
    examples: Sequence[Question],
    fits: Callable[[str], bool],
    seed: int,
) -> list[Curriculum]:
    # Numbered as the run's own recipe.toml will number them, so that it gives the same batches.
    return [
        Curriculum(stages[place], documents, examples, fits, f"{seed}/{number}")
        for number, place in enumerate(stages_with_data(stages, examples))
    ]


def stages_with_data(stages: Sequence[Stage], examples: Sequence[Question]) -> list[int]:
    """The places of the stages that can run: instruction tuning needs examples."""
    return [place for place, stage in enumerate(stages) if stage.reads_documents or examples]
