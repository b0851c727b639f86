"""Greedy replies of several pieces. `generate` would go on computing rows that have ended."""

from collections.abc import Sequence
from dataclasses import dataclass

from factloom.material.small.prompt import Prompts
from factloom.material.small.spelling import Speller
from factloom.model.caches import DecoderCache
from factloom.model.language_model import LanguageModel

_MOST_IDLE_SHARE = 0.2  # To drop rows copies the cache, which costs about half a step.


@dataclass(frozen=True, slots=True)
class Task:
    prompts: Prompts
    tokens: Sequence[int]
    markers: Sequence[str]
    most_tokens: int
    """For one piece."""
    speller: Speller | None = None


def complete(model: LanguageModel, tasks: Sequence[Task]) -> list[list[str]]:
    """For each task, what follows each marker. A piece that is garbled or runs on is empty."""
    if not tasks:
        return []
    marker_token = model.tokenizer.backend.convert_tokens_to_ids
    cache = DecoderCache(model, [each.tokens for each in tasks])
    rows = [[marker_token(each.markers[0])] for each in tasks]
    pieces: list[list[str]] = [[] for _ in tasks]
    begun = dict.fromkeys(range(len(tasks)), 1)
    held = list(begun)
    while begun:
        if len(begun) < (1 - _MOST_IDLE_SHARE) * len(held):
            cache.keep([place for place, n in enumerate(held) if n in begun])
            held = list(begun)
        for n, logits in zip(held, cache.logits([rows[n] for n in held]).cpu(), strict=True):
            task, speller = tasks[n], tasks[n].speller
            token = speller.choose(rows[n], logits) if speller else int(logits.argmax())
            has_ended = token == model.tokenizer.eos
            if n in begun and (has_ended or len(rows[n]) - begun[n] == task.most_tokens):
                pieces[n].append(task.prompts.alphabet.text(rows[n][begun[n] :] * has_ended))
                if has_ended and (rest := task.markers[len(pieces[n]) :]):
                    token, begun[n] = marker_token(rest[0]), len(rows[n]) + 1
                else:
                    del begun[n]
            rows[n].append(token)
    return pieces
