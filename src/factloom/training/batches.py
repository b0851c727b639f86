"""Lay an update's samples out as micro-batches of tensors."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from factloom.models.encoding import Sample, SoftTargets
from factloom.models.language_model import LanguageModel


@dataclass(frozen=True)
class MicroBatch:
    """One forward pass. `targets` and `weights` have a column for each of `supervised`."""

    inputs: dict[str, torch.Tensor]
    supervised: torch.Tensor
    """The positions that carry loss, and so the only ones that need logits."""
    targets: torch.Tensor
    weights: torch.Tensor
    soft_places: torch.Tensor
    """The places in the flattened `targets` that `soft` overrules."""
    soft: SoftTargets | None


def lay_out(samples: Sequence[Sample], model: LanguageModel, max_tokens: int) -> list[MicroBatch]:
    """Split samples into passes of at most `max_tokens`. A longer sample gets a pass to itself.

    The weights of all the passes add up to one, so the sum of their losses is the update's mean
    loss, however it was split.
    """
    total_weight = sum(sum(sample.weights) for sample in samples)
    longest_first = sorted(samples, key=len, reverse=True)
    if model.packs:
        rows = _pack(longest_first, min(max_tokens, model.encoder.context_length))
        return [_tensors([row], total_weight, model) for row in rows]
    return [_tensors(rows, total_weight, model) for rows in _stack(longest_first, max_tokens)]


def _pack(longest_first: Sequence[Sample], max_tokens: int) -> list[list[Sample]]:
    """Put each sample in the first row with room for it."""
    rows: list[list[Sample]] = []
    room: list[int] = []
    for sample in longest_first:
        place = next((n for n, left in enumerate(room) if left >= len(sample)), len(rows))
        if place == len(rows):
            rows.append([])
            room.append(max_tokens)
        rows[place].append(sample)
        room[place] -= len(sample)
    return rows


def _stack(longest_first: Sequence[Sample], max_tokens: int) -> list[list[list[Sample]]]:
    """Give each sample a row, and group rows of like length so that little padding is needed."""
    groups = []
    start = 0
    while start < len(longest_first):
        end = start + max(1, max_tokens // len(longest_first[start]))
        groups.append([[sample] for sample in longest_first[start:end]])
        start = end
    return groups


def _tensors(rows: list[list[Sample]], total_weight: float, model: LanguageModel) -> MicroBatch:
    width = max(sum(map(len, row)) for row in rows)

    def grid(lines: Sequence[Sequence[float]], dtype: torch.dtype = torch.long) -> torch.Tensor:
        return torch.tensor([[*line, *[0] * (width - len(line))] for line in lines], dtype=dtype)

    inputs = {"input_ids": grid([[t for each in row for t in each.tokens[:-1]] for row in rows])}
    # A packed row gets no attention mask: even one of all ones lets its texts see each other.
    # A padded row needs none, because padding comes last and no token looks ahead.
    if model.packs:
        inputs["position_ids"] = grid(
            [[p for each in row for p in range(len(each))] for row in rows]
        )
    targets = grid([[t for each in row for t in each.tokens[1:]] for row in rows])
    weights = grid([[w for each in row for w in each.weights] for row in rows], torch.float32)
    supervised = weights.any(dim=0).nonzero().flatten()
    is_soft = grid([[bool(w and s.soft) for s in row for w in s.weights] for row in rows])
    return MicroBatch(
        inputs={name: tensor.to(model.device) for name, tensor in inputs.items()},
        supervised=supervised.to(model.device),
        targets=targets[:, supervised].to(model.device),
        weights=(weights[:, supervised] / total_weight).to(model.device),
        soft_places=is_soft[:, supervised].flatten().nonzero().flatten().to(model.device),
        soft=_joined([each.soft for row in rows for each in row if each.soft], model.device),
    )


def _joined(parts: Sequence[SoftTargets], device: torch.device) -> SoftTargets | None:
    if not parts:
        return None
    return SoftTargets(
        torch.cat([part.tokens for part in parts]).to(device),
        torch.cat([part.probabilities for part in parts]).to(device),
    )
