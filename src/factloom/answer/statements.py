"""A run's documents as statements, each with the questions that were written about it."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from factloom.answer.terms import terms
from factloom.data.corpus import Document
from factloom.data.normalising import strict_words
from factloom.material.items import Item
from factloom.material.written.excerpts import BLOCK_BREAK, Line, find_excerpts


@dataclass(frozen=True, slots=True)
class Written:
    question: str
    answer: str
    terms: frozenset[str]


@dataclass(frozen=True, slots=True)
class Statement:
    document: Document
    headings: tuple[str, ...]
    line: Line
    section: int
    block: int
    """These two number its section, and its paragraph, list item or table row."""
    words: frozenset[str]
    terms: frozenset[str]
    heading_terms: frozenset[str]
    written: list[Written] = field(default_factory=list)


def statements_of(documents: Sequence[Document], written: Iterable[Item]) -> list[Statement]:
    by_document: dict[str | None, list[Item]] = defaultdict(list)
    for item in written:
        by_document[item.doc_id].append(item)
    found: list[Statement] = []
    section = block = 0
    for document in documents:
        own: list[Statement] = []
        for headings, lines in sections_of(document):
            section += 1
            above = terms(strict_words(" ".join(headings)))
            for before, line in zip([None, *lines], lines, strict=False):
                block += not before or bool(BLOCK_BREAK.match(document.text, before.end))
                words = frozenset(strict_words(line.text))
                own.append(
                    Statement(document, headings, line, section, block, words, terms(words), above)
                )
        _attach(by_document[document.id], own, document.text)
        found += own
    return found


def sections_of(document: Document) -> Iterator[tuple[tuple[str, ...], list[Line]]]:
    sections: list[tuple[tuple[str, ...], list[Line]]] = []
    for excerpt in find_excerpts(document, shortest=1):
        if not excerpt.context:
            sections.append((excerpt.headings, []))
        lines = sections[-1][1]
        for line in excerpt.lines:
            # A full stop with no space after it, as in "./out", ends no sentence.
            if lines and lines[-1].end == line.start and lines[-1].text.endswith("."):
                first = lines.pop()
                line = Line(first.text + line.text, first.start, line.end)
            lines.append(line)
    yield from sections


def _attach(written: Iterable[Item], statements: Sequence[Statement], text: str) -> None:
    ends = [each.line.end for each in statements]
    for item in written:
        if item.source and (start := text.find(item.source)) >= 0:
            kept = Written(item.question, item.answer, terms(strict_words(item.question)))
            for place in range(bisect_right(ends, start), len(statements)):
                if statements[place].line.start >= start + len(item.source):
                    break
                statements[place].written.append(kept)
