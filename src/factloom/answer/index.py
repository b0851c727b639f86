"""Passages or written questions, ranked for a query by their words and by their meaning."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Generic, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from factloom.answer.ranking import Ranking, best_places
from factloom.console import Progress
from factloom.model.encoders import Encoder, Vectors, embed, embed_one
from factloom.model.hub import revision_of
from factloom.read.files import cache_folder
from factloom.read.matching import overlap, terms_of
from factloom.run import atomic

_WEIGHT_OF_MEANING = 2
_BYTES_AT_ONCE = 2000


class _Text(Protocol):
    @property
    def text(self) -> str: ...


Entry = TypeVar("Entry", bound=_Text)


@dataclass(frozen=True, slots=True)
class Hit(Generic[Entry]):
    entry: Entry
    score: float
    """BM25 as a share of the best entry's, plus twice the cosine of the embeddings."""
    similarity: float
    """That cosine. With no embedder, the overlap of their terms."""


class Index(Generic[Entry]):
    """Without an embedder, it goes by words alone."""

    def __init__(
        self,
        entries: Sequence[Entry],
        embedder: Encoder | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.entries = entries
        texts = [each.text for each in entries]
        self.ranking, self.scores = Ranking(texts), lru_cache(maxsize=1)(self._scores)
        self._embedder = embedder if texts else None
        if self._embedder:
            self._vectors = _kept_vectors(self._embedder, texts, progress or Progress())

    def best(self, query: str, count: int) -> list[Hit[Entry]]:
        scores = self.scores(query)
        return [self._hit(query, place, scores) for place in best_places(scores, count)]

    def at(self, query: str, places: Sequence[int]) -> list[Hit[Entry]]:
        scores = self.scores(query)
        return [self._hit(query, place, scores) for place in places]

    def _scores(self, query: str) -> NDArray[np.float32]:
        scores = self.ranking.scores(query)
        if self._embedder:
            scores += _WEIGHT_OF_MEANING * (self._vectors @ embed_one(self._embedder, query))
        return scores

    def _hit(self, query: str, place: int, scores: NDArray[np.float32]) -> Hit[Entry]:
        entry = self.entries[place]
        if self._embedder:
            similarity = float(self._vectors[place] @ embed_one(self._embedder, query))
        else:
            (similarity,) = similarities(None, query, [entry.text])
        return Hit(entry, float(scores[place]), similarity)


def similarities(embedder: Encoder | None, query: str, texts: list[str]) -> list[float]:
    """As a hit has it, for a few texts that are in no index."""
    if embedder is None:
        return [overlap(terms_of(query), terms_of(each)) for each in texts]
    return list(map(float, embed(embedder, texts) @ embed_one(embedder, query)))


def _kept_vectors(embedder: Encoder, texts: Sequence[str], progress: Progress) -> Vectors:
    """Thousands of documents take minutes on a CPU, which is too long to wait for each `ask`."""
    made_from = json.dumps([revision_of(embedder.name, "config.json"), texts])
    path = cache_folder() / f"embeddings-{hashlib.sha256(made_from.encode()).hexdigest()}.npy"
    with suppress(OSError, ValueError, EOFError):
        kept: Vectors = np.load(path)
        return kept
    order = sorted(range(len(texts)), key=lambda place: -len(texts[place]))
    rows: list[Vectors] = []
    with progress.track("Indexing", len(texts)) as advance:
        while (done := len(rows)) < len(order):
            count = max(1, _BYTES_AT_ONCE // (len(texts[order[done]].encode()) + 1))
            rows.extend(embed(embedder, [texts[place] for place in order[done : done + count]]))
            advance(len(rows))
    vectors = np.stack(rows)[np.argsort(order)]
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with atomic.replacing(path) as partial:
            np.save(partial, vectors)
    return vectors
