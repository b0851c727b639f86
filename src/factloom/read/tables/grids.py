"""Find the header in a grid of cells, and name each later row's cells by it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, pairwise
from pathlib import Path

from factloom.read.reader import Reader
from factloom.read.tables.headers import (
    column_names,
    continues_header,
    gives_units,
    has_digit,
    merged_across,
)
from factloom.read.tables.rows import Row, column_key, is_empty

HEADER_WITHIN = 30
"""How many filled rows from the top are searched."""

Line = tuple[int, Sequence[str]]


class Bold(str):
    """The text of a cell that is set in bold."""


@dataclass(frozen=True)
class Schema:
    """The columns that mark a header: one of those `needed`, and the more of the rest the surer."""

    needed: Sequence[str]
    others: Sequence[str]
    answers: Sequence[str] = ()
    """Those of the others without which a row is of no use."""
    takes_caption: bool = False
    """Whether what stands above the header is read too."""

    def score(self, cells: Sequence[str]) -> int:
        needed = count_named(cells, self.needed)
        return needed and needed + count_named(cells, self.others)


def count_named(cells: Iterable[str], names: Iterable[str]) -> int:
    return len(
        {column_key(cell) for cell in cells if len(cell) < 200} & set(map(column_key, names))
    )


def find_header(top: Sequence[Line], schema: Schema) -> int:
    """The place of the row with most of our columns or, if none has any, of the first full one."""

    def likeness(place: int) -> tuple[int, int]:
        cells = top[place][1]
        score = schema.score(cells)
        return score, min(2, len({cell.strip() for cell in cells} - {""}))

    return max(range(len(top)), key=likeness)


def _whole_header(top: Sequence[Line], schema: Schema) -> tuple[int, int, list[str]]:
    """Where the header starts and ends, and its names. It may take several rows."""
    rows = [[cell.strip() for cell in cells] for _, cells in top]
    place = find_header(top, schema)

    def heads(upper: int) -> bool:
        return continues_header(merged_across(rows[upper], rows[upper + 1]), rows[upper + 1])

    def is_title(upper: int) -> bool:
        """As a name in one corner and a date in the other, above twice as many words."""
        above, below = ([cell for cell in rows[n] if cell] for n in (upper, upper + 1))
        is_sparse = 2 * len(above) <= len(below) and not any(map(has_digit, below))
        is_padded = len(rows[upper]) >= len(rows[upper + 1])  # Else a comma lacks its quotes.
        return is_sparse and is_padded and not (schema.score(above) or heads(upper))

    while place < len(rows) - 2 and is_title(place):
        place += 1
    start, end = place, place + 1
    while start and not rows[start - 1][0] and heads(start - 1):
        start -= 1
    while end < len(rows) - 1 and heads(end - 1):
        end += 1
    has_units = end < len(rows) - 1 and gives_units(*rows[end - 1 : end + 2])
    end += has_units
    names = column_names(
        [*map(merged_across, rows[start:end], rows[start + 1 : end]), rows[end - 1]]
    )
    if schema.score(names) < schema.score(rows[place]):
        return place, place + 1, rows[place]
    return start, end, names


def grid_rows(
    path: Path, lines: Iterable[Line], schema: Schema, reader: Reader, sheet: str = ""
) -> Iterator[Row]:
    filled = [line for line in lines if not is_empty(line[1])]
    for table, (left, right) in enumerate(pairwise([0, *_tables_beside(filled, schema), None]), 1):
        own = [(n, cells[left:right]) for n, cells in filled if not is_empty(cells[left:right])]
        for start, end in pairwise([0, *_tables_below(own, schema), len(own)]):
            yield from _table_rows(path, own[start:end], schema, reader, sheet, table)


def _tables_beside(lines: Sequence[Line], schema: Schema) -> Iterator[int]:
    """One begins after an empty column, with names of its own. Numbers go with those before."""
    width = max((len(cells) for _, cells in lines), default=0)

    def column(n: int) -> Iterator[str]:
        return filter(None, (cells[n].strip() for _, cells in lines if n < len(cells)))

    def is_table(run: list[int]) -> bool:
        tops = (cells[run[0] : run[-1] + 1] for _, cells in lines[:HEADER_WITHIN])
        return len(run) > 1 and (any(map(schema.score, tops)) or not schema.needed)

    runs = groupby(range(width), lambda n: any(column(n)))
    for left, right in pairwise(list(run) for is_filled, run in runs if is_filled):
        first, *below = column(right[0])
        has_names = first == next(column(left[0])) or not any(each[0].isdigit() for each in below)
        if below and has_names and is_table(left) and is_table(right):
            yield right[0]


def _tables_below(lines: Sequence[Line], schema: Schema) -> Iterator[int]:
    """One begins after an empty row, with a header that is bold, or is words above numbers."""
    counts = [sum(map(bool, set(map(str.strip, cells)))) for _, cells in lines]
    first = find_header(lines[:HEADER_WITHIN], schema) if lines else 0
    for place in range(first + 2, len(lines) - 1):
        top = place + (counts[place] == 1 and place + 2 < len(lines))  # Under its title.
        if counts[top] > 1 and lines[place][0] > lines[place - 1][0] + 1:
            names, below = lines[top][1], lines[top + 1][1]
            pairs = zip(names, below, strict=False)
            numbered = [cell for name, cell in pairs if name.strip() and cell[:1].isdigit()]
            is_header = _is_bold(names) and not _is_bold(below)
            is_header |= bool(numbered) and not any(map(has_digit, names))
            if is_header and (schema.score(names) or not schema.needed):
                yield place


def _is_bold(cells: Sequence[str]) -> bool:
    return all(isinstance(cell, Bold) for cell in cells if cell)


def _table_rows(
    path: Path, lines: Sequence[Line], schema: Schema, reader: Reader, sheet: str, table: int
) -> Iterator[Row]:
    if not (top := lines[:HEADER_WITHIN]):
        return
    place, end, header = _whole_header(top, schema)
    if table > 1 or end - place > 1 or place != find_header(top, schema):
        reader.interpreted.add(path)
    # A merged title stands in each of its cells. "sep=;" is a note to Excel.
    titles = (cell for _, cells in top[:place] for cell in dict.fromkeys(cells))
    above = " ".join(" ".join(titles).split()).removeprefix("sep=").lstrip(",;| ")
    if above and not schema.takes_caption:
        where = f'{path}, sheet "{sheet}"' if sheet else path
        reader.skipped[f"what stands above the header of {where}"] = f'"{above[:200]}"'
    repeats = [[cell.strip() for cell in cells] for _, cells in top[place:end]]
    unit = "row" if sheet else "line"
    names: list[str] = []
    for name in header:
        while name in names:  # Both are kept, so that asking for either is refused.
            name += " "
        names.append(name)
    for number, cells in lines[end:]:
        named = dict(zip(names, chain(cells, [""] * len(names)), strict=False))
        row = Row(path, number, named, unit, sheet, flat=True, caption=above, table=table)
        if not is_empty(cells[len(names) :]):
            raise row.error("there are more cells than columns. Put such a text in double quotes.")
        if [cell.strip() for cell in cells] not in repeats:  # Joined files repeat it.
            yield row
