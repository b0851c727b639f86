"""Gather a page's letters into lines, which end at wide gaps, and into ruled tables."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from html import escape
from itertools import groupby, pairwise
from statistics import median_low
from typing import Any

from pdfplumber import table as ruled

from factloom.read.formats.pdf.content import Box, PageContent, Run
from factloom.read.reader import STRUCK, Omissions

NUMBER = re.compile(r"\W*\d[\d\W]*")
FORMULA = "[formula]"
WORD = re.compile(r"[^\W\d]{4}|^(?:the|and|is|of|to|in|as|by|be|are|for|we)\b")
_CELL_GAP = 0.9  # Of the type's size. Justified text stays below it, and a table's columns do not.
_SENTENCE_END = re.compile(r"[\w)”][.?!]$")
_NEAR = 3  # Points.
# More make a drawing, and finding cells among them is quadratic.
_MOST_EDGES, _MOST_CROSSINGS = 500, 3000
_LONGEST_LABEL = 40


@dataclass(slots=True, eq=False)
class Line:
    """Its text is HTML, with a line break wherever the page has one. Or it is a whole table."""

    page: int
    text: str
    left: float
    right: float
    baseline: float
    size: float
    face: str | None = None
    depth: float = 0
    """From its first baseline to its last."""
    rows: list[list[str]] = field(default_factory=list)
    has_header: bool | None = None
    """None leaves it to the cells' words."""


@dataclass(frozen=True)
class UprightPage:
    """What is upright when a page is held one way. The lines are in the order of the file."""

    lines: list[Line]
    rules: list[Box]
    height: float


def read_page(page: Any, number: int, left_out: Omissions) -> Iterator[UprightPage]:
    first = PageContent(page, shown := page.get_rotation())
    letters: Counter[int] = Counter()
    for run in first.runs:
        letters[_turn(run)] += len(run.text)
    slanted = (run.text for run in first.runs if _turn(run) % 90)
    left_out.add_text("watermark", " ".join(slanted))
    left_out.add("picture", count=first.pictures)
    for turn, count in sorted(letters.items()):
        if turn % 90 == 0:
            content = PageContent(page, (shown + turn) % 360) if turn else first
            lines = _lines(content, number, left_out)
            is_slight = count < min(_LONGEST_LABEL, max(letters.values()))
            if turn and is_slight and not any(each.rows for each in lines):
                left_out.add_text("sideways label", " ".join(each.text for each in lines))
            else:
                yield UprightPage(lines, content.rules, content.height)


def _turn(run: Run) -> int:
    """A scan's lines may be a few degrees askew."""
    return run.angle if 5 < run.angle % 90 < 85 else round(run.angle / 90) % 4 * 90


def _lines(content: PageContent, page: int, left_out: Omissions) -> list[Line]:
    grids = [grid for grid in _grids(content.rules) if grid.holds_a_table(content)]
    runs = list(_without_formulas(_seen(content, left_out), page, left_out))
    lines: list[Line] = []
    for grid, own in groupby(runs, lambda run: next((g for g in grids if g.cell_of(run)), None)):
        if grid is None:
            lines += _in_lines((run for run in own if not _turn(run)), page)
        elif (table := grid.table(runs, page)) and table not in lines:
            lines.append(table)
    drawings = set(content.drawings)

    def is_label(line: Line) -> bool:
        x, y = line.left + 1, line.baseline
        is_drawn = any(
            a <= x <= c and b <= y <= d < b + 0.7 * content.height for a, b, c, d in drawings
        )
        return is_drawn and len(line.text) < _LONGEST_LABEL

    left_out.add_text("drawing", " ".join(line.text for line in filter(is_label, lines)))
    return [line for line in lines if not is_label(line)]


def _seen(content: PageContent, left_out: Omissions) -> list[Run]:
    across = sorted((box for box in content.rules if box[2] - box[0] > 1), key=lambda box: box[1])
    heights = [box[1] for box in across]

    def rules(top: float, bottom: float) -> list[Box]:
        return across[bisect_left(heights, top) : bisect_right(heights, bottom)]

    def reason_to_omit(run: Run) -> str:
        high, low = run.baseline - 0.5 * run.size, run.baseline - 0.15 * run.size
        through = rules(high, low) + [b for b in content.strikes if b[1] < high and low < b[3]]
        covered = (min(run.right, box[2]) - max(run.left, box[0]) for box in through)
        is_struck = not run.angle and any(each > 0.6 * (run.right - run.left) for each in covered)
        return run.unseen or STRUCK * is_struck

    seen: list[Run] = []
    for reason, runs in groupby(content.runs, reason_to_omit):
        if reason:
            gone = [run for run in runs if not _turn(run)]
            left_out.add_text(reason, "".join(" " * run.spaced + run.text for run in gone))
            if seen and gone and 0 <= gone[0].left - seen[-1].right < gone[0].size:
                seen[-1].right = gone[-1].right  # The gap parts no columns.
        else:
            seen += runs
    down = sorted(box for box in content.rules if box[3] - box[1] > 5)
    for last, run in pairwise(seen if content.rules else ()):
        posts = down[bisect_left(down, (last.right,)) : bisect_left(down, (run.left,))]
        run.is_fenced = any(top < run.baseline < bottom for _, top, _, bottom in posts)
        # TeX draws an underscore and the bar of a fraction as rules.
        on_the_line = rules(run.baseline - 1, run.baseline + 2)
        between = rules(last.baseline, run.baseline - run.size / 2)
        if 0 < run.left - last.right < run.size:
            if any(last.right - 1 < box[0] and box[2] < run.left + 1 for box in on_the_line):
                run.text, run.spaced, run.left = f"_{run.text}", False, last.right
        elif any(
            0 <= run.left - a < run.size and 0 <= c - last.right < 9 for a, _, c, _ in between
        ):
            run.face = "denominator"
    return seen


def _without_formulas(runs: Sequence[Run], page: int, left_out: Omissions) -> Iterator[Run]:
    """Sums, roots and tall fractions climb from the line, and in pieces would be false."""
    stretches: list[list[Run]] = []
    for last, run in pairwise([*runs[:1], *runs]):
        is_word = WORD.search(last.text) or WORD.search(run.text)
        if is_word or not stretches or abs(run.left - last.right) > 1.5 * max(run.size, last.size):
            stretches.append([])
        stretches[-1].append(run)
    for before, own in pairwise([runs[:0], *stretches]):
        size, led = max(run.size for run in own), [*before[-1:], *own]
        steps = ((b.left - a.right, a.baseline - b.baseline) for a, b in pairwise(led))
        climbs = any(-1.5 < gap / size < 0.6 and 0.66 < rise / size < 3 for gap, rise in steps)
        if climbs and not (own[0].angle or WORD.search(own[0].text)):
            left_out.add("stacked formula", f"page {page}")
            left, right = min(run.left for run in own), max(run.right for run in own)
            yield Run(FORMULA, left, right, median_low(run.baseline for run in led), size)
        else:
            yield from own


def _in_lines(runs: Iterable[Run], page: int) -> Iterator[Line]:
    line: list[Run] = []
    for run in runs:
        if line:
            last, base = line[-1], max(line[-8:], key=lambda each: each.size)
            size, gap = max(run.size, base.size), max(run.left - last.right, last.left - run.right)
            is_level = abs(run.baseline - base.baseline) < 0.55 * size
            # Typesetters leave more room after a sentence.
            room = size * _CELL_GAP * (1.5 if _SENTENCE_END.search(last.text) else 1)
            is_apart = gap > room and not base.left < run.left < last.right
            if is_apart or run.is_fenced or not is_level:
                yield _line(line, page)
                line = []
        line.append(run)
    if line:
        yield _line(line, page)


def _line(runs: Sequence[Run], page: int) -> Line:
    sizes = Counter(round(run.size * 2) / 2 for run in runs for _ in run.text)
    size = max(each for each in sizes if 4 * sizes[each] >= max(sizes.values()))
    baseline = max(runs, key=lambda run: (abs(run.size - size) < 0.5, len(run.text))).baseline

    def script(run: Run) -> str:
        rise = (baseline - run.baseline) / size * (run.size < 0.95 * size)
        return "sup" if rise > 0.2 else "sub" if rise < -0.05 else ""

    for last, run in pairwise(runs):  # PDFium misses some spaces, and adds some around a script.
        is_tight = run.left - last.right < 0.13 * size
        run.spaced = not is_tight or (run.spaced and script(last) == script(run))
    html = ""
    for tag, group in groupby(runs, script):
        first, *others = group
        text = escape(first.text + "".join(" " * run.spaced + run.text for run in others), False)
        html += "/" if first.face == "denominator" and tag else " " * first.spaced
        html += f"<{tag}>{text}</{tag}>" if tag else text
    faces = {run.face for run in runs}
    face = faces.pop() if len(faces) == 1 else None
    left, right = min(run.left for run in runs), max(run.right for run in runs)
    return Line(page, html.lstrip(), left, right, baseline, size, face)


def _grids(rules: Sequence[Box]) -> list["_Grid"]:
    edges = _edges(rules)[:_MOST_EDGES]
    sides = []  # Many tables have only their inner rules.
    for down in (each for each in edges if each["orientation"] == "v"):
        x, top, bottom = down["x0"], down["top"], down["bottom"]
        crossing = [
            e for e in edges if e["x0"] + 9 < x < e["x1"] - 9 and top - 1 < e["top"] < bottom + 1
        ]
        if crossing:
            left, right = min(e["x0"] for e in crossing), max(e["x1"] for e in crossing)
            sides += [(each, top, each, bottom) for each in (left, right)]
            sides += [(left, each, right, each) for each in (top, bottom)]
    crossings = ruled.edges_to_intersections(_edges([*rules, *sides])[:_MOST_EDGES], _NEAR, _NEAR)
    cells = ruled.intersections_to_cells(crossings) if len(crossings) < _MOST_CROSSINGS else []
    return list(map(_Grid, ruled.cells_to_tables(cells)))


def _edges(rules: Sequence[Box]) -> list[Any]:
    edges = [
        {"x0": x0, "top": top, "x1": x1, "bottom": bottom, "doctop": top, "object_type": "line"}
        | {"width": x1 - x0, "height": bottom - top}
        | {"orientation": "h" if x1 - x0 > bottom - top else "v"}
        for x0, top, x1, bottom in rules
    ]
    merged = ruled.merge_edges(edges, _NEAR, _NEAR, _NEAR, _NEAR)
    return [each for each in merged if max(each["width"], each["height"]) >= _NEAR]


class _Grid:
    """A ruled table. A merged cell stands in each of the places that it covers."""

    def __init__(self, cells: Sequence[Any]) -> None:
        self._xs = xs = sorted({edge for cell in cells for edge in cell[::2]})
        self._ys = ys = sorted({edge for cell in cells for edge in cell[1::2]})
        self._table: Line | None = None
        self._cells: dict[tuple[int, int], Box] = {
            (row, column): cell
            for cell in cells
            for row in range(ys.index(cell[1]), ys.index(cell[3]))
            for column in range(xs.index(cell[0]), xs.index(cell[2]))
        }

    def cell_of(self, run: Run) -> Box | None:
        row = bisect_left(self._ys, run.baseline - run.size / 3) - 1
        return self._cells.get((row, bisect_left(self._xs, (run.left + run.right) / 2) - 1))

    def holds_a_table(self, content: PageContent) -> bool:
        """Not if it is a frame, or lacks the rules between its rows."""
        if len(self._xs) < 3 or (len(self._ys) < 3 and self._ys[0] > content.height / 5):
            return False
        own = [run for run in content.runs if self.cell_of(run)]
        if all(run.face == "bold" for run in own):  # Only its header is boxed.
            return False
        for row in self._rows([run for run in own if not _turn(run)], 0):
            heights = [len({round(line.baseline) for line in cell}) for cell in row]
            has_numbers = any(sum(bool(NUMBER.fullmatch(e.text)) for e in cell) > 1 for cell in row)
            if heights[0] > (1 if has_numbers else max(3, 0.6 * max(heights))):
                return False
        return True

    def table(self, runs: Sequence[Run], page: int) -> Line | None:
        """One that lies on its side is read when the page is turned."""
        if not self._table:
            own = list(filter(self.cell_of, runs))
            if 2 * sum(not _turn(run) for run in own) <= len(own):
                return None
            self._table = as_table([r for r in self._rows(own, page) if any(r)], is_ruled=True)
        return self._table

    def _rows(self, runs: Sequence[Run], page: int) -> list[list[list[Line]]]:
        held: dict[Box | None, list[Run]] = {}
        for run in runs:
            held.setdefault(self.cell_of(run), []).append(run)
        lines = {cell: list(_in_lines(own, page)) for cell, own in held.items() if cell}
        columns, rows = range(len(self._xs) - 1), range(len(self._ys) - 1)
        return [
            [lines.get(self._cells.get((y, x), (0, 0, 0, 0)), []) for x in columns] for y in rows
        ]


def as_table(rows: Sequence[Sequence[Sequence[Line]]], *, is_ruled: bool) -> Line:
    """Take each cell's lines. Without rules, only its looks or its words show a header."""
    lines = [line for row in rows for cell in row for line in cell]
    left, right = min(line.left for line in lines), max(line.right for line in lines)
    table = Line(lines[0].page, "", left, right, lines[0].baseline, lines[0].size)
    table.rows = [["\n".join(line.text for line in cell) for cell in row] for row in rows]
    top, *bold = ([all(e.face == "bold" for e in cell) for cell in row if cell] for row in rows)
    if all(top) and not all(map(all, bold)):
        table.has_header = True
    elif top[:2] == [True, False]:  # Labels, and their values.
        table.has_header = False
    elif not is_ruled:
        names = [cell for cell in table.rows[0] if cell]
        are_names = all(len(name) < 30 and not re.search(r"^\W*\d|:$|\[.]", name) for name in names)
        is_plain = all(line.face != "code" for cell in rows[0] for line in cell)
        table.has_header = None if are_names and is_plain else False
    return table
