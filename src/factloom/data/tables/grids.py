"""Find the header in a grid of cells, and name each later row's cells by it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from factloom.data.reader import Reader
from factloom.data.tables.rows import Row, column_key, is_empty

HEADER_WITHIN = 30
"""How many filled rows from the top are searched."""

Line = tuple[int, Sequence[str]]


@dataclass(frozen=True)
class Wanted:
    """The columns that mark a header: one of those `needed`, and the more of the rest the surer."""

    needed: Sequence[str]
    others: Sequence[str]

    def score(self, cells: Sequence[str]) -> int:
        keys = {column_key(cell) for cell in cells if len(cell) < 200}
        needed, others = (
            len(keys.intersection(map(column_key, names))) for names in (self.needed, self.others)
        )
        return needed and needed + others


def find_header(top: Sequence[Line], wanted: Wanted) -> int:
    """The place of the row with most of our columns or, if none has any, of the first full one."""

    def likeness(place: int) -> tuple[int, int]:
        cells = top[place][1]
        score = wanted.score(cells)
        return score, min(2, sum(bool(cell.strip()) for cell in cells))

    return max(range(len(top)), key=likeness)


def grid_rows(
    path: Path, lines: Iterable[Line], wanted: Wanted, reader: Reader, sheet: str = ""
) -> Iterator[Row]:
    filled = (line for line in lines if not is_empty(line[1]))
    if not (top := list(islice(filled, HEADER_WITHIN))):
        return
    place = find_header(top, wanted)
    header = [cell.strip() for cell in top[place][1]]
    if place:
        above = " ".join(" ".join(cell for _, cells in top[:place] for cell in cells).split())
        where = f'{path}, sheet "{sheet}"' if sheet else path
        reader.skipped[f"what stands above the header of {where}"] = f'"{above[:200]}"'
    names: list[str] = []
    for name in header:
        while name in names:  # Both are kept, so that asking for either is refused.
            name += " "
        names.append(name)
    for number, cells in chain(top[place + 1 :], filled):
        named = dict(zip(names, chain(cells, [""] * len(names)), strict=False))
        row = Row(path, number, named, "row" if sheet else "line", sheet, flat=True)
        if not is_empty(cells[len(names) :]):
            raise row.error("there are more cells than columns. Put such a text in double quotes.")
        if [cell.strip() for cell in cells] != header:  # Joined files repeat it.
            yield row
