"""Replay a small model's pass as one CUDA graph. Launching its kernels takes longer than they do.

A graph reads tensors of fixed shapes, so each pass is padded with texts of no weight.
"""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch.nn.functional import pad
from torch.nn.utils import get_total_norm

from factloom.model.language_model import LanguageModel
from factloom.model.weights import trained_parameters
from factloom.train.batches import MicroBatch
from factloom.train.loss import add_gradient

_MOST_WORK_A_LAYER = 5e10
"""Tokens times weights. With more, a layer's kernels outlast their launches."""
_ROWS = ("input_ids", "position_ids")
_ROUNDING = 0.05

_Outputs = tuple[torch.Tensor, list[torch.Tensor | None]]
"""A loss, and each trained weight's gradient."""


class Room(NamedTuple):
    """The sizes that decide a pass's shapes."""

    tokens: int
    predictions: int
    texts: int
    longest: int
    choices: int

    @classmethod
    def needed_by(cls, batch: MicroBatch) -> "Room":
        edges, longest = batch.inputs["cu_seq_lens_q"], batch.inputs["max_length_q"]
        predictions, choices = batch.targets.shape
        return cls(int(edges[-1]), predictions, len(edges) - 1, longest, choices)

    def holds(self, other: "Room") -> bool:
        return all(own >= theirs for own, theirs in zip(self, other, strict=True))

    def grown_for(self, needed: "Room") -> "Room":
        """With some to spare, since steps differ. Empty texts cost next to nothing."""
        spared = map(math.prod, zip(needed, (1.125, 1.125, 2, 2), strict=False))
        wanted = [*(8 * math.ceil(each / 8) for each in spared), needed.choices]
        return Room(*map(max, self, wanted))


def padded_to(room: Room, batch: MicroBatch) -> MicroBatch:
    """The same loss and gradient, in shapes that follow from `room` alone. No tokens are shared."""
    inputs, supervised = batch.inputs, batch.supervised
    if batch.predicted_at is not None:
        supervised = inputs["firsts"][supervised[batch.predicted_at]]
    rows = {key: inputs[key][:, inputs.get("spread", slice(None))] for key in _ROWS}
    # The kernel leaves rubbish in a token that belongs to no text.
    edges = inputs["cu_seq_lens_q"]
    fillers = room.texts + 1 - len(edges) + math.ceil(room.tokens / room.longest)
    ends = edges[-1] + room.longest * torch.arange(1, fillers + 1, dtype=edges.dtype)
    spare = room.predictions - len(supervised)
    grid = 0, room.choices - batch.targets.shape[1], 0, spare
    return MicroBatch(
        inputs={key: pad(row, (0, room.tokens - row.shape[1])) for key, row in rows.items()}
        | {"cu_seq_lens_q": torch.cat([edges, ends.clamp_max(room.tokens)])}
        | {"max_length_q": room.longest},
        supervised=torch.cat([supervised, torch.arange(spare) % room.tokens]),
        predicted_at=None,
        targets=pad(batch.targets, grid),
        probabilities=pad(batch.probabilities, grid),
        weights=pad(batch.weights, (0, spare)),
    )


@dataclass(frozen=True)
class _Recording:
    batch: MicroBatch
    replay: Callable[[], None]
    outputs: _Outputs


class Backward:
    """Does what `add_gradient` does to a model with no gradients, as a graph where that helps."""

    def __init__(self, model: LanguageModel) -> None:
        self._model = model
        self._parameters = list(trained_parameters(model.network).values())
        layers = model.network.config.get_text_config().num_hidden_layers
        self._most_tokens = _MOST_WORK_A_LAYER * layers / model.network.num_parameters()
        is_alone = not (model.replicated or model.sharded)
        self._may_record = _can_record(model.device) and is_alone and model.attends_by_text
        self._room = Room(0, 0, 0, 0, 0)
        self._recording: _Recording | None = None

    def __call__(
        self, passes: Sequence[MicroBatch], meanwhile: Callable[[], object] = lambda: None
    ) -> torch.Tensor:
        if not (self._may_record and (recording := self._recording_for(passes))):
            self._may_record, self._recording = False, None
            return add_gradient(self._model, passes, meanwhile)
        filled = padded_to(self._room, passes[0])
        for held, new in zip(_tensors_of(recording.batch), _tensors_of(filled), strict=True):
            held.copy_(new, non_blocking=True)
        meanwhile()
        recording.replay()
        loss, gradients = recording.outputs
        for parameter, gradient in zip(self._parameters, gradients, strict=True):
            parameter.grad = gradient
        return loss.clone()

    def _recording_for(self, passes: Sequence[MicroBatch]) -> _Recording | None:
        needed = Room.needed_by(passes[0])
        if passes[1:] or (self._recording is None and needed.tokens > self._most_tokens):
            return None
        if not self._room.holds(needed):
            self._room, self._recording = self._room.grown_for(needed), None
            self._recording = self._record(passes[0])
        return self._recording

    def _record(self, given: MicroBatch) -> _Recording | None:
        """None if the model reads values on the host, or if the graph does not repeat its pass."""
        filled = padded_to(self._room, given).sent_to(self._model.device)

        def run(batch: MicroBatch = filled) -> _Outputs:
            self._model.network.zero_grad()
            loss = add_gradient(self._model, [batch])
            return loss, [each.grad for each in self._parameters]

        try:
            expected = _summary(*run(given))
            recording = _Recording(filled, *_captured(run))
            recording.replay()
            is_alike = torch.allclose(_summary(*recording.outputs), expected, _ROUNDING)
        except RuntimeError:
            is_alike = False
        self._model.network.zero_grad()
        return recording if is_alike else None


def _can_record(device: torch.device) -> bool:
    return device.type == "cuda"


def _captured(run: Callable[[], _Outputs]) -> tuple[Callable[[], None], _Outputs]:
    """A function that does `run` again, and the tensors into which it writes."""
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    torch.cuda.synchronize()
    try:
        with torch.cuda.stream(stream):
            run()  # Kernels are compiled and tuned on their first use.
            with _refusing_to_wait():
                run()
    finally:
        torch.cuda.synchronize()
    with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
        outputs = run()
    return graph.replay, outputs


def _summary(loss: torch.Tensor, gradients: Sequence[torch.Tensor | None]) -> torch.Tensor:
    return torch.stack([loss, get_total_norm([each for each in gradients if each is not None])])


@contextmanager
def _refusing_to_wait() -> Iterator[None]:
    """A recording that meets a wait fails in a way that spoils the process, so try first."""
    with warnings.catch_warnings(action="ignore"):  # torch calls this mode a prototype.
        torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode("default")


def _tensors_of(batch: MicroBatch) -> list[torch.Tensor]:
    values = [*batch.inputs.values(), *vars(batch).values()]
    return [each for each in values if isinstance(each, torch.Tensor)]
