"""Replay: text that the model wrote itself, on which it is trained to predict as it did before.

The predictions are kept as the text is written, so training needs no second copy of the model.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from random import Random

import torch

from factloom.model.caches import CausalCache
from factloom.model.devices import autocast
from factloom.model.encoding import Sample, SoftTargets, shared_length
from factloom.model.language_model import LanguageModel

_TEXT_TOKENS, _CHAT_TOKENS = 48, 96
_KEPT_CHOICES = 64
_WEIGHT = 8.0  # Of a replayed token in the loss, where a taught one has 1.
ROWS_AT_ONCE = 96


@dataclass(frozen=True)
class Replay:
    texts: Sequence[Sample]
    answers: Sequence[Sample] = ()
    """General questions, each with the model's own answer."""

    def draw(self, tokens: int, rng: Random, asked: float = 0.0) -> list[Sample]:
        """Exactly `tokens` tokens: whole questions while they fit the share `asked`, then text."""
        samples: list[Sample] = []
        room = asked * tokens
        while self.answers and room > 0:
            sample = rng.choice(self.answers)
            # Half of one is enough, or a small step would never hold any.
            if len(sample) / 2 > room or len(sample) > tokens:
                break
            samples.append(sample)
            room, tokens = room - len(sample), tokens - len(sample)
        while tokens > 0:
            samples.append(first_of(rng.choice(self.texts), tokens))
            tokens -= len(samples[-1])
        return [replace(each, weights=[_WEIGHT * w for w in each.weights]) for each in samples]


@torch.no_grad()
def write_replay(
    model: LanguageModel, tokens: int, seed: int, advance: Callable[[int], None] = lambda _: None
) -> Replay:
    """Sample about `tokens` tokens. Given its template's opening, a chat model plays both parts."""
    tokenizer = model.tokenizer
    starts = [([tokenizer.bos], _TEXT_TOKENS)]
    starts += [(tokenizer.chat.opening, _CHAT_TOKENS)] if tokenizer.chat else []
    generator = torch.Generator(model.device).manual_seed(seed % 2**63)
    texts: list[Sample] = []
    for start, length in starts:
        length = min(length, tokenizer.context_length - len(start))
        count = -(-tokens // (length * len(starts)))
        for done in range(0, count, ROWS_AT_ONCE):
            texts += write_on(model, [start] * min(ROWS_AT_ONCE, count - done), length, generator)
            advance(min(tokens, sum(map(len, texts))))
    return Replay(texts)


@torch.no_grad()
def write_on(
    model: LanguageModel,
    starts: Sequence[list[int]],
    length: int,
    generator: torch.Generator | None,
    chances_of: Callable[[torch.Tensor], torch.Tensor] = lambda logits: logits.softmax(-1),
) -> list[Sample]:
    """Go on from starts of one length, and keep what the model predicted on the way.

    Without a generator, each token is the likeliest.
    """
    rows, given = [list(each) for each in starts], len(starts[0]) - 1
    cache = CausalCache(model)
    likeliest = []
    with autocast(model.device, on_cpu=model.cpu_bf16):
        if model.packs and (shared := min(shared_length(starts), given)):
            cache.logits([starts[0][:shared]])
            cache.keep([0] * len(rows))
        for _ in range(length):
            chances = chances_of(cache.logits(rows))
            likeliest.append(chances.topk(min(_KEPT_CHOICES, chances.shape[-1])))
            chosen = _draw(chances, generator) if generator else chances.argmax(-1).tolist()
            for row, token in zip(rows, chosen, strict=True):
                row.append(token)
    probabilities, tokens = (torch.stack(part, 1).cpu() for part in zip(*likeliest, strict=True))
    weights = [0.0] * given + [1.0] * length
    return [
        Sample(row, weights, SoftTargets(tokens[place], probabilities[place]))
        for place, row in enumerate(rows)
    ]


def _draw(chances: torch.Tensor, generator: torch.Generator) -> list[int]:
    """One random number a row. `torch.multinomial` takes one for every token of the vocabulary."""
    running = chances.cumsum(-1)
    shares = torch.rand(len(chances), 1, generator=generator, device=chances.device)
    return torch.searchsorted(running, shares * running[:, -1:]).flatten().tolist()


def first_of(text: Sample, most: int) -> Sample:
    assert text.soft is not None
    weights = text.weights[:most]
    kept = sum(map(bool, weights))
    soft = SoftTargets(text.soft.tokens[:kept], text.soft.probabilities[:kept])
    return Sample(text.tokens[: most + 1], weights, soft)
