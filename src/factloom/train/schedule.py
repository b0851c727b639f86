"""What the loop follows: each step's samples and rate. They depend on the step alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from factloom.model.encoding import Sample
from factloom.model.loading import ModelSource
from factloom.run.settings import Stage, Weights
from factloom.train.curriculum import Curriculum
from factloom.train.deadline import Deadline
from factloom.train.epochs import USUAL_EPOCHS
from factloom.train.methods.cascade import Cascade
from factloom.train.methods.pinning import Pin
from factloom.train.tokenizing import tokenized

# Rates for SmolLM2-135M. Without questions to hold it, a model loses the form of an answer sooner.
_RATE_WITH_QUESTIONS, _RATE_FOR_DOCUMENTS = 3e-4, 2e-4
_RATE_FOR_EXAMPLES = _RATE_FOR_DOCUMENTS / 6  # The ratio of the two rates in Zhu et al.
_RATE_FACTOR_FOR_UPPER_MLPS = 2  # Fewer weights must each move further.
# Pins allow a higher rate, as far as the batch is large enough to steady it. Forgetting grows with
# the steps and the square of the rate, so a brief run can go faster.
_SMALL_BATCH, _LARGEST_FACTOR_FOR_PINS = 14, 2.5
_RATE_FACTOR_FOR_LORA, _RATE_FACTOR_FOR_AIMED_LORA = 5, 2
# Each step disturbs all that the model knows, however little is new, and updates add up.
_LEAST_FACTOR_FOR_AN_UPDATE = 0.4
_REFERENCE_WIDTH = 576


@dataclass(frozen=True)
class Schedule:
    stage: Stage
    batch: Callable[[int], Sequence[Sample]]
    steps: int
    learning_rate: float
    micro_batch_tokens: int
    cascade: Cascade | None = None
    replay: Callable[[int, int], Sequence[Sample]] | None = None
    """Takes a step and a number of tokens. It is there once the model has written its replay."""
    pins: Sequence[Pin] = ()
    deadline: Deadline | None = None

    def rate(self, step: int) -> float:
        """Rise over the `warmup` share of the steps, hold, and fall over the last `decay` share."""
        rising = (step + 1) / max(1.0, self.stage.warmup * self.steps)
        falling = (self.steps - step) / max(1.0, self.stage.decay * self.steps)
        return self.learning_rate * min(1.0, rising, falling)

    def samples(self, step: int) -> list[Sample]:
        taught = self._taught(step)
        return [*taught, *(self.replay(step, self._replayed(taught)) if self.replay else ())]

    def tokens(self, step: int) -> int:
        """Real tokens through forward and backward, known before the replay is written."""
        taught = self._taught(step)
        return self.readings * (sum(map(len, taught)) + self._replayed(taught))

    @property
    def readings(self) -> int:
        """SAM reads each batch twice."""
        return 2 if self.stage.sam.rho else 1

    def _taught(self, step: int) -> Sequence[Sample]:
        return self.cascade.windows(self.batch(step)) if self.cascade else self.batch(step)

    def _replayed(self, taught: Sequence[Sample]) -> int:
        share = self.stage.replay.share
        return round(sum(map(len, taught)) * share / (1 - share))


def make_schedule(
    curriculum: Curriculum,
    source: ModelSource,
    weights: Weights,
    cascade: Cascade | None,
    pass_tokens: int,
) -> Schedule:
    stage, batch = curriculum.stage, tokenized(curriculum, source.tokenizer)
    if (rate := stage.learning_rate) == "auto":
        rate = _usual_rate(curriculum, source.width, weights)
    return Schedule(stage, batch, curriculum.steps, rate, pass_tokens, cascade)


def _usual_rate(curriculum: Curriculum, width: int, weights: Weights) -> float:
    """Adam's best rate falls about with a model's width, and rises with the root of the batch."""
    stage, growth = curriculum.stage, curriculum.growth
    if not stage.reads_documents:
        rate = _RATE_FOR_EXAMPLES
    else:
        rate = _RATE_WITH_QUESTIONS if stage.reads_questions else _RATE_FOR_DOCUMENTS
    if weights.trained == "upper-mlps":
        rate *= _RATE_FACTOR_FOR_UPPER_MLPS
    if weights.lora:
        rate *= _RATE_FACTOR_FOR_AIMED_LORA if weights.pinned else _RATE_FACTOR_FOR_LORA
    elif weights.pinned and weights.trained == "upper-mlps":
        steadiness = curriculum.batch_size / growth / _SMALL_BATCH
        brevity = USUAL_EPOCHS * curriculum.steps_per_epoch / curriculum.steps
        rate *= min(max(steadiness * brevity, 1) ** 0.5, _LARGEST_FACTOR_FOR_PINS)
    rate *= max(curriculum.new_share**0.5, _LEAST_FACTOR_FOR_AN_UPDATE)
    return float(f"{rate * growth**0.5 * _REFERENCE_WIDTH / width:.2g}")
