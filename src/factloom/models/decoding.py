"""Greedy decoding with no padding to compute, and no work on rows that have finished.

Where a model takes ragged rows, all the prompts that fit in memory go together.

Otherwise, prompts of nearly equal length do. All are read up to the shortest one's end, and from
there each row takes a token at a time: from its prompt while that lasts, then from the model.
So every row has the same length at every step, and any architecture can run it.
"""

from collections.abc import Iterator, Mapping, Sequence

import torch

from factloom.models.cursors import (
    Cursor,
    DecoderCursor,
    RaggedCursor,
    open_cursor,
    takes_ragged_rows,
)
from factloom.models.devices import total_memory
from factloom.models.encoding import Codec, shared_length
from factloom.models.ensemble import AnyModel, Ensemble
from factloom.models.language_model import LanguageModel

_MAX_LENGTH_SPREAD = 12
_BATCH_TOKENS, _MOST_GPU_BATCH_TOKENS = 16_384, 131_072
_GPU_BYTES_A_UNIT = 40  # A layer's keys and values take 8 for each unit of width, at the most.

Finished = tuple[int, list[int], float]
"""A prompt's index, its continuation, and the log-probability of that."""


def decode_greedily(
    model: AnyModel, prompts: Sequence[list[int]], limits: Sequence[int], *, one_line: bool
) -> Iterator[Finished]:
    """Yield continuations in the order in which they finish.

    One ends before a stop token, at its limit of new tokens, or with a line break if `one_line`.
    """
    if not prompts:
        return
    codec = model.codec
    single = model.longest if isinstance(model, Ensemble) else model
    if takes_ragged_rows(model):
        for batch in _batches(prompts, limits, _BATCH_TOKENS, spread=codec.context_length):
            starts = {index: prompts[index] for index in batch}
            room = max(map(len, starts.values())) + max(limits[index] for index in batch)
            yield from _finish(RaggedCursor(single, room), starts, limits, codec, one_line=one_line)
        return
    # Worked examples open every prompt alike, so they are read once. Models that keep a
    # recurrent state cannot all take several tokens on top of a cache.
    opening = open_cursor(model)
    if single.packs and (shared := min(shared_length(prompts), min(map(len, prompts)) - 1)):
        opening.logits([prompts[0][:shared]])
    for batch in _batches(prompts, limits, _batch_tokens(single), _MAX_LENGTH_SPREAD):
        if codec.feeds_an_encoder:
            cursor: Cursor = DecoderCursor(single, [prompts[index] for index in batch])
            starts = {index: [codec.bos] for index in batch}
        else:
            cursor = opening.copy()
            cursor.keep([0] * len(batch))
            starts = {index: prompts[index] for index in batch}
        yield from _finish(cursor, starts, limits, codec, one_line=one_line)


def _finish(
    cursor: Cursor | RaggedCursor,
    starts: Mapping[int, list[int]],
    limits: Sequence[int],
    codec: Codec,
    *,
    one_line: bool,
) -> Iterator[Finished]:
    rows = {index: list(start) for index, start in starts.items()}
    scores = dict.fromkeys(rows, 0.0)
    length = (max if isinstance(cursor, RaggedCursor) else min)(map(len, rows.values()))
    while rows:
        choices = _likeliest(cursor.logits([row[:length] for row in rows.values()]))
        going = []
        for place, (index, (token, score)) in enumerate(zip(list(rows), choices, strict=True)):
            row, start = rows[index], len(starts[index])
            if length >= start:
                scores[index] += score
                ended = token in codec.stops
                row += [] if ended else [token]
                broke_line = one_line and "\n" in codec.text([token])
                if ended or broke_line or len(row) - start >= limits[index]:
                    yield index, rows.pop(index)[start:], scores[index]
                    continue
            going.append(place)
        if 0 < len(going) < len(choices):
            cursor.keep(going)
        length += 1


def _batch_tokens(model: LanguageModel) -> int:
    if model.device.type != "cuda":
        return _BATCH_TOKENS
    config = model.network.config.get_text_config()
    a_token: int = _GPU_BYTES_A_UNIT * config.num_hidden_layers * config.hidden_size
    return min(total_memory(model.device) // a_token, _MOST_GPU_BATCH_TOKENS)


def _batches(
    prompts: Sequence[list[int]], limits: Sequence[int], most_tokens: int, spread: int
) -> Iterator[list[int]]:
    batch: list[int] = []
    for index in sorted(range(len(prompts)), key=lambda index: len(prompts[index])):
        length = len(prompts[index])
        too_many = (len(batch) + 1) * (length + limits[index]) > most_tokens
        if batch and (too_many or length - len(prompts[batch[0]]) > spread):
            yield batch
            batch = []
        batch.append(index)
    yield batch


def _likeliest(logits: torch.Tensor) -> list[tuple[int, float]]:
    """Each row's likeliest token, with its log-probability."""
    highest, tokens = logits.max(-1)
    return list(zip(tokens.tolist(), (highest - logits.logsumexp(-1)).tolist(), strict=True))
