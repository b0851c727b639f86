"""Put a page's lines in reading order. White strips part its columns, and those of its tables."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from operator import sub
from statistics import median

from factloom.read.formats.pdf.content import Box
from factloom.read.formats.pdf.lines import NUMBER, Line, as_table

BULLET = re.compile(r"[•◦▪●■⚫⬝‣–*\uf0b7\ufffd-]\s+")
MARK = re.compile(rf"{BULLET.pattern}|(?:\d{{1,3}}[.)]|\(\w{{1,3}}\)|[a-z]\)|\[[^][]{{1,9}}])\s+")
_SECTION = re.compile(r"\d\d?(?:\.\d+)*\.?")
LETTER_WIDTH = 0.6  # Of the type's size, at a fixed pitch.
_PROSE_WIDTH = 11  # Times the type's size.

Row = list[Line]
"""The lines on one baseline, from the left."""


def in_rows(lines: Sequence[Line]) -> list[Row]:
    rows: list[Row] = []
    for line in sorted(lines, key=lambda each: each.baseline):
        if not rows or line.baseline - rows[-1][0].baseline > 0.4 * line.size:
            rows.append([])
        rows[-1].append(line)
    return [sorted(row, key=lambda each: each.left) for row in rows]


def columns_of(lines: Sequence[Line]) -> Iterator[list[Row]]:
    """`lines` are in the order of the file, which is often but not always that of reading."""
    edges = Counter(round(line.left) for line in lines)
    for edge in sorted(each for each in edges if edges[each] > 1 and each > min(edges) + 60):
        for band in _bands(lines, edge - 2):
            right = [line for line in band if line.left >= edge - 2]
            if right and _are_columns(band, right):
                top = min(line.baseline for line in band)
                above = [line for line in lines if line.baseline < top]
                below = [line for line in lines if line.baseline >= top and line not in band]
                for part in (above, [line for line in band if line not in right], right, below):
                    yield from columns_of(part) if part else ()
                return
    yield in_rows(list(_whole_cells(lines)))


def _bands(lines: Sequence[Line], edge: float) -> Iterator[Row]:
    """The stretches of the page in which no line crosses `edge`."""
    crossing = {line for line in lines if line.left < edge < line.right - line.size / 2}
    for is_clear, rows in groupby(in_rows(lines), crossing.isdisjoint):
        own, bottom = {line for row in rows for line in row if is_clear}, 0.0
        band: Row = []
        for line in filter(own.__contains__, lines):
            is_back = band and line.left < edge < band[-1].left
            if is_back and line.baseline > bottom + 2 * band[-1].size:
                yield band  # What follows the columns may begin with a short line.
                band = []
            band.append(line)
            bottom = max(bottom, line.baseline)
        yield band


def _whole_cells(lines: Sequence[Line]) -> Iterator[Line]:
    """Most programs store a cell's lines in turn, and then the cell to its right."""
    stacks: list[list[Line]] = []
    for last, line in pairwise([*lines[:1], *lines]):
        is_under = 0.8 < (line.baseline - last.baseline) / line.size < 1.55
        shifts = (line.left - last.left, line.left + line.right - last.left - last.right)
        is_under &= min(map(abs, shifts)) < 2 and not last.text.endswith(":")
        if not is_under or line.rows or last.rows or (line.face == "bold") != (last.face == "bold"):
            stacks.append([])
        stacks[-1].append(line)
    rows: list[list[list[Line]]] = []
    for stack in stacks:
        before = [line for cell in rows[-1] for line in cell] if rows else []
        reach = 0.9 * stack[0].size
        is_level = any(abs(a.baseline - b.baseline) < reach for a in before for b in stack)
        if not is_level or max(e.right for e in before) > min(e.left for e in stack):
            rows.append([])
        rows[-1].append(stack)
    for row in rows:
        own = [line for cell in row for line in cell]
        has_column = any(sum(bool(NUMBER.fullmatch(e.text)) for e in cell) > 1 for cell in row)
        if len(row) == 1 or has_column or all(line.face == "code" for line in own):
            yield from own
            continue
        top, bottom = (end(line.baseline for line in own) for end in (min, max))
        for cell in row:
            left, right = min(line.left for line in cell), max(line.right for line in cell)
            text = "\n".join(line.text for line in cell)
            yield replace(
                cell[0], text=text, left=left, right=right, baseline=top, depth=bottom - top
            )


def _are_columns(band: Row, right: Row) -> bool:
    """A table is stored a row at a time, and its cells are short or begin their own sentences."""
    top, bottom = (end(line.baseline for line in right) for end in (min, max))
    beside = [line for line in band if top - line.size < line.baseline < bottom + 2 * line.size]
    sides, left = [line in right for line in beside], [e for e in beside if e not in right]
    if len(in_rows(left)) < 2 or min(line.baseline for line in left) > bottom:
        return False
    both = left, right
    is_wide = all(
        3 * sum(e.right - e.left > _PROSE_WIDTH * e.size for e in s) > len(s) for s in both
    )
    runs_on = all(
        2 * sum(not re.match(r"[A-Z\W\d]|[ -~]\S*$", e.text) for e in s) >= len(s) for s in both
    )
    if sum(a != b for a, b in pairwise(sides)) <= max(1, min(map(len, both)) / 5):
        counts = [len(in_rows(each)) for each in (*both, left + right)]
        is_paired = counts[2] - max(counts[:2]) <= 0.2 * min(counts[:2])
        return is_wide or runs_on or not is_paired or all(BULLET.match(e.text) for e in right[:2])
    steps = [(b.baseline - a.baseline) / a.size for a, b in pairwise(left)]
    return is_wide and runs_on and median(steps) < 2.1 and len(left) > 2


def with_tables(rows: Sequence[Row], rules: Sequence[Box]) -> Iterator[Line]:
    """Make a table of rows whose gaps line up, and one line of each of the others."""
    rows, start = [_with_mark(row) for row in rows], 0
    while start < len(rows):
        own = _table_rows(rows[start:])
        if own:
            yield _table(own, rules)
        elif any(line.rows for line in rows[start]):
            yield from rows[start]
        else:
            yield _joined(rows[start])
        start += len(own) or 1


def _with_mark(row: Row) -> Row:
    """A list's mark is no column."""
    if len(row) == 2 and row[0].text.isdecimal() and row[1].left - row[0].right < 2 * row[0].size:
        is_step = len(row[0].text) < 3 and row[1].face is None and not NUMBER.fullmatch(row[1].text)
        row = [replace(row[0], text=row[0].text + "." * is_step), row[1]]
    is_heading = len(row) == 2 and row[1].face == "bold" and _SECTION.fullmatch(row[0].text)
    is_item = len(row) == 2 and MARK.fullmatch(f"{row[0].text} ") and not row[1].rows
    is_equation = re.search(r"[=≤≥].*\([\d.]+\)$", " ".join(line.text for line in row))
    return [_joined(row)] if is_item or is_heading or is_equation else row


def _joined(row: Row) -> Line:
    text, longest = row[0].text, max(row, key=lambda line: len(line.text))
    for last, line in pairwise(row):
        gap = (line.left - last.right) / (LETTER_WIDTH * line.size)
        text += " " * (max(1, round(gap)) if longest.face == "code" else 1) + line.text
    return replace(longest, text=text, left=row[0].left, right=row[-1].right)


def _step(last: Row, row: Row) -> float:
    return (row[0].baseline - max(line.baseline + line.depth for line in last)) / row[0].size


def _spans(rows: Sequence[Row]) -> list[tuple[float, float]]:
    """From where to where the text of each column reaches."""
    spans: list[tuple[float, float]] = []
    for left, right in sorted((line.left, line.right) for row in rows for line in row):
        if spans and left < spans[-1][1] + 2:
            left, right = spans[-1][0], max(right, spans.pop()[1])
        spans.append((left, right))
    return spans


def _table_rows(rows: Sequence[Row]) -> Sequence[Row]:
    """The rows at the start that make a table. The first may name several columns at once."""
    if len(rows[0]) < 2 or all(line.face == "code" for line in rows[0]):
        return []
    end = 0
    for count, (last, row) in enumerate(pairwise(rows), start=2):
        step = _step(last, row)
        body, whole = (len(_spans(rows[1:stop])) for stop in (count - 1, count))
        is_apart = step > 3.5 or row[0].size > 1.15 * max(line.size for line in rows[0])
        is_table = any(line.rows for line in (*last, *row))
        if is_apart or is_table or whole < body or len(_spans(rows[:count])) < 2:
            break
        # A line alone ends the table only as the rest of a cell.
        is_rest = end == count - 1 > 1 and step < 1.45 and row[0].left > rows[0][0].right
        end = count if len(row) > 1 or is_rest else end
    begun = [len(row) for row in rows[:end] if row[0].left < rows[0][0].right]
    # The gaps of justified prose may meet by chance, but what follows them is not aligned.
    later = [line for row in rows[:end] for line in row[1:]]
    edges = [(line.left, line.right, (line.left + line.right) / 2) for line in later[:60]]
    aligned = sum(sum(min(map(abs, map(sub, a, b))) < 1.5 for b in edges) > 1 for a in edges)
    is_sure = 2 * aligned > len(edges) or all(line.face == "bold" for line in rows[0])
    return rows[:end] if is_sure and begun.count(1) <= 0.6 * len(begun) else []


def _table(rows: Sequence[Row], rules: Sequence[Box]) -> Line:
    spans = max(_spans(rows), _spans(rows[1:]), key=len)
    left, right = spans[0][1], spans[-1][0]
    heights = [box[1] for box in rules if box[0] < right and box[2] > left - 2 > box[0]]
    pairs = list(pairwise(row[0].baseline for row in rows))
    steps = [_step(*pair) for pair in pairwise(rows)]
    ruled = [any(a < height < b for height in heights) for a, b in pairs]
    leading = 1.1 * min([1.45, *(step for step in steps if step > 0.9)])
    is_roomy = sum(step > leading for step in steps) > 1 or sum(ruled) > 2
    table = [_cells(rows[0], spans)]
    for row, step, is_ruled in zip(rows[1:], steps, ruled, strict=True):
        cells, above = _cells(row, spans), table[-1]
        both = [(a[-1].text, b[0].text) for a, b in zip(above, cells, strict=True) if a and b]
        is_new = any(NUMBER.fullmatch(a) and NUMBER.fullmatch(b) for a, b in both)
        is_new |= len(both) > 1 and all(b[0].isupper() or b[0].isdigit() for _, b in both)
        is_rest = not (cells[0] and above[0]) or (is_roomy and not all(cells))
        if not is_ruled and (step < 0.9 or (step < leading and is_rest and not is_new)):
            table[-1] = [a + b for a, b in zip(above, cells, strict=True)]
        else:
            table.append(cells)
    return as_table(table, is_ruled=ruled[0] and 3 * sum(ruled[1:]) < len(table))


def _cells(row: Row, spans: Sequence[tuple[float, float]]) -> list[list[Line]]:
    """A line stands in each column that it reaches into, or else in the nearest."""
    cells: list[list[Line]] = [[] for _ in spans]
    for line in row:
        gaps = [max(left - line.right, line.left - right, 0) for left, right in spans]
        for cell, gap in zip(cells, gaps, strict=True):
            cell += [line] * (gap == min(gaps))
    return cells
