"""The one training loop."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch.nn.utils import clip_grad_norm_

from factloom.errors import TrainingError
from factloom.methods.pinning import Pin
from factloom.methods.replay import replay_tokens
from factloom.methods.sam import sharpness_aware_gradient
from factloom.models.encoding import Sample
from factloom.models.language_model import LanguageModel
from factloom.models.weights import trained_parameters
from factloom.training.batches import lay_out
from factloom.training.loss import add_gradient


@dataclass(frozen=True)
class Course:
    """What the loop follows. A batch depends on the step alone, so resuming is exact."""

    batch: Callable[[int], Sequence[Sample]]
    steps: int
    learning_rate: float
    warmup: float
    decay: float
    weight_decay: float
    max_gradient_norm: float
    rho: float
    micro_batch_tokens: int
    replay_share: float = 0.0
    """The share of each step's tokens that replay will add, once the model has written it."""
    pins: Sequence[Pin] = ()

    def rate(self, step: int) -> float:
        """Rise over the `warmup` share of the steps, hold, and fall over the last `decay` share."""
        rising = (step + 1) / max(1.0, self.warmup * self.steps)
        falling = (self.steps - step) / max(1.0, self.decay * self.steps)
        return self.learning_rate * min(1.0, rising, falling)

    def cost(self, samples: Sequence[Sample]) -> int:
        """Real tokens through forward and backward. SAM takes them through twice."""
        tokens = sum(map(len, samples))
        return (tokens + replay_tokens(tokens, self.replay_share)) * (2 if self.rho else 1)


@dataclass(frozen=True)
class Update:
    loss: float
    gradient_norm: float
    learning_rate: float
    tokens: int
    seconds: float


def make_optimizer(model: LanguageModel, course: Course) -> torch.optim.AdamW:
    """AdamW, with no decay on biases and norms."""
    parameters = trained_parameters(model.network).values()
    groups: list[dict[str, Any]] = [
        {"params": [each for each in parameters if each.ndim > 1]},
        {"params": [each for each in parameters if each.ndim <= 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, weight_decay=course.weight_decay, fused=True)


def train(
    model: LanguageModel, optimizer: torch.optim.Optimizer, course: Course, start: int = 0
) -> Iterator[Update]:
    """Take the steps from `start` on. The caller logs, probes and saves between them."""
    parameters = list(trained_parameters(model.network).values())
    for step in range(start, course.steps):
        started = time.perf_counter()
        samples = course.batch(step)
        backward = partial(add_gradient, model, lay_out(samples, model, course.micro_batch_tokens))
        if course.rho:
            loss = sharpness_aware_gradient(parameters, backward, course.rho).item()
        else:
            loss = backward().item()
        for pin in course.pins:
            pin.clear_gradient()
        norm = clip_grad_norm_(parameters, course.max_gradient_norm).item()
        if not math.isfinite(loss + norm):
            raise TrainingError.diverged("The loss or its gradient", step + 1)
        for group in optimizer.param_groups:
            group["lr"] = course.rate(step)
        optimizer.step()
        optimizer.zero_grad()
        for pin in course.pins:
            pin.restore()
        if model.device.type != "cpu":
            torch.accelerator.synchronize()
        tokens = course.cost(samples)
        yield Update(loss, norm, course.rate(step), tokens, time.perf_counter() - started)
