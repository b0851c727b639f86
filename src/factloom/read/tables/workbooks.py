"""Excel workbooks. A number reads as the sheet shows it: 007, 1.50, 12%."""

import re
import warnings
from bisect import bisect, bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from decimal import ROUND_HALF_UP, Decimal
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import Any

from factloom.read.files import parsing
from factloom.read.formats.notation import as_shown
from factloom.read.reader import COMMENT, STRUCK, Omissions, Reader
from factloom.read.tables.grids import HEADER_WITHIN, Bold, Line, Schema, count_named, grid_rows
from factloom.read.tables.rows import Row, as_typed, is_empty

_LITERAL = r'(?:"[^"]*"|\[[^]]*\]|[\\_*].|[^#0?.,"\[\\_*])*'
_NUMBER_FORMAT = re.compile(
    rf"(?P<before>{_LITERAL})(?P<whole>[#,]*[0,]*0|[#,]*#)"
    rf"(?:\.(?P<decimals>0*)(?P<optional>#*))?(?P<after>{_LITERAL})"
)
_GENERAL = re.compile(rf"(?P<before>{_LITERAL}?)General(?P<after>{_LITERAL})")
_FRACTION = re.compile(r"(?P<whole>[#0]\\? )?[?#]+/(?:(?P<digits>[?#]+)|(?P<fixed>[1-9]\d*))")
_MARKUP = re.compile(r'\[\$([^]-]*)[^]]*\]|\[[^]]*\]|[_*].|["\\]')

Grid = dict[int, dict[int, str]]
"""The texts of a sheet, by row and column."""


class _Withdrawn(str):
    """The empty text of a cell that is crossed out or hidden."""


def read_workbook(path: Path, schema: Schema, reader: Reader) -> Iterator[Row]:
    """Read every visible sheet that has our columns or, if none has, the first."""
    reader.interpreted.add(path)
    sheets = dict(_visible_sheets(path, schema, reader))
    chosen = [
        name
        for name, lines in sheets.items()
        if any(schema.score(cells) for _, cells in lines[:HEADER_WITHIN])
    ]
    chosen = chosen or list(sheets)[: 1 if schema.needed else None]
    for name, lines in sheets.items():
        if name in chosen:
            rows = grid_rows(path, lines, schema, reader, name)
            yield from (row for row in rows if not _is_withdrawn(row, schema))
        else:
            reader.skipped[f'{path}, sheet "{name}"'] = f'it has no column "{schema.needed[0]}"'


def _is_withdrawn(row: Row, schema: Schema) -> bool:
    """A row whose text or answer is crossed out is no mistake."""
    if not (gone := [name for name, cell in row.cells.items() if isinstance(cell, _Withdrawn)]):
        return False
    left = [name for name, cell in row.cells.items() if cell]
    only_labels = count_named(left, schema.others) == len(left)
    return only_labels or count_named(gone, [*schema.needed, *schema.answers]) > 0


def _visible_sheets(path: Path, schema: Schema, reader: Reader) -> Iterator[tuple[str, list[Line]]]:
    from openpyxl import load_workbook

    @cache
    def load(*, values: bool) -> Any:
        with parsing(path, "an Excel workbook"), warnings.catch_warnings(action="ignore"):
            return load_workbook(path, data_only=values, rich_text=True)

    left_out = Omissions()
    for sheet in load(values=True).worksheets:
        if sheet.sheet_state != "visible":
            reader.skipped[f'{path}, sheet "{sheet.title}"'] = "hidden"
            continue
        grid: Grid = defaultdict(dict)
        # Walking the rows would make every cell of a sheet that was styled to its far corner.
        for (row, column), cell in sorted(sheet._cells.items()):
            if cell.value is None and cell.data_type != "str":  # A formula may have no value yet.
                cell = load(values=False)[sheet.title].cell(row, column)
            if (text := _seen(cell, left_out)) or isinstance(text, _Withdrawn):
                grid[row][column] = text
        _spread(grid, sheet.merged_cells.ranges)
        _hide(grid, sheet, schema, left_out)
        columns = range(1, 1 + max((n for row in grid.values() for n in row), default=0))
        rows = ((number, [row.get(n, "") for n in columns]) for number, row in grid.items())
        if lines := [line for line in rows if not is_empty(line[1])]:
            yield sheet.title, list(lines)
    left_out.report(path, reader.skipped)


def _seen(cell: Any, left_out: Omissions) -> str:
    if cell.comment:
        left_out.add_text(COMMENT, cell.comment.text)
    if cell.value is None:
        return ""
    ink, sheet = cell.font.color, cell.parent
    is_white = ink and (ink.value == 0 if ink.type == "theme" else str(ink.value)[2:] == "FFFFFF")
    is_blank = is_white and not (
        cell.fill.fill_type or sheet.tables or sheet.conditional_formatting
    )
    if is_blank or cell.number_format == ";;;":  # That format shows nothing.
        left_out.add("hidden cell", str(cell.value))
        return _Withdrawn()
    is_rich, text = isinstance(cell.value, list), ""
    for part in cell.value if is_rich else [_shown(cell)]:
        font = getattr(part, "font", cell.font)
        signs = as_shown(str(part), font.rFont if hasattr(part, "font") else font.name)
        if font.strike:
            left_out.add_text(STRUCK, signs)
        else:
            text += f"^{signs}" if is_rich and font.vertAlign == "superscript" else signs
    if not text.strip() and str(cell.value).strip():
        return _Withdrawn()
    text = re.sub("  +", " ", text) if is_rich else text
    return Bold(text) if cell.font.b else text


def _spread(grid: Grid, ranges: Iterable[Any]) -> None:
    """A merged cell stands in each row that it covers. Headers find their own columns."""
    rows = list(grid)
    for merged in ranges:
        if text := grid.get(merged.min_row, {}).get(merged.min_col):
            for row in rows[bisect_left(rows, merged.min_row) : bisect(rows, merged.max_row)]:
                grid[row][merged.min_col] = text


def _hide(grid: Grid, sheet: Any, schema: Schema, left_out: Omissions) -> None:
    """A column that is asked for by name, such as one of ids, is read all the same."""
    for row, look in sheet.row_dimensions.items():
        if (look.hidden or (look.height is not None and look.height < 1)) and row in grid:
            left_out.add("hidden row", " ".join(grid.pop(row).values()))
    rows, looks = list(grid.values()), sheet.column_dimensions.values()
    hidden = {n for look in looks if look.hidden for n in range(look.min, look.max + 1)}
    for column in sorted(hidden.intersection(n for row in rows for n in row)):
        top = [row.get(column, "") for row in rows[:HEADER_WITHIN]]
        if not count_named(top, [*schema.needed, *schema.others]):
            texts = [row.pop(column) for row in rows if column in row]
            left_out.add("hidden column", texts[0])


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if not isinstance(value, int | float):
        return str(as_typed(value))
    form = cell.number_format.partition(";")[0]
    if fraction := _FRACTION.fullmatch(form):
        return "-" * (value < 0) + _as_fraction(abs(Fraction(value)), fraction)
    if not (layout := _GENERAL.fullmatch(form) or _NUMBER_FORMAT.fullmatch(form)):
        return str(as_typed(value))
    before, after = (_MARKUP.sub(r"\1", layout[part]) for part in ("before", "after"))
    if layout.re is _GENERAL:
        return f"{before}{as_typed(value)}{after}"
    optional = len(layout["optional"] or "")
    places = len(layout["decimals"] or "") + optional
    number = abs(Decimal(str(value))) * (100 if "%" in before + after else 1)
    number = number.scaleb(places).to_integral_value(ROUND_HALF_UP).scaleb(-places)
    width = layout["whole"].count("0") + (places + 1 if places else 0)
    digits = f"{number:0{width or 1}{',' * (',' in layout['whole'])}.{places}f}"
    digits = re.sub(rf"0{{0,{optional}}}$", "", digits, count=1).removesuffix(".")
    return f"{'-' * (value < 0)}{before}{digits}{after}"


def _as_fraction(value: Fraction, layout: re.Match[str]) -> str:
    below = int(
        layout["fixed"] or value.limit_denominator(10 ** len(layout["digits"]) - 1).denominator
    )
    above = round(value * below)
    whole, above = divmod(above, below) if layout["whole"] else (0, above)
    return f"{whole or ''} {above}/{below}".strip() if above else str(whole)
