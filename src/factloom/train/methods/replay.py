"""Replay: text that the model wrote itself, on which it is trained to predict as it did before.

The predictions are kept as the text is written, so training needs no second copy of the model.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random

import torch

from factloom.model.decoding import Row, decode, draw
from factloom.model.devices import autocast
from factloom.model.encoding import Sample, SoftTargets
from factloom.model.language_model import LanguageModel

_TEXT_TOKENS, _CHAT_TOKENS = 48, 96
_KEPT_CHOICES = 64
_WEIGHT = 3.0  # Of a replayed token in the loss, where a taught one has 1.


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
            samples.append(_first_of(rng.choice(self.texts), tokens))
            tokens -= len(samples[-1])
        return [replace(each, weights=[_WEIGHT * w for w in each.weights]) for each in samples]


def write_replay(
    model: LanguageModel, tokens: int, seed: int, advance: Callable[[int], None] = lambda _: None
) -> Replay:
    """Sample about `tokens` tokens. Given its template's opening, a chat model plays both parts."""
    tokenizer = model.tokenizer
    starts = [([tokenizer.bos], _TEXT_TOKENS)]
    starts += [(tokenizer.chat.opening, _CHAT_TOKENS)] if tokenizer.chat else []
    generator = torch.Generator().manual_seed(seed % 2**63)
    texts: list[Sample] = []
    done = 0
    for start, length in starts:
        length = min(length, tokenizer.context_length - len(start))
        count = -(-tokens // (length * len(starts)))
        shares = torch.rand(count, length, generator=generator).tolist()
        for _, text in write_on(model, [start] * count, length, shares):
            texts.append(text)
            advance(min(tokens, done := done + len(text)))
    return Replay(texts)


def write_on(
    model: LanguageModel,
    starts: Sequence[list[int]],
    length: int,
    shares: Sequence[Sequence[float]] = (),
    chances_of: Callable[[torch.Tensor], torch.Tensor] = lambda logits: logits.softmax(-1),
    stops: Sequence[int] = (),
) -> Iterator[tuple[int, Sample]]:
    """Yield the index of each start and its text, with what the model predicted on the way.

    `shares` has a random number for each start and token. Without it, each token is the likeliest.
    """
    predicted: dict[int, list[tuple[torch.Tensor, torch.Tensor]]] = defaultdict(list)

    def choose(rows: Sequence[Row], logits: torch.Tensor) -> torch.Tensor:
        chances = chances_of(logits)
        top = chances.topk(min(_KEPT_CHOICES, chances.shape[-1]))
        for row, tokens, likeliest in zip(rows, top.indices.cpu(), top.values.cpu(), strict=True):
            predicted[row.index].append((tokens, likeliest))
        if not shares:
            return top.indices[:, 0]
        return draw(chances, [shares[row.index][len(row.written)] for row in rows])

    rows = [Row(index, start, length) for index, start in enumerate(starts)]
    with autocast(model.device, on_cpu=model.cpu_bf16):
        for row in decode(model, rows, choose, lambda row: row.written[-1] in stops):
            soft = SoftTargets(*map(torch.stack, zip(*predicted.pop(row.index), strict=True)))
            weights = [0.0] * (len(row.prompt) - 1) + [1.0] * len(row.written)
            yield row.index, Sample(row.prompt + row.written, weights, soft)


def _first_of(text: Sample, most: int) -> Sample:
    assert text.soft is not None
    weights = text.weights[:most]
    kept = sum(map(bool, weights))
    soft = SoftTargets(text.soft.tokens[:kept], text.soft.probabilities[:kept])
    return Sample(text.tokens[: most + 1], weights, soft)
