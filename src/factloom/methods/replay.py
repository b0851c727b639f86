"""Replay: text that the model wrote itself, on which it is trained to predict as it did before.

The predictions are kept as the text is written, so training needs no second copy of the model.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

import torch

from factloom.models.cursors import CausalCursor
from factloom.models.devices import autocast
from factloom.models.encoding import Sample, SoftTargets
from factloom.models.language_model import LanguageModel

_TEXT_TOKENS, _CHAT_TOKENS = 48, 96
_KEPT_CHOICES = 64
_ROWS_AT_ONCE = 96


@dataclass(frozen=True)
class Replay:
    texts: Sequence[Sample]

    def draw(self, tokens: int, weight: float, rng: Random) -> list[Sample]:
        """Samples of exactly `tokens` tokens in all. The last is cut to fit."""
        samples: list[Sample] = []
        while tokens > 0:
            samples.append(_scaled(rng.choice(self.texts), tokens, weight))
            tokens -= len(samples[-1])
        return samples


def replay_tokens(taught: int, share: float) -> int:
    """How many tokens to add to `taught`, so that they are `share` of the whole."""
    return round(taught * share / (1 - share))


@torch.no_grad()
def write_replay(
    model: LanguageModel, tokens: int, seed: int, advance: Callable[[int], None] = lambda _: None
) -> Replay:
    """Sample about `tokens` tokens. Given its template's opening, a chat model plays both parts."""
    codec = model.codec
    starts = [([codec.bos], _TEXT_TOKENS)]
    starts += [(codec.chat.opening, _CHAT_TOKENS)] if codec.chat else []
    generator = torch.Generator(model.device).manual_seed(seed % 2**63)
    texts: list[Sample] = []
    for start, length in starts:
        length = min(length, codec.context_length - len(start))
        count = -(-tokens // (length * len(starts)))
        for done in range(0, count, _ROWS_AT_ONCE):
            texts += sample_rows(model, start, min(_ROWS_AT_ONCE, count - done), length, generator)
            advance(min(tokens, sum(map(len, texts))))
    return Replay(texts)


def sample_rows(
    model: LanguageModel,
    start: list[int],
    count: int,
    length: int,
    generator: torch.Generator,
    *,
    read_once: bool = False,
) -> list[Sample]:
    """Go on from `start` in `count` ways, and keep what the model predicted on the way."""
    rows = [list(start) for _ in range(count)]
    cursor = CausalCursor(model)
    likeliest = []
    with autocast(model.device, on_cpu=model.cpu_bf16):
        if read_once and model.packs:
            cursor.logits([start[:-1]])
            cursor.keep([0] * count)
        for _ in range(length):
            chances = cursor.logits(rows).softmax(-1)
            likeliest.append(chances.topk(min(_KEPT_CHOICES, chances.shape[-1])))
            for row, token in zip(rows, _draw(chances, generator), strict=True):
                row.append(token)
    probabilities, tokens = (torch.stack(part, 1).cpu() for part in zip(*likeliest, strict=True))
    weights = [0.0] * (len(start) - 1) + [1.0] * length
    return [
        Sample(row, weights, SoftTargets(tokens[place], probabilities[place]))
        for place, row in enumerate(rows)
    ]


def _draw(chances: torch.Tensor, generator: torch.Generator) -> list[int]:
    """One random number a row. `torch.multinomial` takes one for every token of the vocabulary."""
    running = chances.cumsum(-1)
    shares = torch.rand(len(chances), 1, generator=generator, device=chances.device)
    return torch.searchsorted(running, shares * running[:, -1:]).flatten().tolist()


def _scaled(text: Sample, most: int, weight: float) -> Sample:
    assert text.soft is not None
    weights = [weight * each for each in text.weights[:most]]
    kept = sum(map(bool, weights))
    soft = SoftTargets(text.soft.tokens[:kept], text.soft.probabilities[:kept])
    return Sample(text.tokens[: most + 1], weights, soft)
