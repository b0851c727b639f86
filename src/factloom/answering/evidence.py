"""Find the passage that supports an answer to a question. It needs no model.

A passage must hold the answer, and the question's words must stand near it.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from factloom.answering.answer import Source
from factloom.answering.search import Ranking
from factloom.answering.terms import holds, is_yes_or_no, terms
from factloom.data.corpus import Document
from factloom.material.items import Item
from factloom.material.written.checks import agree
from factloom.material.written.excerpts import Line, find_excerpts, joined

_CANDIDATES = 20
_LONGEST_ANSWER_BYTES = 600
_NEARNESS = (1.0, 0.8, 0.5, 0.3)
"""What a word of the question counts for, by its distance from the answer in statements."""


@dataclass(frozen=True, slots=True)
class Evidence:
    source: Source
    reading: str
    """The same under its headings, as a model reads it."""
    support: float
    """How much of the question stands near the answer, from 0 to 1. Rare words count most."""


@dataclass(frozen=True, slots=True)
class _Section:
    document: Document
    headings: tuple[str, ...]
    lines: list[Line]


class EvidenceIndex:
    """`written` are the questions that were trained on. They give a passage other wordings."""

    def __init__(self, documents: Sequence[Document], written: Sequence[Item] = ()) -> None:
        sections = [section for each in documents for section in _sections(each)]
        self._places = [(each, n) for each in sections for n in range(len(each.lines))]
        self._written = _by_place(self._places, written)
        texts = [
            " ".join([*section.headings, section.lines[n].text]) for section, n in self._places
        ]
        self._ranking = Ranking(
            [
                " ".join([text, *(each.question for each in self._written[place])])
                for place, text in enumerate(texts)
            ]
        )
        texts += [each.question for each in written]
        self._uses, self._texts = Counter(t for text in texts for t in terms(text)), len(texts)

    def find(self, question: str, answer: str) -> Evidence | None:
        """The best evidence, or None if no passage holds the answer."""
        weights = {term: self._weight(term) for term in terms(question)}
        query = question if is_yes_or_no(answer) else f"{question} {answer}"
        found = (
            self._weigh(place, weights, answer) for place in self._ranking.best(query, _CANDIDATES)
        )
        return max(filter(None, found), key=lambda each: each.support, default=None)

    def _weight(self, term: str) -> float:
        return math.log((self._texts + 1) / (self._uses[term] + 0.5))

    def _weigh(self, place: int, weights: dict[str, float], answer: str) -> Evidence | None:
        section, anchor = self._places[place]
        if not weights or (held := _lines_holding(answer, section.lines, anchor)) is None:
            return None
        asked = (each.question for each in self._written[place] if agree(each.answer, answer))
        counts = dict.fromkeys(terms(" ".join([*section.headings, *asked])), 1.0)
        shown = list(held)
        for distance, number in _around(held, len(section.lines)):
            new = terms(section.lines[number].text) - counts.keys()
            counts |= dict.fromkeys(new, _NEARNESS[distance])
            if distance == 1 and new & weights.keys():
                shown.append(number)
        lines = section.lines[min(shown) : max(shown) + 1]
        return Evidence(
            Source(section.document.id, section.document.text[lines[0].start : lines[-1].end]),
            "\n".join(filter(None, [" > ".join(section.headings), joined(lines)])),
            sum(w * counts.get(term, 0) for term, w in weights.items()) / sum(weights.values()),
        )


def _sections(document: Document) -> list[_Section]:
    sections: list[_Section] = []
    for excerpt in find_excerpts(document, shortest=1):
        if not excerpt.context:
            sections.append(_Section(document, excerpt.headings, []))
        sections[-1].lines.extend(excerpt.lines)
    return sections


def _by_place(
    places: Sequence[tuple[_Section, int]], written: Iterable[Item]
) -> dict[int, list[Item]]:
    """Each written question, under every statement of its source."""
    by_source: dict[tuple[str | None, str], list[Item]] = defaultdict(list)
    for item in written:
        by_source[item.doc_id, item.source].append(item)
    by_document: dict[str | None, list[int]] = defaultdict(list)
    for place, (section, _) in enumerate(places):
        by_document[section.document.id].append(place)
    found: dict[int, list[Item]] = defaultdict(list)
    for (doc_id, source), items in by_source.items():
        own = by_document[doc_id]
        if own and source and (start := places[own[0]][0].document.text.find(source)) >= 0:
            for place in own:
                line = places[place][0].lines[places[place][1]]
                if line.start < start + len(source) and start < line.end:
                    found[place] += items
    return found


def _lines_holding(answer: str, lines: Sequence[Line], anchor: int) -> range | None:
    """The fewest statements around `anchor` that hold the answer."""
    for count in range(1, len(lines) + 1):
        firsts = range(max(0, anchor - count + 1), min(anchor, len(lines) - count) + 1)
        texts = {first: joined(lines[first : first + count]) for first in firsts}
        short = [n for n, text in texts.items() if len(text.encode()) <= _LONGEST_ANSWER_BYTES]
        if not short:
            break
        for first in short:
            if is_yes_or_no(answer) or holds(texts[first], answer):
                return range(first, first + count)
    return None


def _around(held: range, count: int) -> Iterator[tuple[int, int]]:
    """The statements in and near `held`, each after its distance, the nearest first."""
    yield from ((0, number) for number in held)
    for distance in range(1, len(_NEARNESS)):
        both = held[0] - distance, held[-1] + distance
        yield from ((distance, number) for number in both if 0 <= number < count)
