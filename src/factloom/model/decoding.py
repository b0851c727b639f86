"""The one decoding loop. It computes no padding, and does no work on rows that have finished.

Where a model takes ragged rows, all the prompts that fit in memory go together.

Otherwise, prompts of nearly equal length do. All are read up to the shortest one's end, and from
there each row takes a token at a time: from its prompt while that lasts, then from the model.
So every row has the same length at every step, and any architecture can run it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import torch

from factloom.model.caches import CausalCache, DecoderCache, EnsembleCache, RaggedCache
from factloom.model.devices import total_memory
from factloom.model.encoding import shared_length
from factloom.model.ensemble import AnyModel, Ensemble
from factloom.model.language_model import LanguageModel

_MOST_LENGTH_SPREAD = 12
_MOST_ROWS, _MOST_PROMPT_TOKENS = 256, 16_384
_GPU_FACTOR = 8  # A GPU's step takes about as long for a few rows as for a thousand.
_MEMORY_SHARE = 0.3  # For keys and values, if every row ran to its limit.


@dataclass
class Row:
    index: int
    """The caller's number for it."""
    prompt: list[int]
    limit: int
    written: list[int] = field(default_factory=list)


Chooser = Callable[[Sequence[Row], torch.Tensor], torch.Tensor]
"""Takes rows and their logits, and gives each one's next token."""


def decode(
    model: AnyModel,
    rows: Sequence[Row],
    choose: Chooser,
    has_ended: Callable[[Row], bool] = lambda _: False,
) -> Iterator[Row]:
    """Yield each row as soon as it has ended, or has written its limit of tokens."""
    single = model.longest if isinstance(model, Ensemble) else model
    # A lone row gains nothing by it, so one question does not wait for the model to be tried.
    ragged = len(rows) > 1 and model is single and single.attends_by_text
    for batch in _batches(single, rows, ragged=ragged):
        cache = _open_cache(model, [row.prompt for row in batch], ragged=ragged)
        if model.tokenizer.feeds_an_encoder:  # It has read the prompts, and its decoder begins.
            batch = [replace(row, prompt=[model.tokenizer.bos]) for row in batch]
        length = (max if ragged else min)(len(row.prompt) for row in batch)
        while batch:
            logits = cache.logits([(row.prompt + row.written)[:length] for row in batch])
            writing = [n for n, row in enumerate(batch) if len(row.prompt) <= length]
            if len(writing) < len(batch):
                logits = logits[writing]
            tokens = choose([batch[n] for n in writing], logits).tolist() if writing else []
            going = dict(enumerate(batch))
            for place, token in zip(writing, tokens, strict=True):
                (row := batch[place]).written.append(token)
                if has_ended(row) or len(row.written) >= row.limit:
                    yield going.pop(place)
            if 0 < len(going) < len(batch):
                cache.keep(list(going))
            batch, length = list(going.values()), length + 1


def decode_greedily(
    model: AnyModel, prompts: Sequence[list[int]], limits: Sequence[int], *, one_line: bool
) -> Iterator[tuple[int, list[int], float]]:
    """Yield a prompt's index, its continuation and the log-probability of that, as each ends.

    One ends before a stop token, at its limit of new tokens, or with a line break if `one_line`.
    """
    tokenizer, scores = model.tokenizer, defaultdict[int, float](float)

    def likeliest(rows: Sequence[Row], logits: torch.Tensor) -> torch.Tensor:
        highest, tokens = logits.max(-1)
        for row, score in zip(rows, (highest - logits.logsumexp(-1)).tolist(), strict=True):
            scores[row.index] += score
        return tokens

    def has_ended(row: Row) -> bool:
        last = row.written[-1]
        return last in tokenizer.stops or (one_line and "\n" in tokenizer.text([last]))

    rows = list(map(Row, range(len(prompts)), prompts, limits))
    for row in decode(model, rows, likeliest, has_ended):
        tokens = [token for token in row.written if token not in tokenizer.stops]
        yield row.index, tokens, scores[row.index]


def draw(chances: torch.Tensor, shares: Sequence[float]) -> torch.Tensor:
    """Sample from each row by its own random number, so that its neighbours do not matter."""
    running = chances.cumsum(-1)
    return torch.searchsorted(running, running.new_tensor(shares)[:, None] * running[:, -1:])[:, 0]


def _open_cache(
    model: AnyModel, prompts: Sequence[list[int]], *, ragged: bool
) -> CausalCache | EnsembleCache:
    single = model.longest if isinstance(model, Ensemble) else model
    if ragged:
        return RaggedCache(single, prompts)
    if model.tokenizer.feeds_an_encoder:
        return DecoderCache(single, prompts)
    cache = EnsembleCache(model) if isinstance(model, Ensemble) else CausalCache(model)
    # Worked examples open every prompt alike, so they are read once. Models that keep a
    # recurrent state cannot all take several tokens on top of a cache.
    shared = shared_length([prompt[:-1] for prompt in prompts])
    if shared and len(prompts) > 1 and single.packs:
        cache.logits([prompts[0][:shared]])
        cache.keep([0] * len(prompts))
    return cache


def _batches(model: LanguageModel, rows: Sequence[Row], *, ragged: bool) -> Iterator[list[Row]]:
    factor = _GPU_FACTOR if model.device.type == "cuda" else 1
    room = _MEMORY_SHARE * total_memory(model.device) / _cache_bytes_a_token(model)
    longest_limit = max((row.limit for row in rows), default=0)
    # An encoder reads its prompts a few at a time, so their lengths do not matter either.
    takes_any_lengths = ragged or model.tokenizer.feeds_an_encoder
    batch: list[Row] = []
    for row in sorted(rows, key=lambda row: len(row.prompt)):
        count, length = len(batch) + 1, len(row.prompt)
        if batch and (
            count > factor * _MOST_ROWS
            or count * length > factor * _MOST_PROMPT_TOKENS
            or count * (length + longest_limit) > room
            or (not takes_any_lengths and length - len(batch[0].prompt) > _MOST_LENGTH_SPREAD)
        ):
            yield batch
            batch = []
        batch.append(row)
    if batch:
        yield batch


def _cache_bytes_a_token(model: LanguageModel) -> int:
    config = model.network.config.get_text_config()
    heads = getattr(config, "num_attention_heads", 1)
    units = getattr(config, "head_dim", None) or config.hidden_size // heads
    width = units * (getattr(config, "num_key_value_heads", None) or heads)
    return int(2 * config.num_hidden_layers * width * model.network.dtype.itemsize)
