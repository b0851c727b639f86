"""Cut documents into passages: a few statements of one section, under its headings."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from factloom.answer.answer import Source
from factloom.read.corpus import Document
from factloom.read.excerpts import Line, find_excerpts, joined

# Bytes, since a script with fewer characters to a thought has more bytes to a character.
_BYTES = 1100


@dataclass(frozen=True, slots=True, eq=False)
class Passage:
    document: Document
    headings: tuple[str, ...]
    """Its document's title comes first."""
    lines: Sequence[Line]

    @property
    def heading(self) -> str:
        return " > ".join(self.headings) + "\n" if self.headings else ""

    @property
    def text(self) -> str:
        """As it is searched and read."""
        return self.heading + joined(self.lines)

    def spans(self) -> Iterator[tuple[int, int]]:
        """Where each statement stands in `text`."""
        start = len(self.heading)
        for line in self.lines:
            yield start, start + len(line.text)
            start += len(line.text) + 1

    def source(self, start: int, end: int) -> Source:
        """The document's own words for the statements that hold `text[start:end]`."""
        pairs = zip(self.lines, self.spans(), strict=True)
        held = [line for line, (a, b) in pairs if a < end and start < b] or self.lines[:1]
        text, first = self.document.text, held[0].start
        if start < len(self.heading):
            above = text.rfind(self.headings[-1], max(first - _BYTES, 0), first)
            first = first if above < 0 else above
        place = self.document.place_at(held[0].start)
        return Source(self.document.id, text[first : held[-1].end], first, place)


def passages_of(document: Document) -> Iterator[Passage]:
    """A section's passages are of about one size, which leaves no scrap at its end."""
    for headings, lines in _sections_of(document):
        sizes = [len(each.text.encode()) for each in lines]
        even = sum(sizes) / math.ceil(sum(sizes) / _BYTES)
        passages: dict[Line | float, list[Line]] = defaultdict(list)
        for line, size, end in zip(lines, sizes, accumulate(sizes), strict=True):
            # Among its like, a row of a table is taken for its neighbour.
            is_row = document.text.startswith("|", line.start)
            passages[line if is_row else (end - size / 2) // even].append(line)
        for own in passages.values():
            yield Passage(document, tuple(dict.fromkeys(headings)), own)


def _sections_of(document: Document) -> Iterator[tuple[tuple[str, ...], list[Line]]]:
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
