"""Greedy decoding with no padding, no masks and no work on rows that have finished.

Prompts of nearly equal length go together. All are read up to the shortest one's end, and from
there each row takes a token at a time: from its prompt while that lasts, then from the model.
So every row has the same length at every step, and any architecture can run it.
"""

import copy
from collections.abc import Iterator, Sequence

import torch
from transformers import Cache

from factloom.models.devices import autocast
from factloom.models.encoding import shared_length
from factloom.models.language_model import LanguageModel

_MAX_LENGTH_SPREAD = 12
_MAX_BATCH_TOKENS = 16_384

Caches = dict[str, Cache]
"""A model's cache, if it keeps one, under the keyword by which it gives and takes it."""


def decode_greedily(
    model: LanguageModel, prompts: Sequence[list[int]], limits: Sequence[int], *, one_line: bool
) -> Iterator[tuple[int, list[int], float]]:
    """Yield each prompt's index, continuation and its log-probability, as they finish.

    A continuation ends before EOS, at its limit of new tokens, or with a line break if `one_line`.
    """
    if not prompts:
        return
    # Worked examples open every prompt alike, so they are read once. Models that keep a
    # recurrent state cannot all take several tokens on top of a cache.
    shared = min(shared_length(prompts), min(map(len, prompts)) - 1) if model.packs else 0
    shared_cache = next_logits(model, [prompts[0][:shared]], {})[1] if shared else {}
    for batch in _batches(prompts, limits):
        rows = {index: list(prompts[index]) for index in batch}
        log_probabilities = dict.fromkeys(batch, 0.0)
        cache = copy.deepcopy(shared_cache)
        _keep_rows(model, cache, [0] * len(rows))
        read, length = shared, len(prompts[batch[0]])
        while rows:
            unread = [row[read if cache else 0 : length] for row in rows.values()]
            logits, cache = next_logits(model, unread, cache)
            choices = _likeliest(logits)
            read, length = length, length + 1
            going = []
            for place, (index, (token, score)) in enumerate(zip(list(rows), choices, strict=True)):
                row, start = rows[index], len(prompts[index])
                if read >= start:
                    log_probabilities[index] += score
                    ended = token in model.encoder.stops
                    row += [] if ended else [token]
                    broke_line = one_line and "\n" in model.encoder.text([token])
                    if ended or broke_line or len(row) - start >= limits[index]:
                        yield index, rows.pop(index)[start:], log_probabilities[index]
                        continue
                going.append(place)
            if 0 < len(going) < len(choices):
                _keep_rows(model, cache, going)


def _batches(prompts: Sequence[list[int]], limits: Sequence[int]) -> Iterator[list[int]]:
    batch: list[int] = []
    for index in sorted(range(len(prompts)), key=lambda index: len(prompts[index])):
        length = len(prompts[index])
        too_many = (len(batch) + 1) * (length + limits[index]) > _MAX_BATCH_TOKENS
        if batch and (too_many or length - len(prompts[batch[0]]) > _MAX_LENGTH_SPREAD):
            yield batch
            batch = []
        batch.append(index)
    yield batch


@torch.no_grad()
def next_logits(
    model: LanguageModel, rows: list[list[int]], cache: Caches
) -> tuple[torch.Tensor, Caches]:
    """Read rows of one length on top of a cache. Return the logits after each, and the cache."""
    tokens = torch.tensor(rows, device=model.device)
    with autocast(model.device):
        output = model.network(input_ids=tokens, use_cache=True, logits_to_keep=1, **cache)
    kept = {keyword: value for keyword, value in output.items() if isinstance(value, Cache)}
    return output.logits[:, -1].float(), kept


def _likeliest(logits: torch.Tensor) -> list[tuple[int, float]]:
    """Each row's likeliest token, with its log-probability."""
    highest, tokens = logits.max(-1)
    return list(zip(tokens.tolist(), (highest - logits.logsumexp(-1)).tolist(), strict=True))


def _keep_rows(model: LanguageModel, cache: Caches, places: list[int]) -> None:
    for each in cache.values():
        each.reorder_cache(torch.tensor(places, device=model.device))
