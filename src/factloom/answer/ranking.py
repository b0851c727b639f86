"""BM25. It needs no model, and knows no language."""

import math
import os
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
import regex
from numpy.typing import NDArray

from factloom.read.matching import terms_of
from factloom.read.words import UNSPACED, words

_IS_UNSPACED = regex.compile(f"[{UNSPACED}]").match


class Ranking:
    """Texts, ranked by the words that they share with a query."""

    def __init__(self, texts: Sequence[str]) -> None:
        # bm25s starts JAX if it is installed, and JAX would then take most of the GPU's memory.
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        import bm25s  # It brings scipy, which takes a second to import.

        self._texts, self._index = texts, bm25s.BM25()
        # bm25s cannot index a corpus without a single word.
        self._index.index([_terms(each) or [" "] for each in texts or [""]], show_progress=False)

    def scores(self, query: str) -> NDArray[np.float32]:
        """One for each text: 1 for the best, and 0 if it shares no word with the query."""
        if not (terms := self._index.get_tokens_ids(_terms(query))):
            return np.zeros(len(self._texts), np.float32)
        scores: NDArray[np.float32] = self._index.get_scores_from_ids(terms)
        return scores / float(scores.max())

    def best(self, query: str, count: int) -> list[int]:
        return best_places(self.scores(query), count)

    def share_held(self, query: str, text: str) -> float:
        """How much of the query's terms a text has. The rarer a term, the more it counts."""
        rarest, held = math.log(2 * len(self._texts) + 2), terms_of(text)
        weights = {term: self.rarity(term) or rarest for term in sorted(terms_of(query))}
        return sum(weights[term] for term in weights if term in held) / (sum(weights.values()) or 1)

    def rarity(self, term: str) -> float | None:
        """None if no text has it."""
        uses = self._uses[term]
        return math.log((len(self._texts) + 1) / (uses + 0.5)) if uses else None

    @cached_property
    def _uses(self) -> Counter[str]:
        return Counter(term for text in self._texts for term in terms_of(text))


def best_places(scores: NDArray[np.float32], count: int) -> list[int]:
    """The places of up to `count` scores that are over 0, the highest first."""
    return [int(place) for place in (-scores).argsort(kind="stable")[:count] if scores[place] > 0]


def _terms(text: str) -> list[str]:
    """Where there are no spaces, pairs of characters stand in for words."""
    found = words(text)
    pairs = [a + b for a, b in pairwise(found) if _IS_UNSPACED(a) and _IS_UNSPACED(b)]
    return found + pairs
