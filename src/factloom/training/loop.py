"""The one training loop."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch.nn.utils import clip_grad_norm_

from factloom.errors import TrainingError
from factloom.methods.pinning import Pin
from factloom.methods.sam import sharpness_aware_gradient
from factloom.models import processes
from factloom.models.encoding import Sample
from factloom.models.language_model import LanguageModel
from factloom.models.weights import trained_parameters
from factloom.training.batches import lay_out
from factloom.training.course import Course
from factloom.training.loss import add_gradient
from factloom.training.parallel import reshard, whole


@dataclass(frozen=True)
class Update:
    loss: float
    gradient_norm: float
    learning_rate: float
    tokens: int
    seconds: float


def make_optimizer(model: LanguageModel, course: Course) -> torch.optim.AdamW:
    """AdamW, with no decay on biases and norms."""
    reshard(model)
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
    reshard(model)
    parameters = list(trained_parameters(model.network).values())
    gradients = _Gradients(model, parameters, course.rho, course.pins, course.micro_batch_tokens)
    for step in range(start, course.steps):
        started = time.perf_counter()
        samples = course.samples(step)
        ascent = course.ascent(step, samples)
        on_device = gradients.compute(samples, ascent)
        for pin in course.pins:
            pin.clear_gradient()
        norm = whole(clip_grad_norm_(parameters, course.max_gradient_norm)).item()
        loss = on_device.item()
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
        tokens = sum(map(len, (*samples, *ascent)))
        yield Update(loss, norm, course.rate(step), tokens, time.perf_counter() - started)


@dataclass
class _Gradients:
    """Computes an update's gradient in the largest passes that fit. The split does not alter it."""

    model: LanguageModel
    parameters: Sequence[torch.Tensor]
    rho: float
    pins: Sequence[Pin]
    pass_tokens: int

    def compute(self, samples: Sequence[Sample], ascent: Sequence[Sample]) -> torch.Tensor:
        while True:
            try:
                return self._attempt(samples, ascent)
            except torch.OutOfMemoryError:
                # Several processes cannot start a step again unless all of them do.
                if self.pass_tokens <= max(map(len, samples)) or processes.count() > 1:
                    raise
            self.pass_tokens //= 2
            self.model.network.zero_grad()

    def _attempt(self, samples: Sequence[Sample], ascent: Sequence[Sample]) -> torch.Tensor:
        model = self.model
        reshard(model)
        backward = partial(add_gradient, model, lay_out(samples, model, self.pass_tokens))
        if not ascent:
            return backward()
        first = backward
        if len(ascent) < len(samples):
            first = partial(add_gradient, model, lay_out(ascent, model, self.pass_tokens))

        def ascend() -> torch.Tensor:
            """Training never moves along a pin, so SAM must not look there for its worst point."""
            loss = first()
            for pin in self.pins:
                pin.clear_gradient()
            return loss

        return sharpness_aware_gradient(self.parameters, backward, self.rho, ascend)
