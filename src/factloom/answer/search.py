"""Answer from the documents with no training: find the best passages, and read them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from factloom.answer.answer import Answer
from factloom.answer.index import Hit, Index
from factloom.answer.passages import Passage, passages_of
from factloom.console import Progress
from factloom.model.encoders import load_encoders, names_for
from factloom.model.reader import LEAST_MARGIN, Span, read
from factloom.read.corpus import Document
from factloom.read.matching import UNSURE, asks_yes_or_no, is_negated, terms_of, words_of
from factloom.run.recipes import load_recipe
from factloom.run.records import SearchModels

PASSAGES_READ = load_recipe("search").evaluation.search
"""At most, by a run's rival and in the mode `search`."""
_FURTHEST_BEHIND = 0.6
"""A passage whose score is further behind the best one's is not worth the time to read it."""
_WEIGHT_OF_RANK, _SCORE_OF_ALL_WORDS = 10, 10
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
        if not (source and asks_yes_or_no(question, self.passages[0].text)):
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
        self._reader, self.read = reader, lru_cache(_READINGS_KEPT)(self._read)

    def _read(self, question: str, passage: Passage) -> Span:
        (span,) = read(self._reader, [(question, passage.text)]) if self._reader else [None]
        return span or _best_statement(question, passage)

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
        answer = Answer(span.words_in(hit.entry.text), span.confidence, source=source)
        return Found(answer, [each.entry for each in hits], span.margin)


def _best_statement(question: str, passage: Passage) -> Span:
    """For want of a reader. Its margin is over 0 if it holds most of the question's terms."""
    asked, above = terms_of(question), terms_of(passage.heading)
    shares = {
        span: len(asked & (above | terms_of(line.text))) / max(len(asked), 1)
        for span, line in zip(passage.spans(), passage.lines, strict=True)
    }

    def margin_within(start: int, end: int) -> float:
        share = max((each for (a, b), each in shares.items() if a < end and start < b), default=0)
        return LEAST_MARGIN * (1 - 2 * share)

    best = max(shares, key=shares.__getitem__)
    return Span(*best, _SCORE_OF_ALL_WORDS * shares[best], margin_within(*best), margin_within)
