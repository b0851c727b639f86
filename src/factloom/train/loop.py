"""The one training loop."""

import math
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import torch
from torch.nn.utils import clip_grad_norm_

from factloom.errors import TrainingError
from factloom.model import processes
from factloom.model.devices import fetch, has_bf16, quick_products
from factloom.model.language_model import LanguageModel
from factloom.model.weights import trained_parameters
from factloom.train.batches import MicroBatch, lay_out
from factloom.train.dithering import dither
from factloom.train.graphs import Backward
from factloom.train.methods.sam import sharpness_aware_gradient
from factloom.train.parallel import reshard, whole
from factloom.train.schedule import Schedule

_MAX_GRADIENT_NORM = 1.0

_Batch = tuple[list[int], list[MicroBatch]]
"""The lengths of a step's samples, and its passes."""


@dataclass(frozen=True)
class Update:
    """Of a step that was skipped, all is empty."""

    loss: float | None = None
    gradient_norm: float | None = None
    learning_rate: float | None = None
    tokens: int = 0
    seconds: float = 0.0


def make_optimizer(model: LanguageModel, schedule: Schedule) -> torch.optim.AdamW:
    """AdamW, with no decay on biases and norms."""
    reshard(model)
    parameters = trained_parameters(model.network).values()
    groups: list[dict[str, Any]] = [
        {"params": [each for each in parameters if each.ndim > 1]},
        {"params": [each for each in parameters if each.ndim <= 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, weight_decay=schedule.stage.weight_decay, fused=True)


def train(
    model: LanguageModel, optimizer: torch.optim.Optimizer, schedule: Schedule, start: int = 0
) -> Iterator[Update]:
    """Take the steps from `start` on. The caller logs, probes and saves between them.

    A step waits for the device once, for its loss. The update is queued by then, so the device has
    work while the caller logs.
    """
    # These are found out by trial passes, which are no work for the second thread.
    _ = model.has_plain_head, model.packs, model.attends_by_text
    reshard(model)
    parameters = list(trained_parameters(model.network).values())
    if start == 0 and (model.cpu_bf16 or has_bf16(model.device)):
        dither(parameters)
    # Fused optimisers can be told on the device to leave an update out, except those for MPS.
    can_skip = optimizer.defaults.get("fused") and model.device.type != "mps"
    with ThreadPoolExecutor(1, "factloom-batches") as thread:
        gradients = _Gradients(model, parameters, schedule, thread)
        for step in range(start, schedule.steps):
            if schedule.deadline and schedule.deadline.skips():
                yield Update()
                continue
            started = time.perf_counter()
            loss, tokens = gradients.compute(step)
            norm = whole(clip_grad_norm_(parameters, _MAX_GRADIENT_NORM))
            figures = torch.stack([loss, norm])
            read = fetch(figures)
            if can_skip:
                vars(optimizer)["found_inf"] = figures.isfinite().all().logical_not().float()
            else:
                _require_finite(read(), step)
            for group in optimizer.param_groups:
                group["lr"] = schedule.rate(step)
            optimizer.step()
            optimizer.zero_grad()
            with quick_products(on_cpu=model.cpu_bf16):
                for pin in schedule.pins:
                    pin.restore()
            # The caller may need the tokenizer, which two threads cannot share.
            wait([gradients.batch(step + 1)])
            logged_loss, logged_norm = _require_finite(read(), step)
            seconds = time.perf_counter() - started
            yield Update(logged_loss, logged_norm, schedule.rate(step), tokens, seconds)


def _require_finite(figures: list[float], step: int) -> list[float]:
    if not all(map(math.isfinite, figures)):
        raise TrainingError.diverged("The loss or its gradient", step + 1)
    return figures


class _Gradients:
    """Computes a step's gradient in the largest passes that fit. The split does not alter it."""

    def __init__(
        self,
        model: LanguageModel,
        parameters: Sequence[torch.Tensor],
        schedule: Schedule,
        thread: Executor,
    ) -> None:
        self._model, self._parameters, self._schedule = model, parameters, schedule
        self._pass_tokens, self._add = schedule.micro_batch_tokens, Backward(model)
        make = partial(_make_batch, model, schedule)
        self._begun = lru_cache(2)(lambda step, tokens: thread.submit(make, step, tokens))

    def batch(self, step: int) -> Future[_Batch]:
        """It is made in the second thread, once, from the first time that it is asked for."""
        return self._begun(min(step, self._schedule.steps - 1), self._pass_tokens)

    def compute(self, step: int) -> tuple[torch.Tensor, int]:
        """Leave the gradient in `.grad`, and return the loss and the tokens that were read."""
        while True:
            lengths, passes = self.batch(step).result()
            gradient = partial(self._backward, step, passes)
            if rho := self._schedule.stage.sam.rho:
                gradient = partial(sharpness_aware_gradient, self._parameters, gradient, rho)
            reshard(self._model)
            try:
                return gradient(), self._schedule.readings * sum(lengths)
            except torch.OutOfMemoryError:
                # Several processes cannot start a step again unless all of them do.
                if self._pass_tokens <= max(lengths) or processes.count() > 1:
                    raise
            self._pass_tokens //= 2
            self._model.network.zero_grad()

    def _backward(self, step: int, passes: Sequence[MicroBatch]) -> torch.Tensor:
        # A forward pass needs the interpreter to queue its kernels. A backward pass frees it.
        loss = self._add(passes, partial(self.batch, step + 1))
        with quick_products(on_cpu=self._model.cpu_bf16):
            for pin in self._schedule.pins:  # In SAM's ascent too, since no update can go that way.
                pin.clear_gradient()
        return loss


def _make_batch(model: LanguageModel, schedule: Schedule, step: int, pass_tokens: int) -> _Batch:
    samples = schedule.samples(step)
    return list(map(len, samples)), lay_out(samples, model, pass_tokens)
