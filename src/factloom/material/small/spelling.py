"""Keep the model to its excerpt's words and to common ones.

Left alone, it garbles a rare name, as "Nikola Tesla" to "neoteta", and brings in rare nouns.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch

from factloom.material.small.prompt import Prompts

_COMMON_TOKENS = 6000  # T5 numbers its tokens from the commonest on.
_PENALTY, _CANDIDATES = 4, 20
_ENDINGS = frozenset("s d ed ing ' ? , . </s>".split())
_OF_QUESTIONS = "a A i I Whom whom whose isn't don't"


class Speller:
    def __init__(self, tokenizer: Any, prompts: Prompts) -> None:
        self._tokenizer = tokenizer
        text = f"{prompts.heading} {prompts.before} {prompts.text}"
        spellings = f"{text} {text.lower()} {text.replace('`', '')} {_OF_QUESTIONS} ?"
        tokens = prompts.alphabet.tokens(spellings)
        self._own = set(tokens)
        self._followers: dict[tuple[int, ...], set[int]] = defaultdict(set)
        self._whole: set[tuple[int, ...]] = set()
        for place in range(1, len(tokens)):
            word = self._last_word(tokens[:place])
            self._followers[word].add(tokens[place])
            if not self._piece(tokens[place]).lstrip("<")[0].isalnum():
                self._whole.add(word)

    def choose(self, written: Sequence[int], logits: torch.Tensor) -> int:
        """The next token. A word of the excerpt that was begun must be finished."""
        word = self._last_word(written)
        followers = self._followers.get(word, set())
        if followers and word not in self._whole and (word[1:] or not self._is_common(word[0])):
            return max(sorted(followers), key=lambda each: float(logits[each]))
        scores, tokens = (each.tolist() for each in logits.topk(_CANDIDATES))
        allowed = (each in followers or self._is_familiar(each) for each in tokens)
        lowered = [s - _PENALTY * (not each) for s, each in zip(scores, allowed, strict=True)]
        return int(tokens[lowered.index(max(lowered))])

    def _last_word(self, tokens: Sequence[int]) -> tuple[int, ...]:
        starts = (n for n in reversed(range(len(tokens))) if self._piece(tokens[n])[0] == "▁")
        return tuple(tokens[next(starts, 0) :])

    def _is_familiar(self, token: int) -> bool:
        begins_own_word = token in self._own and self._piece(token)[0] == "▁"
        return begins_own_word or self._piece(token) in _ENDINGS or self._is_common(token)

    def _is_common(self, token: int) -> bool:
        piece = self._piece(token)
        return token < _COMMON_TOKENS and piece[0] == "▁" and piece != "▁"

    def _piece(self, token: int) -> str:
        return self._tokenizer.convert_ids_to_tokens(token) or "<unk>"
