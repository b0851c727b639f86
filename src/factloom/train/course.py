"""What the loop follows. A batch depends on the step alone, so resuming is exact."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from factloom.model.encoding import Sample
from factloom.train.methods.cascade import Cascade
from factloom.train.methods.pinning import Pin
from factloom.train.methods.replay import replay_tokens


@dataclass(frozen=True)
class Course:
    batch: Callable[[int], Sequence[Sample]]
    steps: int
    learning_rate: float
    warmup: float
    decay: float
    weight_decay: float
    max_gradient_norm: float
    rho: float
    micro_batch_tokens: int
    sam_start: float = 0.0
    """The share of the steps that pass before SAM begins."""
    ascent_share: float = 1.0
    cascade: Cascade | None = None
    replay_share: float = 0.0
    replay: Callable[[int, int], Sequence[Sample]] | None = None
    """Takes a step and a number of tokens. It is there once the model has written its replay."""
    pins: Sequence[Pin] = ()

    def rate(self, step: int) -> float:
        """Rise over the `warmup` share of the steps, hold, and fall over the last `decay` share."""
        rising = (step + 1) / max(1.0, self.warmup * self.steps)
        falling = (self.steps - step) / max(1.0, self.decay * self.steps)
        return self.learning_rate * min(1.0, rising, falling)

    def samples(self, step: int) -> list[Sample]:
        taught = self._taught(step)
        tokens = replay_tokens(sum(map(len, taught)), self.replay_share)
        return [*taught, *(self.replay(step, tokens) if self.replay else ())]

    def ascent(self, step: int, samples: Sequence[Sample]) -> Sequence[Sample]:
        """What SAM's first pass reads: none of a step's samples, all, or the first of them."""
        if not self.rho or step < self.sam_start * self.steps:
            return ()
        return samples[: math.ceil(self.ascent_share * len(samples))]

    def tokens(self, step: int) -> int:
        """Real tokens through forward and backward, known before the replay is written."""
        taught = self._taught(step)
        if replayed := replay_tokens(sum(map(len, taught)), self.replay_share):
            taught = [*taught, Sample((), [0.0] * replayed)]
        return sum(map(len, (*taught, *self.ascent(step, taught))))

    def _taught(self, step: int) -> Sequence[Sample]:
        return self.cascade.windows(self.batch(step)) if self.cascade else self.batch(step)
