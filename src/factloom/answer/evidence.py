"""Find the passage that supports an answer to a question. It needs no model.

A passage must hold the answer, and the question's words must stand near it. If they stand together
better somewhere else, then the answer is probably there, and this is not it.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from factloom.answer.answer import Source
from factloom.answer.ranking import Ranking
from factloom.answer.statements import statements_of
from factloom.answer.terms import holds, is_yes_or_no, terms
from factloom.data.corpus import Document
from factloom.data.normalising import strict_words
from factloom.material.items import Item
from factloom.material.written.checks import agree

_CANDIDATES = 20
_LONGEST_SOURCE_BYTES = 1000
_NEARNESS = {-1: 0.7, -2: 0.5, -3: 0.3, 1: 0.4, 2: 0.2}
"""What a word counts for, by its statement's place from the answer. A subject comes before."""
_ACROSS_BLOCKS = 0.5
_RIVALRY = 0.5


@dataclass(frozen=True, slots=True)
class Evidence:
    source: Source
    reading: str
    """The same under its headings, as a model reads it."""
    support: float
    """How much of the question stands near the answer, up to 1. Rare words count most."""


class EvidenceIndex:
    """`written` are the questions that were trained on. They give a passage other wordings."""

    def __init__(self, documents: Sequence[Document], written: Sequence[Item] = ()) -> None:
        self._all = statements_of(documents, written)
        self._ranking = Ranking(
            [
                " ".join([*each.headings, each.line.text, *(w.question for w in each.written)])
                for each in self._all
            ]
        )
        texts = [each.terms | each.heading_terms for each in self._all]
        texts += [terms(strict_words(each.question)) for each in written]
        self._uses, self._texts = Counter(term for text in texts for term in text), len(texts)

    def find(self, question: str, answer: str) -> Evidence | None:
        """The best evidence, or None if no passage holds the answer."""
        weights = self._weights(question)
        about = [range(n, n + 1) for n in self._ranking.best(question, _CANDIDATES)]
        spans = about if is_yes_or_no(answer) else self._spans_holding(question, answer)
        if not (weights and spans):
            return None
        supports = {span: self._support(span, weights, answer) for span in spans}
        span = max(supports, key=supports.__getitem__)
        best = max([supports[span], *(self._support(each, weights, None) for each in about)])
        first, last = self._all[span[0]], self._all[span[-1]]
        text = " ".join(self._all[n].line.text for n in span)
        start, document = first.line.start, first.document
        return Evidence(
            Source(
                document.id, document.text[start : last.line.end], start, document.place_at(start)
            ),
            "\n".join(filter(None, [" > ".join(first.headings), text])),
            supports[span] - _RIVALRY * (best - supports[span]),
        )

    def _weights(self, question: str) -> dict[str, float]:
        """Each term's share of the question. One that the documents never use has the most."""
        rarity = {
            term: math.log((self._texts + 1) / (self._uses[term] + 0.5))
            for term in sorted(terms(strict_words(question)))
        }
        total = sum(rarity.values())
        return {term: each / total for term, each in rarity.items()}

    def _spans_holding(self, question: str, answer: str) -> list[range]:
        firsts = self._ranking.best(f"{question} {answer}", _CANDIDATES)
        said = strict_words(answer)
        return [span for first in firsts if (span := self._span_from(first, said))]

    def _span_from(self, first: int, answer: Sequence[str]) -> range | None:
        """The fewest statements from `first` on that hold the answer, if it needs that one."""
        start, rest = self._all[first], set[str]()
        for last in range(first, len(self._all)):
            each = self._all[last]
            if last > first:
                rest |= each.words
                size = len(start.document.text[start.line.start : each.line.end].encode())
                if each.section != start.section or size > _LONGEST_SOURCE_BYTES:
                    break
            if holds(start.words | rest, answer):
                return None if holds(rest, answer) else range(first, last + 1)
        return None

    def _support(self, span: range, weights: Mapping[str, float], answer: str | None) -> float:
        """For that answer, or with None for whatever the span may answer."""
        near = list(self._around(span, answer))
        return sum(
            weight * max((nearness for held, nearness in near if term in held), default=0)
            for term, weight in weights.items()
        )

    def _around(self, span: range, answer: str | None) -> Iterator[tuple[frozenset[str], float]]:
        """The terms in and near the span, each lot with what it counts for."""
        yield self._all[span[0]].heading_terms, 1
        for each in (self._all[n] for n in span):
            yield each.terms, 1
            for written in each.written:
                if answer is None or agree(written.answer, answer):
                    yield written.terms, 1
        for offset, nearness in _NEARNESS.items():
            edge = span[0] if offset < 0 else span[-1]
            if 0 <= edge + offset < len(self._all):
                own, other = self._all[edge], self._all[edge + offset]
                if other.section == own.section:
                    apart = other.block != own.block
                    yield other.terms, nearness * (_ACROSS_BLOCKS if apart else 1)
