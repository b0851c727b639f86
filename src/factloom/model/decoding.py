"""Greedy decoding with no padding to compute, and no work on rows that have finished.

Where a model takes ragged rows, all the prompts that fit in memory go together.

Otherwise, prompts of nearly equal length do. All are read up to the shortest one's end, and from
there each row takes a token at a time: from its prompt while that lasts, then from the model.
So every row has the same length at every step, and any architecture can run it.
"""

from collections.abc import Iterator, Mapping, Sequence

import torch

from factloom.model.caches import (
    DecoderCache,
    KeyValueCache,
    RaggedCache,
    open_cache,
    takes_ragged_rows,
)
from factloom.model.devices import total_memory
from factloom.model.encoding import Tokenizer, shared_length
from factloom.model.ensemble import AnyModel, Ensemble
from factloom.model.language_model import LanguageModel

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
    tokenizer = model.tokenizer
    single = model.longest if isinstance(model, Ensemble) else model
    if takes_ragged_rows(model):
        for batch in _batches(prompts, limits, _BATCH_TOKENS, spread=tokenizer.context_length):
            starts = {index: prompts[index] for index in batch}
            room = max(map(len, starts.values())) + max(limits[index] for index in batch)
            yield from _finish(
                RaggedCache(single, room), starts, limits, tokenizer, one_line=one_line
            )
        return
    # Worked examples open every prompt alike, so they are read once. Models that keep a
    # recurrent state cannot all take several tokens on top of a cache.
    opening = open_cache(model)
    if single.packs and (shared := min(shared_length(prompts), min(map(len, prompts)) - 1)):
        opening.logits([prompts[0][:shared]])
    for batch in _batches(prompts, limits, _batch_tokens(single), _MAX_LENGTH_SPREAD):
        if tokenizer.feeds_an_encoder:
            cache: KeyValueCache = DecoderCache(single, [prompts[index] for index in batch])
            starts = {index: [tokenizer.bos] for index in batch}
        else:
            cache = opening.copy()
            cache.keep([0] * len(batch))
            starts = {index: prompts[index] for index in batch}
        yield from _finish(cache, starts, limits, tokenizer, one_line=one_line)


def _finish(
    cache: KeyValueCache | RaggedCache,
    starts: Mapping[int, list[int]],
    limits: Sequence[int],
    tokenizer: Tokenizer,
    *,
    one_line: bool,
) -> Iterator[Finished]:
    rows = {index: list(start) for index, start in starts.items()}
    scores = dict.fromkeys(rows, 0.0)
    length = (max if isinstance(cache, RaggedCache) else min)(map(len, rows.values()))
    while rows:
        choices = _likeliest(cache.logits([row[:length] for row in rows.values()]))
        going = []
        for place, (index, (token, score)) in enumerate(zip(list(rows), choices, strict=True)):
            row, start = rows[index], len(starts[index])
            if length >= start:
                scores[index] += score
                ended = token in tokenizer.stops
                row += [] if ended else [token]
                broke_line = one_line and "\n" in tokenizer.text([token])
                if ended or broke_line or len(row) - start >= limits[index]:
                    yield index, rows.pop(index)[start:], scores[index]
                    continue
            going.append(place)
        if 0 < len(going) < len(choices):
            cache.keep(going)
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
