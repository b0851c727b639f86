"""Read a PDF's pages as lines and tables, in the order in which they were set."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

_MARGIN = 0.11  # Of the page's height.
_CELL_GAP = 0.9  # Of the type's size. Justified text stays below it, and a table's columns do not.
_PAGES_FOR_RUNNING = 3

Word = dict[str, Any]


@dataclass(frozen=True)
class Line:
    page: int
    cells: list[str]
    """Its text, parted at wide gaps."""
    top: float
    bottom: float
    size: float
    bold: bool
    in_margin: bool

    @property
    def text(self) -> str:
        return " ".join(self.cells)


@dataclass(frozen=True)
class Table:
    page: int
    rows: list[list[str]]


def read_page(page: Any) -> Iterator[Line | Table]:
    tables = [
        each for each in page.find_tables() if len(each.rows) > 1 or each.bbox[1] < page.height / 5
    ]
    tables = [each for each in tables if len(each.columns) > 1]
    words = page.extract_words(use_text_flow=True, return_chars=True, x_tolerance_ratio=0.15)
    line: list[Word] = []
    met = []
    for word in words:
        table = next((each for each in tables if any(_holds(c, word) for c in each.cells)), None)
        if line and (table or not _goes_on(line[-1], word)):
            yield _line(page, line)
            line = []
        if table is None:
            line.append(word)
        elif table not in met:
            met.append(table)
            yield Table(page.page_number, _rows(table))
    if line:
        yield _line(page, line)


def running_lines(lines: Sequence[Line], pages: int, body_size: float) -> list[Line]:
    """Headers and footers: in the margin of several pages, and alike but for the page's number."""

    def forms(line: Line) -> Iterator[Hashable]:
        yield line.text
        if line.size <= body_size:  # "Chapter 2" may well open page 2.
            for number in re.finditer(r"\b\d{1,5}\b", line.text):
                around = line.text[: number.start()], line.text[number.end() :]
                yield around, int(number[0]) - line.page

    in_margin = [line for line in lines if line.in_margin]
    seen = defaultdict(list)
    for line in in_margin:
        for form in forms(line):
            seen[form].append(line)

    def repeats(line: Line, form: Hashable) -> int:
        return len({each.page for each in seen[form] if abs(each.top - line.top) < 2})

    needed = max(2, min(pages - 1, _PAGES_FOR_RUNNING))
    return [line for line in in_margin if any(repeats(line, f) >= needed for f in forms(line))]


def _rows(table: Any) -> list[list[str]]:
    """A cell that is merged with the one above it has that one's text."""
    rows: list[list[str]] = []
    for number, texts in enumerate(table.extract(x_tolerance_ratio=0.15)):
        rows.append([" ".join((text or "").split()) for text in texts])
        top = table.rows[number].bbox[1]
        for place, text in enumerate(texts):
            above = (row.cells[place] for row in table.rows[:number])
            if text is None and any(box and box[3] > top + 1 for box in above):
                rows[-1][place] = rows[-2][place]
    return rows


def _holds(box: Sequence[float], word: Word) -> bool:
    across, down = (word["x0"] + word["x1"]) / 2, (word["top"] + word["bottom"]) / 2
    return bool(box[0] <= across <= box[2] and box[1] <= down <= box[3])


def _goes_on(last: Word, word: Word) -> bool:
    return bool(abs(word["bottom"] - last["bottom"]) < 0.6 * max(last["height"], word["height"]))


def _line(page: Any, words: list[Word]) -> Line:
    letters = [letter for word in words for letter in word["chars"]]
    ((size, _),) = Counter(round(letter["size"] * 2) / 2 for letter in letters).most_common(1)
    cells = [words[0]["text"]]
    for last, word in pairwise(words):
        if word["x0"] - last["x1"] > _CELL_GAP * size:
            cells.append(word["text"])
        else:
            cells[-1] += f" {word['text']}"
    top, bottom = min(each["top"] for each in words), max(each["bottom"] for each in words)
    in_margin = bottom < _MARGIN * page.height or top > (1 - _MARGIN) * page.height
    bold = all("bold" in letter["fontname"].lower() for letter in letters)
    return Line(page.page_number, cells, top, bottom, size, bold, in_margin)
