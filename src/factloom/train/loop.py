"""The one training loop."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch.nn.utils import clip_grad_norm_

from factloom.errors import TrainingError
from factloom.model import processes
from factloom.model.devices import fetch
from factloom.model.encoding import Sample
from factloom.model.language_model import LanguageModel
from factloom.model.weights import trained_parameters
from factloom.train.batches import MicroBatch, lay_out
from factloom.train.course import Course
from factloom.train.lookahead import Lookahead
from factloom.train.loss import add_gradient
from factloom.train.methods.sam import sharpness_aware_gradient
from factloom.train.parallel import reshard, whole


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
    """Take the steps from `start` on. The caller logs, probes and saves between them.

    A step waits for the device once, for its loss. The update is queued by then, so the device has
    work while the caller logs.
    """
    _ = model.has_plain_head  # Found out with the tokenizer, so before a second thread needs it.
    reshard(model)
    parameters = list(trained_parameters(model.network).values())
    gradients = _Gradients(model, parameters, course, course.micro_batch_tokens)
    # Fused optimisers can be told on the device to leave an update out, except those for MPS.
    can_skip = optimizer.defaults.get("fused") and model.device.type != "mps"
    with ThreadPoolExecutor(1, "factloom-batches") as thread:
        batches = Lookahead(gradients.batch, course.steps, thread)
        for step in range(start, batches.steps):
            started = time.perf_counter()
            batch = batches.take(step)
            # A forward pass needs the interpreter to queue its kernels. A backward pass frees it.
            loss = gradients.compute(batch, partial(batches.begin, step + 1))
            for pin in course.pins:
                pin.clear_gradient()
            norm = whole(clip_grad_norm_(parameters, course.max_gradient_norm))
            figures = torch.stack([loss, norm])
            read = fetch(figures)
            if can_skip:
                vars(optimizer)["found_inf"] = figures.isfinite().all().logical_not().float()
            else:
                _require_finite(read(), step)
            for group in optimizer.param_groups:
                group["lr"] = course.rate(step)
            optimizer.step()
            optimizer.zero_grad()
            for pin in course.pins:
                pin.restore()
            batches.finish()  # The caller may need the tokenizer, which two threads cannot share.
            logged_loss, logged_norm = _require_finite(read(), step)
            seconds = time.perf_counter() - started
            yield Update(logged_loss, logged_norm, course.rate(step), batch.tokens, seconds)


def _require_finite(figures: list[float], step: int) -> list[float]:
    if not all(map(math.isfinite, figures)):
        raise TrainingError.diverged("The loss or its gradient", step + 1)
    return figures


@dataclass(frozen=True)
class _Batch:
    samples: Sequence[Sample]
    ascent: Sequence[Sample]
    """What SAM's first pass reads, if there is one."""
    pass_tokens: int
    passes: Sequence[MicroBatch]
    ascent_passes: Sequence[MicroBatch]

    @property
    def tokens(self) -> int:
        return sum(map(len, (*self.samples, *self.ascent)))


@dataclass
class _Gradients:
    """Computes an update's gradient in the largest passes that fit. The split does not alter it."""

    model: LanguageModel
    parameters: Sequence[torch.Tensor]
    course: Course
    pass_tokens: int

    def batch(self, step: int) -> _Batch:
        samples = self.course.samples(step)
        return self._split(samples, self.course.ascent(step, samples))

    def compute(self, batch: _Batch, before_backward: Callable[[], None]) -> torch.Tensor:
        while True:
            if batch.pass_tokens != self.pass_tokens:
                batch = self._split(batch.samples, batch.ascent)
            try:
                return self._attempt(batch, before_backward)
            except torch.OutOfMemoryError:
                # Several processes cannot start a step again unless all of them do.
                if self.pass_tokens <= max(map(len, batch.samples)) or processes.count() > 1:
                    raise
            self.pass_tokens //= 2
            self.model.network.zero_grad()

    def _split(self, samples: Sequence[Sample], ascent: Sequence[Sample]) -> _Batch:
        most = self.pass_tokens  # Read once, since the other thread may lower it meanwhile.
        passes = ascent_passes = lay_out(samples, self.model, most)
        if 0 < len(ascent) < len(samples):
            ascent_passes = lay_out(ascent, self.model, most)
        return _Batch(samples, ascent, most, passes, ascent_passes)

    def _attempt(self, batch: _Batch, before_backward: Callable[[], None]) -> torch.Tensor:
        reshard(self.model)
        backward = partial(add_gradient, self.model, batch.passes, before_backward)
        if not batch.ascent:
            return backward()

        def ascend() -> torch.Tensor:
            """Training never moves along a pin, so SAM must not look there for its worst point."""
            loss = add_gradient(self.model, batch.ascent_passes, before_backward)
            for pin in self.course.pins:
                pin.clear_gradient()
            return loss

        return sharpness_aware_gradient(self.parameters, backward, self.course.rho, ascend)
