"""Decide which texts each step trains on. It sees neither the test questions nor the model."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import chain
from random import Random

from factloom.console import counted
from factloom.errors import UserError
from factloom.material.items import Material, examples_in
from factloom.read.corpus import Blocks
from factloom.run.settings import Stage
from factloom.train.epochs import USUAL_EPOCHS, Entry, gather_entries
from factloom.train.rehearsal import Rehearsal
from factloom.train.wording import Text, text_of

_MAX_AUTO_BATCH = 256
_FEWEST_AUTO_STEPS = 100
_FEWEST_STEPS_OF_AN_UPDATE = 40  # Its model has already learned the form of an answer.
_GPU_STEP_TOKENS, _FEWEST_GROWN_STEPS = 8192, 700
_KINDS = ("passage", "restatement", "question", "example")


class Curriculum:
    """One stage's batches. Each depends only on the data, the seed and the step."""

    def __init__(
        self, stage: Stage, material: Material, fits: Callable[[str], bool], seed: str
    ) -> None:
        self.stage = stage
        self.seed = seed
        self._examples = examples_in(material) if stage.reads_examples else []
        self._turns = gather_entries(stage, [each for each in material if not each.earlier], fits)
        self._rehearsal = Rehearsal(stage, material, fits, seed)
        self.growth = 1.0
        """How many times the automatic batch has grown, to fill a GPU."""
        self._shuffled: tuple[int, list[Entry]] = (-1, [])

    @cached_property
    def _new(self) -> list[Entry]:
        """What an epoch teaches anew. Paraphrases take turns, so the first one counts."""
        return [*(entry for turns in self._turns for entry in turns[0]), *self._examples]

    @cached_property
    def counts(self) -> Counter[str]:
        """The texts of each kind in an epoch."""
        return Counter(each.kind for each in chain(self._new, self._rehearsed(0)))

    @property
    def new_share(self) -> float:
        """How much is new, of all that the model should know after this stage."""
        known = len(self._rehearsal)
        return len(self._new) / (len(self._new) + known) if known else 1.0

    @cached_property
    def batch_size(self) -> int:
        """Small corpora need many steps from few texts. Large ones can afford steadier ones."""
        if self.stage.batch_size != "auto":
            return self.stage.batch_size
        texts = self.counts.total()
        # Facts have little in common, so a large batch of questions steadies less than it slows.
        size = 1.5 * math.cbrt(texts) if self.stage.reads_questions else 0.75 * math.sqrt(texts)
        return min(math.ceil(size), _MAX_AUTO_BATCH)

    def grow_batch(self, tokens_a_step: float) -> None:
        """Short questions leave a GPU idle. Fill it, but keep enough steps to learn the facts."""
        stage, usual = self.stage, self.batch_size
        filling = int(usual * _GPU_STEP_TOKENS / tokens_a_step)
        size = min(filling, self.epochs * self.counts.total() // _FEWEST_GROWN_STEPS)
        if stage.batch_size == "auto" and stage.reads_questions and size > usual:
            self.batch_size, self.growth = size, size / usual

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(self.counts.total() / self.batch_size)

    @property
    def epochs(self) -> int:
        if self.stage.epochs != "auto":
            return self.stage.epochs
        fewest = _FEWEST_STEPS_OF_AN_UPDATE if self.new_share < 1 else _FEWEST_AUTO_STEPS
        return max(USUAL_EPOCHS, math.ceil(fewest / self.steps_per_epoch))

    @property
    def steps(self) -> int:
        steps = self.stage.steps
        return self.epochs * self.steps_per_epoch if steps == "auto" else steps

    @property
    def reaches_everything(self) -> bool:
        """Whether the stage is long enough to draw every text, and every paraphrase, once."""
        return self.steps >= max(map(len, self._turns), default=1) * self.steps_per_epoch

    def describe(self) -> str:
        counts = [counted(self.counts[kind], kind) for kind in _KINDS if self.counts[kind]]
        stage = self.stage
        methods = {
            "formatting": stage.formatting,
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
        return [text_of(each, self.stage, rng) for each in entries[start : max(end, start + 1)]]

    def pairs(self) -> Iterator[tuple[str, str]]:
        """Every question that the stage trains on, as it is worded there, with its answer."""
        yield from ((each.question, each.answer) for each in self._examples)
        if self.stage.reads_questions:
            texts = chain.from_iterable(map(self.batch, range(self.steps)))
            yield from ((each.unaugmented, each.answer) for each in texts if each.answer)

    def _epoch(self, epoch: int) -> list[Entry]:
        if self._shuffled[0] != epoch:
            entries = [
                entry
                for offset, turns in enumerate(self._turns)
                for entry in turns[(epoch + offset) % len(turns)]
            ]
            entries += [*self._examples, *self._rehearsed(epoch)]
            Random(f"{self.seed}/epoch/{epoch}").shuffle(entries)
            self._shuffled = (epoch, entries)
        return self._shuffled[1]

    def _rehearsed(self, epoch: int) -> list[Entry]:
        return self._rehearsal.part(epoch, len(self._new))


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
