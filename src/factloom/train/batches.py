"""Lay an update's samples out as micro-batches of tensors, in the host's memory."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from factloom.model import processes
from factloom.model.attention import one_row
from factloom.model.caches import padded
from factloom.model.devices import send
from factloom.model.encoding import Sample
from factloom.model.language_model import LanguageModel

# Masked attention over a packed row costs its length squared, so a large pass has several rows.
_LONGEST_PACKED_ROW = 1024
_FEWEST_STACKED_TOKENS = 256
_HOST = torch.device("cpu")

Row = list[Sample]


@dataclass(frozen=True)
class MicroBatch:
    """One forward pass. The last three fields have a row for each prediction."""

    inputs: dict[str, Any]
    supervised: torch.Tensor
    """The positions that carry loss, and so the only ones that need logits."""
    predicted_at: torch.Tensor | None
    """Places in `supervised`, where texts share tokens. None stands for each in turn."""
    targets: torch.Tensor
    probabilities: torch.Tensor
    """What each target should get. Without soft targets, all goes to the text's next token."""
    weights: torch.Tensor

    def sent_to(self, device: torch.device) -> "MicroBatch":
        def sent(value: Any) -> Any:
            if isinstance(value, dict):
                return {name: sent(each) for name, each in value.items()}
            return send(value, device) if isinstance(value, torch.Tensor) else value

        return MicroBatch(**sent(vars(self)))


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
    width = min(most, model.tokenizer.context_length, _LONGEST_PACKED_ROW)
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
    """In numpy, since torch would start a second pool of threads for the one that does this."""
    width = max(sum(len(each.weights) for each in row) for row in rows)

    def grid(part: Callable[[Sample], Iterable[float]], dtype: type = np.int64) -> NDArray[Any]:
        filled: NDArray[Any] = np.zeros((len(rows), width), dtype)
        for line, row in zip(filled, rows, strict=True):
            values: NDArray[Any] = np.fromiter(chain.from_iterable(map(part, row)), dtype)
            line[: len(values)] = values
        return filled

    read = torch.from_numpy(grid(lambda each: each.tokens[:-1]))
    inputs, places = {"input_ids": read}, np.arange(width)
    # A packed row gets no attention mask: even one of all ones lets its texts see each other.
    # A padded row needs none, because padding comes last and no token looks ahead.
    if model.tokenizer.feeds_an_encoder:
        sources, mask = padded([each.source for (each,) in rows], _HOST)
        inputs = {"input_ids": sources, "attention_mask": mask, "decoder_input_ids": read}
    elif model.attends_by_text:
        inputs, places = one_row([each.tokens[:-1] for each in rows[0]])
    elif any(len(row) > 1 for row in rows):
        inputs["position_ids"] = torch.from_numpy(grid(lambda each: range(len(each))))
    weights = grid(lambda each: each.weights, np.float32)
    supervised = np.flatnonzero(weights.any(0)) if weights.any() else np.zeros(1, np.int64)
    distinct, among_them = np.unique(places[supervised], return_inverse=True)

    soft = [each.soft for row in rows for each in row if each.soft]
    next_tokens = grid(lambda each: each.tokens[1:])[:, supervised].reshape(-1, 1)
    targets = next_tokens.repeat(soft[0].tokens.shape[1] if soft else 1, axis=1)
    probabilities = np.zeros(targets.shape, np.float32)
    probabilities[:, 0] = 1
    if soft:
        is_soft = grid(lambda each: each.weights if each.soft else [0] * len(each.weights), bool)
        overruled = is_soft[:, supervised].flatten()
        targets[overruled] = np.concatenate([each.tokens.numpy() for each in soft])
        probabilities[overruled] = np.concatenate([each.probabilities.numpy() for each in soft])
    return MicroBatch(
        inputs=inputs,
        supervised=torch.from_numpy(distinct),
        predicted_at=torch.from_numpy(among_them) if "spread" in inputs else None,
        targets=torch.from_numpy(targets),
        probabilities=torch.from_numpy(probabilities),
        weights=torch.from_numpy(weights[:, supervised].flatten() / np.float32(total_weight)),
    )
