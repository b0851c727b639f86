"""Answer from the documents with no training: find the best passages, and read them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

from factloom.answer.answer import Answer
from factloom.answer.index import Hit, Index
from factloom.answer.passages import Passage, passages_of
from factloom.answer.reader import Span, best_statement, read
from factloom.console import Progress
from factloom.model.encoders import load_encoders, names_for
from factloom.read.corpus import Document
from factloom.read.matching import UNSURE, YES_NO_OPENING, is_negated, words_of
from factloom.run.recipes import load_recipe
from factloom.run.records import SearchModels

PASSAGES_READ = load_recipe("search").evaluation.search
"""At most, by a run's rival and in the mode `search`."""
_FURTHEST_BEHIND = 0.6
"""A passage whose score is further behind the best one's is not worth the time to read it."""
_WEIGHT_OF_RANK = 10
_READINGS_KEPT = 16
"""Enough for one question, which a run's tests put to `checked` and then to the rival."""
THRESHOLD = 0.5


@dataclass(frozen=True, slots=True)
class Found:
    answer: Answer
    """The best words, however doubtful. It is "I don't know" only if no passage was found."""
    passages: Sequence[Passage] = ()
    """Those that were read, the best first."""
    margin: float | None = None
    """How far the reader put these words over "no answer", in logits. None if nothing was read."""

    def given(self) -> Answer:
        """What may be told to whoever asked."""
        return self.answer.withheld_below(THRESHOLD)

    def guess(self, question: str) -> Answer:
        """What scores best in a test. No passage holds a "yes", so that is guessed from a "not"."""
        source = self.answer.source
        if not (source and YES_NO_OPENING.match(question)):
            return self.answer
        denied = is_negated(words_of(source.text)) != is_negated(words_of(question))
        return Answer("no" if denied else "yes", self.answer.confidence, source=source)


def rank_of(span: Span, hit: Hit[Passage]) -> float:
    return span.score + _WEIGHT_OF_RANK * hit.score


class Search:
    def __init__(self, documents: Sequence[Document], progress: Progress) -> None:
        embedder, reader = load_encoders(*names_for(documents), progress)
        self.models = SearchModels(
            embedder=embedder.name if embedder else None, reader=reader.name if reader else None
        )
        self.embedder = embedder
        self.index = Index([p for each in documents for p in passages_of(each)], embedder, progress)
        reading = partial(read, reader) if reader else best_statement
        self.read = lru_cache(_READINGS_KEPT)(reading)

    def worth_reading(self, question: str, count: int = PASSAGES_READ) -> list[Hit[Passage]]:
        hits = self.index.best(question, count)
        return [each for each in hits if hits[0].score - each.score <= _FURTHEST_BEHIND]

    def find(self, question: str, count: int = PASSAGES_READ) -> Found:
        if not (hits := self.worth_reading(question, count)):
            return Found(Answer(UNSURE, 0.0))
        span, hit = max(
            ((self.read(question, each.entry), each) for each in hits),
            key=lambda pair: rank_of(*pair),
        )
        source = hit.entry.source(span.start, span.end)
        answer = Answer(span.words_in(hit.entry), span.confidence, source=source)
        return Found(answer, [each.entry for each in hits], span.margin)
