"""A corpus's passages, ranked for a query by their words and by their meaning."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from factloom.answer.encoders import Encoder
from factloom.answer.passages import Passage, passages_of
from factloom.answer.ranking import Ranking, best_places
from factloom.console import Narrator
from factloom.data.cache import cache_folder
from factloom.data.corpus import Document
from factloom.models.loading import revision_of
from factloom.run import atomic

_WEIGHT_OF_MEANING = 2


@dataclass(frozen=True, slots=True)
class Hit:
    passage: Passage
    score: float
    """BM25 as a share of the best passage's, plus twice the cosine of the embeddings."""


class Index:
    """Without an embedder, it goes by words alone."""

    def __init__(
        self,
        documents: Sequence[Document],
        embedder: Encoder | None = None,
        narrator: Narrator | None = None,
    ) -> None:
        self.passages = [passage for each in documents for passage in passages_of(each)]
        texts = [each.text for each in self.passages]
        self._ranking = Ranking(texts)
        self._embedder = embedder if texts else None
        if self._embedder:
            self._vectors = _kept_vectors(self._embedder, texts, narrator or Narrator())

    def best(self, query: str, count: int) -> list[Hit]:
        scores = self._ranking.scores(query)
        if self._embedder:
            scores += _WEIGHT_OF_MEANING * (self._vectors @ embed(self._embedder, query))
        return [Hit(self.passages[n], float(scores[n])) for n in best_places(scores, count)]


def embed(embedder: Encoder, text: str) -> NDArray[np.float32]:
    """The mean of its tokens' states, at a length of 1."""
    mean = embedder.run(text)[1].last_hidden_state[0].mean(0)
    vector: NDArray[np.float32] = (mean / mean.norm()).cpu().numpy()
    return vector


def _kept_vectors(
    embedder: Encoder, texts: Sequence[str], narrator: Narrator
) -> NDArray[np.float32]:
    """Thousands of documents take minutes on a CPU, which is too long to wait for each `ask`."""
    made_from = json.dumps([revision_of(embedder.name, "config.json"), texts])
    path = cache_folder() / f"embeddings-{hashlib.sha256(made_from.encode()).hexdigest()}.npy"
    with suppress(OSError, ValueError, EOFError):
        kept: NDArray[np.float32] = np.load(path)
        return kept
    rows = []
    with narrator.track("Indexing passages", len(texts)) as advance:
        for text in texts:
            rows.append(embed(embedder, text))
            advance(len(rows))
    vectors = np.stack(rows)
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with atomic.replacing(path) as partial:
            np.save(partial, vectors)
    return vectors
