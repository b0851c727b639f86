"""Lay an update's samples out as micro-batches of tensors."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from factloom.models import processes
from factloom.models.attention import text_bounds
from factloom.models.cursors import padded
from factloom.models.devices import send
from factloom.models.encoding import Sample, SoftTargets
from factloom.models.language_model import LanguageModel

# Masked attention over a packed row costs its length squared, so a large pass has several rows.
_LONGEST_PACKED_ROW = 1024
_FEWEST_STACKED_TOKENS = 256

Row = list[Sample]


@dataclass(frozen=True)
class MicroBatch:
    """One forward pass. `targets` and `weights` have a column for each of `supervised`."""

    inputs: dict[str, Any]
    supervised: torch.Tensor
    """The positions that carry loss, and so the only ones that need logits."""
    targets: torch.Tensor
    weights: torch.Tensor
    soft_places: torch.Tensor
    """The places in the flattened `targets` that `soft` overrules."""
    soft: SoftTargets | None


def lay_out(samples: Sequence[Sample], model: LanguageModel, max_tokens: int) -> list[MicroBatch]:
    """Split this process's share into passes of at most `max_tokens`, or of one longer sample.

    The weights of all the passes add up to one, on average over the processes, so the sum of their
    losses is the update's mean loss, however it was split.
    """
    spread = model.replicated or model.sharded
    count, rank = (processes.count(), processes.rank()) if spread else (1, 0)
    total_weight = sum(sum(sample.weights) for sample in samples) / count
    longest_first = sorted(samples, key=len, reverse=True)
    shares = [_passes(longest_first[each::count], model, max_tokens) for each in range(count)]
    # Processes wait for each other in a pass, so one with less work makes passes of no weight.
    idle = Sample(samples[0].tokens[:2], [0.0], source=samples[0].source)
    passes = shares[rank] + [[[idle]]] * (max(map(len, shares)) - len(shares[rank]))
    return [_tensors(rows, total_weight, model) for rows in passes]


def _passes(longest_first: Sequence[Sample], model: LanguageModel, most: int) -> list[list[Row]]:
    if model.attends_by_text:
        return [[row] for row in _pack(longest_first, most)]
    if not model.packs:
        return _stack(longest_first, most)
    passes, rest = [], []
    for length, group in groupby(longest_first, key=len):
        alike = list(group)  # Many samples of one length, as CASCADE's are, stack with no padding.
        if len(alike) >= 4 and length * len(alike) >= _FEWEST_STACKED_TOKENS:
            passes += _stack(alike, most)
        else:
            rest += alike
    width = min(most, model.codec.context_length, _LONGEST_PACKED_ROW)
    rows = _pack(rest, width)
    while rows:
        together = max(1, most // max(width, sum(map(len, rows[0]))))
        passes.append(rows[:together])
        rows = rows[together:]
    return passes


def _pack(longest_first: Sequence[Sample], max_tokens: int) -> list[Row]:
    """Put each sample in the first row with room for it."""
    if sum(map(len, longest_first)) <= max_tokens:
        return [list(longest_first)] if longest_first else []
    rows: list[Row] = []
    room: list[int] = []
    for sample in longest_first:
        length = len(sample)
        place = next((n for n, left in enumerate(room) if left >= length), len(rows))
        if place == len(rows):
            rows.append([])
            room.append(max_tokens)
        rows[place].append(sample)
        room[place] -= length
    return rows


def _stack(longest_first: Sequence[Sample], max_tokens: int) -> list[list[Row]]:
    """Give each sample a row, and group rows of like length so that little padding is needed."""
    groups = []
    start = 0
    while start < len(longest_first):
        end = start + max(1, max_tokens // len(longest_first[start]))
        groups.append([[sample] for sample in longest_first[start:end]])
        start = end
    return groups


def _tensors(rows: list[Row], total_weight: float, model: LanguageModel) -> MicroBatch:
    width, device = max(sum(len(each.weights) for each in row) for row in rows), model.device

    def grid(part: Callable[[Sample], Iterable[float]], dtype: type = np.int64) -> torch.Tensor:
        filled: NDArray[Any] = np.zeros((len(rows), width), dtype)
        for line, row in zip(filled, rows, strict=True):
            values: NDArray[Any] = np.fromiter(chain.from_iterable(map(part, row)), dtype)
            line[: len(values)] = values
        return torch.from_numpy(filled)

    read = send(grid(lambda each: each.tokens[:-1]), device)
    inputs = {"input_ids": read}
    # A packed row gets no attention mask: even one of all ones lets its texts see each other.
    # A padded row needs none, because padding comes last and no token looks ahead.
    if model.codec.feeds_an_encoder:
        sources, mask = padded([each.source for (each,) in rows], device)
        inputs = {"input_ids": sources, "attention_mask": mask, "decoder_input_ids": read}
    elif model.attends_by_text or any(len(row) > 1 for row in rows):
        inputs["position_ids"] = send(grid(lambda each: range(len(each))), device)
    if model.attends_by_text:
        inputs |= text_bounds(list(map(len, rows[0])), device)
    weights = grid(lambda each: each.weights, np.float32)
    supervised = weights.any(dim=0).nonzero().flatten() if weights.any() else torch.tensor([0])
    is_soft = grid(lambda each: each.weights if each.soft else [0] * len(each.weights), np.bool_)
    return MicroBatch(
        inputs=inputs,
        supervised=send(supervised, device),
        targets=send(grid(lambda each: each.tokens[1:])[:, supervised], device),
        weights=send(weights[:, supervised] / total_weight, device),
        soft_places=send(is_soft[:, supervised].flatten().nonzero().flatten(), device),
        soft=_joined([each.soft for row in rows for each in row if each.soft], device),
    )


def _joined(parts: Sequence[SoftTargets], device: torch.device) -> SoftTargets | None:
    if not parts:
        return None
    return SoftTargets(
        torch.cat([part.tokens for part in parts]).to(device),
        torch.cat([part.probabilities for part in parts]).to(device),
    )
