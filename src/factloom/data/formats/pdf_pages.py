"""Read a PDF's pages as lines and tables, in the order in which they were set."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any

from pdfplumber import table as ruled

from factloom.data.formats.equations import grouped
from factloom.data.formats.pdf_marks import Box, Run, Sheet
from factloom.data.formats.visible import NO_POWER
from factloom.data.omissions import HIDDEN, STRUCK, Omissions

_MARGIN = 0.11  # Of the page's height.
_CELL_GAP = 0.9  # Of the type's size. Justified text stays below it, and a table's columns do not.
_RAISED = 0.2  # Of the type's size, like the next.
_STRIKE_HEIGHTS = 0.15, 0.5
_PAGES_FOR_RUNNING = 3
_SENTENCE_END = re.compile(r"[a-z)]{2}[.?!]$")
_NEAR = 3  # Points.
_MOST_CROSSINGS = 3000  # More make a drawing, and finding cells among them is quadratic.


@dataclass(frozen=True)
class Line:
    page: int
    cells: list[str]
    """Its text, parted at wide gaps."""
    left: float
    right: float
    baseline: float
    size: float
    bold: bool
    fixed_pitch: bool
    in_margin: bool

    @property
    def text(self) -> str:
        return " ".join(self.cells)


@dataclass(frozen=True)
class Table:
    page: int
    rows: list[list[str]]
    has_header: bool = True


def read_page(sheet: Sheet, page: int, left_out: Omissions) -> Iterator[Line | Table]:
    rules = list(sheet.rules())
    grids = [
        grid
        for grid in map(_Grid, _ruled_cells(rules))
        if grid.width > 1 and (grid.height > 1 or grid.top < sheet.height / 5)
    ]
    runs = _seen(sheet, rules, left_out)
    holders = [next((grid for grid in grids if grid.take(run)), None) for run in runs]
    met = []
    for grid, group in groupby(zip(holders, runs, strict=True), lambda pair: pair[0]):
        if grid is None:
            yield from (_line(sheet, page, each) for each in _in_lines(run for _, run in group))
        elif grid not in met:
            met.append(grid)
            yield Table(page, grid.rows())


def running_lines(lines: Sequence[Line], pages: int, body_size: float) -> list[Line]:
    """Headers and footers: in the margin of several pages, and alike but for the page's number."""

    def forms(line: Line) -> Iterator[Hashable]:
        yield line.text
        if line.size <= body_size * 1.1:  # "Chapter 2" may well open page 2.
            for number in re.finditer(r"\b\d{1,5}\b", line.text):
                around = line.text[: number.start()], line.text[number.end() :]
                yield around, int(number[0]) - line.page
            # A short chapter's name stands on few pages, but beside the page's number.
            for cell in (line.cells[0], line.cells[-1]):
                if cell.isdecimal() and len(cell) < 6:
                    yield int(cell) - line.page

    in_margin = [line for line in lines if line.in_margin]
    seen = defaultdict(set)
    for line in in_margin:
        for form in forms(line):
            for near in (-1, 0, 1):
                seen[form, round(line.baseline) + near].add(line.page)
    needed = max(2, min(pages - 1, _PAGES_FOR_RUNNING))
    return [
        line
        for line in in_margin
        if any(len(seen[form, round(line.baseline)]) >= needed for form in forms(line))
    ]


def _seen(sheet: Sheet, rules: Sequence[Box], left_out: Omissions) -> list[Run]:
    across = sorted((box for box in rules if box[2] - box[0] > 1), key=lambda box: box[1])
    heights, strikes = [box[1] for box in across], list(sheet.strikes())
    is_scan = sheet.pictures() > 0  # OCR lays invisible text over its picture.

    def reason_to_omit(run: Run) -> str | None:
        if run.invisible and not is_scan:
            return HIDDEN
        low, high = (run.baseline - share * run.size for share in _STRIKE_HEIGHTS)
        through = across[bisect_left(heights, high) : bisect_right(heights, low)]
        through += (box for box in strikes if box[1] < high and low < box[3])
        covered = (min(run.right, box[2]) - max(run.left, box[0]) for box in through)
        return STRUCK if any(each > 0.6 * (run.right - run.left) for each in covered) else None

    def is_underscored(last: Run, run: Run) -> bool:
        """TeX draws an underscore as a rule."""
        level = across[
            bisect_left(heights, run.baseline - 1) : bisect_right(heights, run.baseline + 2)
        ]
        fills = (last.right - 1 < box[0] and box[2] < run.left + 1 for box in level)
        return 0 < run.left - last.right < run.size and any(fills)

    seen: list[Run] = []
    for reason, runs in groupby(sheet.runs(), reason_to_omit):
        if reason:
            left_out.add(reason, " ".join(run.text for run in runs))
        else:
            seen += runs
    for last, run in pairwise(seen if across else ()):
        if is_underscored(last, run):
            run.text, run.spaced = f"_{run.text}", False
    return seen


def _ruled_cells(rules: Sequence[Box]) -> list[list[Any]]:
    """The cells of each table."""
    edges = [
        {"x0": x0, "top": top, "x1": x1, "bottom": bottom, "doctop": top, "object_type": "line"}
        | {"width": x1 - x0, "height": bottom - top}
        | {"orientation": "h" if x1 - x0 > bottom - top else "v"}
        for x0, top, x1, bottom in rules
        if max(x1 - x0, bottom - top) >= 1
    ]
    merged = ruled.merge_edges(edges, _NEAR, _NEAR, _NEAR, _NEAR)
    merged = [each for each in merged if max(each["width"], each["height"]) >= _NEAR]
    if len(merged) > _MOST_CROSSINGS:
        return []
    crossings = ruled.edges_to_intersections(merged, _NEAR, _NEAR)
    if len(crossings) > _MOST_CROSSINGS:
        return []
    return ruled.cells_to_tables(ruled.intersections_to_cells(crossings))


class _Grid:
    """A ruled table. A merged cell stands in each of the places that it covers."""

    def __init__(self, cells: Sequence[Box]) -> None:
        self._xs = sorted({edge for cell in cells for edge in cell[::2]})
        self._ys = sorted({edge for cell in cells for edge in cell[1::2]})
        self.width, self.height, self.top = len(self._xs) - 1, len(self._ys) - 1, self._ys[0]
        self._places: dict[tuple[int, int], list[Run]] = {}
        for left, top, right, bottom in cells:
            runs: list[Run] = []
            for row in range(self._ys.index(top), self._ys.index(bottom)):
                for column in range(self._xs.index(left), self._xs.index(right)):
                    self._places[row, column] = runs

    def take(self, run: Run) -> bool:
        row = bisect_left(self._ys, run.baseline - run.size / 3) - 1
        column = bisect_left(self._xs, (run.left + run.right) / 2) - 1
        if (runs := self._places.get((row, column))) is not None:
            runs.append(run)
        return runs is not None

    def rows(self) -> list[list[str]]:
        def text(row: int, column: int) -> str:
            lines = _in_lines(self._places.get((row, column), ()))
            return " ".join(cell for line in lines for cell in _cells(line))

        return [[text(row, column) for column in range(self.width)] for row in range(self.height)]


def _in_lines(runs: Iterable[Run]) -> Iterator[list[Run]]:
    line: list[Run] = []
    for run in runs:
        if line and abs(run.baseline - line[-1].baseline) > 0.6 * max(run.size, line[-1].size):
            yield line
            line = []
        line.append(run)
    if line:
        yield line


def _cells(runs: Sequence[Run]) -> list[str]:
    cells = [runs[0].text]
    for last, run in pairwise(runs):
        gap, rise = run.left - last.right, last.baseline - run.baseline
        is_script = run.size < last.size * 0.95 and gap < _RAISED * last.size
        # Typesetters leave more room after a sentence.
        room = _CELL_GAP * (2 if _SENTENCE_END.search(last.text) else 1)
        if gap > room * max(last.size, run.size):
            cells.append(run.text)
        elif is_script and rise > _RAISED * last.size and not NO_POWER.fullmatch(run.text):
            cells[-1] += f"^{grouped(run.text)}"
        elif is_script and rise < 0 and (last.text[-1].isdigit() or not run.text.isdigit()):
            cells[-1] += f"_{grouped(run.text)}"
        else:
            cells[-1] += " " * (run.spaced and not is_script) + run.text
    return cells


def _line(sheet: Sheet, page: int, runs: list[Run]) -> Line:
    weights: Counter[tuple[float, float]] = Counter()
    for run in runs:
        weights[round(run.size * 2) / 2, run.baseline] += len(run.text)
    (((size, baseline), _),) = weights.most_common(1)
    cells = _cells(runs)
    # A wide margin puts the page's number further in.
    margin = sheet.height * _MARGIN * (2 if "".join(cells).isdecimal() else 1)
    in_margin = baseline < margin or baseline - size > sheet.height - margin
    bold, fixed = all(run.bold for run in runs), all(run.fixed_pitch for run in runs)
    return Line(page, cells, runs[0].left, runs[-1].right, baseline, size, bold, fixed, in_margin)
