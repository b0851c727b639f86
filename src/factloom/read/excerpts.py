"""Cut a document into excerpts: a statement or a few, each small enough to be asked about whole."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from factloom.read.corpus import Document
from factloom.read.passages import split_document
from factloom.read.segments import Statement, split_sections, split_statements
from factloom.read.words import words

# Bytes, since a script with fewer characters to a thought has more bytes to a character.
_LONGEST, _CONTEXT = 600, 300
BLOCK_BREAK = re.compile(r"[ \t]*\n[ \t]*(?:\n|[-*+|] |\d+[.)] )")


@dataclass(frozen=True, slots=True)
class Revision(Document):
    """An edited document, of which only some statements need to be written on."""

    starts: frozenset[int] = frozenset()
    """Where in the text those begin."""


def bytes_to_write_on(document: Document) -> int:
    if isinstance(document, Revision):
        return sum(_size(each.lines) for each in find_excerpts(document, 1))
    return len(document.text.encode())


@dataclass(frozen=True, slots=True)
class Line:
    text: str
    """A statement as the writer reads it. A table's row has its columns' names."""
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Excerpt:
    document: Document
    headings: tuple[str, ...]
    """The document's title, and the headings above the excerpt."""
    context: Sequence[Line]
    """What comes just before, and says whom "he" or "it" stands for."""
    lines: Sequence[Line]

    @property
    def with_surroundings(self) -> str:
        return " ".join([*self.headings, joined([*self.context, *self.lines])])

    def follows(self, other: "Excerpt") -> bool:
        """Whether it goes on where the other ends, in the same section."""
        return bool(self.context) and self.context[-1] is other.lines[-1]

    def spans(self) -> Iterator[tuple[str, str]]:
        """Its text and source, and then those that reach further and further into the context."""
        for first in range(len(self.context), -1, -1):
            lines = [*self.context[first:], *self.lines]
            yield joined(lines), self.document.text[lines[0].start : lines[-1].end]


def joined(lines: Sequence[Line]) -> str:
    return " ".join(line.text for line in lines)


def find_excerpts(document: Document, shortest: int) -> Iterator[Excerpt]:
    """Together they hold every statement that has a word in it."""
    place = 0
    for section in split_sections(document.text):
        headings = tuple(filter(None, [document.title, *section.headings]))
        place = document.text.index(section.text, place)
        statements = (each for each in split_statements(section.text) if words(each.text))
        lines = [line for each in statements for line in _lines(each, place)]
        place += len(section.text)
        for start, end in pairwise(_cuts(lines, document.text, shortest)):
            first = max(0, start - 1)
            while first and _size(lines[first - 1 : start]) <= _CONTEXT:
                first -= 1
            own = lines[start:end]
            if not isinstance(document, Revision) or document.starts & {e.start for e in own}:
                yield Excerpt(document, headings, lines[first:start], own)


def _cuts(lines: Sequence[Line], text: str, shortest: int) -> list[int]:
    """Cut between blocks where possible, so that an option stays with its own default."""
    ends = [n for n in range(1, len(lines)) if BLOCK_BREAK.match(text, lines[n - 1].end)]
    cuts = [0]
    for block_start, block_end in pairwise([0, *ends, len(lines)]):
        for place in range(block_start + 1, block_end):
            rest = lines[place : min(block_end, place + shortest)]
            if min(_size(lines[cuts[-1] : place]), 2 * _size(rest)) >= shortest:
                cuts.append(place)
        is_row = bool(lines) and text.startswith("|", lines[block_start].start)
        if is_row or 2 * _size(lines[cuts[-1] : block_end]) >= shortest:
            cuts.append(block_end)
    return cuts if cuts[-1] == len(lines) else [*cuts, len(lines)]


def _lines(statement: Statement, offset: int) -> Iterator[Line]:
    """A statement that is too long is cut. Its source is cut with it, unless it has markup."""

    def pieces(text: str) -> list[str]:
        return split_document(Document(text), lambda each: len(each.encode()) <= _LONGEST)

    start, source = offset + statement.start, statement.source
    if statement.text != " ".join(source.split()):
        yield from (Line(each, start, start + len(source)) for each in pieces(statement.text))
        return
    end = 0
    for piece in pieces(source):
        end = source.index(piece, end) + len(piece)
        yield Line(" ".join(piece.split()), start + end - len(piece), start + end)


def _size(lines: Sequence[Line]) -> int:
    return len(joined(lines).encode())
