"""Excel workbooks. A number reads as the sheet shows it: 007, 1.50, 12%."""

import re
import warnings
from collections.abc import Iterator
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path
from typing import Any

from factloom.data.files import parsing, require_small_archive
from factloom.data.reader import Reader
from factloom.data.tables.grids import HEADER_WITHIN, Line, Wanted, grid_rows
from factloom.data.tables.rows import Row, as_typed, is_empty

_LITERAL = r'(?:"[^"]*"|\[[^]]*\]|[\\_*].|[^#0?.,"\[\\_*])*'
_NUMBER_FORMAT = re.compile(
    rf"(?P<before>{_LITERAL})(?P<whole>[#,]*[0,]*0)(?:\.(?P<decimals>0+))?(?P<after>{_LITERAL})"
)
_MARKUP = re.compile(r'\[\$([^]-]*)[^]]*\]|\[[^]]*\]|[_*].|["\\]')


def read_workbook(path: Path, wanted: Wanted, reader: Reader) -> Iterator[Row]:
    """Read every visible sheet that has our columns or, if none has, the first."""
    sheets = _sheets(path, reader)
    chosen = [
        name
        for name, lines in sheets.items()
        if any(wanted.score(cells) for _, cells in lines[:HEADER_WITHIN])
    ]
    chosen = chosen or list(sheets)[: 1 if wanted.needed else None]
    for name, lines in sheets.items():
        if name in chosen:
            yield from grid_rows(path, lines, wanted, reader, name)
        else:
            reader.skipped[f'{path}, sheet "{name}"'] = f'it has no column "{wanted.needed[0]}"'


def _sheets(path: Path, reader: Reader) -> dict[str, list[Line]]:
    from openpyxl import load_workbook

    with parsing(path, "an Excel workbook"), warnings.catch_warnings(action="ignore"):
        require_small_archive(path)
        values, formulas = load_workbook(path, data_only=True), load_workbook(path)
    sheets = {}
    for sheet in values.worksheets:
        if sheet.sheet_state != "visible":
            reader.skipped[f'{path}, sheet "{sheet.title}"'] = "hidden"
        elif lines := [*_lines(sheet, formulas[sheet.title])]:
            sheets[sheet.title] = lines
    return sheets


def _lines(sheet: Any, formulas: Any) -> Iterator[Line]:
    # Walking the rows would make every cell of a sheet that was styled to its far corner.
    grid: dict[int, dict[int, str]] = {}
    for (row, column), cell in sheet._cells.items():
        # A formula that no program has worked out has no value but its own text.
        never_computed = cell.value is None and cell.data_type != "str"
        if text := _shown(formulas.cell(row, column) if never_computed else cell):
            grid.setdefault(row, {})[column] = text
    for merged in sheet.merged_cells.ranges:
        if text := grid.get(merged.min_row, {}).get(merged.min_col, ""):
            for row in grid.keys() & range(merged.min_row, merged.max_row + 1):
                grid[row][merged.min_col] = text
    width = max(map(max, grid.values()), default=0)
    for row in sorted(grid):
        cells = [grid[row].get(column, "") for column in range(1, width + 1)]
        if not is_empty(cells):
            yield row, cells


def _shown(cell: Any) -> str:
    value = cell.value
    if value is None or isinstance(value, bool):
        return "" if value is None else str(value).upper()
    layout = _NUMBER_FORMAT.fullmatch(cell.number_format.partition(";")[0])
    if not (layout and isinstance(value, int | float)):
        return str(as_typed(value))
    before, after = (_MARKUP.sub(r"\1", layout[part]) for part in ("before", "after"))
    places = len(layout["decimals"] or "")
    number = abs(Decimal(str(value))) * (100 if "%" in before + after else 1)
    number = number.scaleb(places).to_integral_value(ROUND_HALF_UP).scaleb(-places)
    width = layout["whole"].count("0") + (places + 1 if places else 0)
    digits = f"{number:0{width}{',' * (',' in layout['whole'])}.{places}f}"
    return f"{'-' * (value < 0)}{before}{digits}{after}"
