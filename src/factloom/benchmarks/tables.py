"""Means with their intervals, and tables of them."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from factloom.evaluation.intervals import bootstrap_intervals
from factloom.reports.tables import ABSENT
from factloom.run.records import Measure, StoredTable

Cell = Measure | float | str | None
Rows = Mapping[str, Mapping[str, Cell]]
Column = tuple[str, str] | tuple[str, str, str]
"""A heading, the key of its cell in each row, and perhaps the format of its numbers."""


def mean(
    values: Sequence[float],
    clusters: Sequence[Hashable] | None = None,
    seeds: Sequence[int] | None = None,
    counts: Sequence[float] | None = None,
) -> Measure:
    """The interval resamples the seeds, and the values or else their `clusters`.

    With `counts`, each value is a sum over that many things, and the mean is over the things.
    """
    if not values:
        return Measure(value=None, n=0)
    sums, sizes = np.array([values, counts or [1] * len(values)], np.float64)
    (interval,) = bootstrap_intervals(sums[:, None], clusters or range(len(values)), seeds, sizes)
    return Measure(value=sums.sum() / sizes.sum(), interval=interval, n=int(sizes.sum()))


def table(heading: str, rows: Rows, columns: Sequence[Column], caption: str) -> StoredTable:
    """A column with nothing to show is left out. With no column left, there are no rows."""
    cells = {
        label: [shown(row.get(key), *spec) for row in rows.values()]
        for label, key, *spec in columns
    }
    filled = {label: each for label, each in cells.items() if set(each) != {ABSENT}}
    lines = zip(rows, *filled.values(), strict=True) if filled else ()
    return StoredTable(header=[heading, *filled], rows=list(map(list, lines)), caption=caption)


def shown(cell: Cell, spec: str = ".1f") -> str:
    if not isinstance(cell, Measure):
        return ABSENT if cell is None else cell if isinstance(cell, str) else format(cell, spec)
    if cell.interval is None:
        return shown(cell.value, spec)
    low, high = cell.interval
    return f"{cell.value:{spec}} [{low:{spec}}, {high:{spec}}]"
