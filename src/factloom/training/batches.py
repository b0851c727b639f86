"""Lay an update's samples out as micro-batches of tensors."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import torch

from factloom.models import processes
from factloom.models.cursors import padded
from factloom.models.encoding import Sample, SoftTargets
from factloom.models.language_model import LanguageModel

# Attention over a packed row costs its length squared, so a large pass has several rows.
_LONGEST_PACKED_ROW = 1024
_FEWEST_STACKED_TOKENS = 256

Row = list[Sample]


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
    if not model.packs:
        return _stack(longest_first, most)
    passes, rest = [], []
    for length, group in groupby(longest_first, key=len):
        alike = list(group)  # Many samples of one length, as CASCADE's are, stack with no padding.
        if len(alike) >= 4 and length * len(alike) >= _FEWEST_STACKED_TOKENS:
            passes += _stack(alike, most)
        else:
            rest += alike
    width = min(most, model.encoder.context_length, _LONGEST_PACKED_ROW)
    rows = _pack(rest, width)
    while rows:
        together = max(1, most // max(width, sum(map(len, rows[0]))))
        passes.append(rows[:together])
        rows = rows[together:]
    return passes


def _pack(longest_first: Sequence[Sample], max_tokens: int) -> list[Row]:
    """Put each sample in the first row with room for it."""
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
    width = max(sum(len(each.weights) for each in row) for row in rows)

    def grid(lines: Sequence[Sequence[float]], dtype: type = np.int64) -> torch.Tensor:
        filled = [[*line, *[0] * (width - len(line))] for line in lines]
        return torch.from_numpy(np.array(filled, dtype))

    read = grid([[t for each in row for t in each.tokens[:-1]] for row in rows])
    inputs = {"input_ids": read}
    # A packed row gets no attention mask: even one of all ones lets its texts see each other.
    # A padded row needs none, because padding comes last and no token looks ahead.
    if model.encoder.feeds_an_encoder:
        sources, mask = padded([each.source for (each,) in rows], model.device)
        inputs = {"input_ids": sources, "attention_mask": mask, "decoder_input_ids": read}
    elif any(len(row) > 1 for row in rows):
        positions = [[place for each in row for place in range(len(each))] for row in rows]
        inputs["position_ids"] = grid(positions)
    targets = grid([[t for each in row for t in each.tokens[1:]] for row in rows])
    weights = grid([[w for each in row for w in each.weights] for row in rows], np.float32)
    is_soft = grid([[bool(w and s.soft) for s in row for w in s.weights] for row in rows])
    supervised = weights.any(dim=0).nonzero().flatten() if weights.any() else torch.tensor([0])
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
