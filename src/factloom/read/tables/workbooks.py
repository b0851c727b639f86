"""Excel workbooks. A number reads as the sheet shows it: 007, 1.50, 12%."""

import re
import warnings
from bisect import bisect, bisect_left
from collections.abc import Callable, Iterable, Iterator
from decimal import ROUND_HALF_UP, Decimal
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import Any

from factloom.read.files import parsing, require_small_archive
from factloom.read.formats.symbols import as_shown
from factloom.read.reader import COMMENT, STRUCK, Omissions, Reader
from factloom.read.tables.grids import HEADER_WITHIN, Bold, Line, Wanted, grid_rows
from factloom.read.tables.rows import Row, as_typed, is_empty

_LITERAL = r'(?:"[^"]*"|\[[^]]*\]|[\\_*].|[^#0?.,"\[\\_*])*'
_NUMBER_FORMAT = re.compile(
    rf"(?P<before>{_LITERAL})(?P<whole>[#,]*[0,]*0|[#,]*#)"
    rf"(?:\.(?P<decimals>0*)(?P<optional>#*))?(?P<after>{_LITERAL})"
)
_GENERAL = re.compile(rf"(?P<before>{_LITERAL}?)General(?P<after>{_LITERAL})")
_FRACTION = re.compile(r"(?P<whole>[#0]\\? )?[?#]+/(?:(?P<digits>[?#]+)|(?P<fixed>[1-9]\d*))")
_MARKUP = re.compile(r'\[\$([^]-]*)[^]]*\]|\[[^]]*\]|[_*].|["\\]')


def read_workbook(path: Path, wanted: Wanted, reader: Reader) -> Iterator[Row]:
    """Read every visible sheet that has our columns or, if none has, the first."""
    left_out = Omissions()
    sheets = _sheets(path, wanted, reader, left_out)
    left_out.report(path, reader.skipped)
    chosen = [
        name
        for name, sheet in sheets.items()
        if any(wanted.score(cells) for _, cells in sheet.lines[:HEADER_WITHIN])
    ]
    chosen = chosen or list(sheets)[: 1 if wanted.needed else None]
    for name, sheet in sheets.items():
        if name in chosen:
            rows = grid_rows(path, sheet.lines, wanted, reader, name)
            yield from (row for row in rows if not sheet.is_void(row, wanted))
        else:
            reader.skipped[f'{path}, sheet "{name}"'] = f'it has no column "{wanted.needed[0]}"'


class _Sheet:
    """The cells that a reader of the sheet sees."""

    def __init__(
        self, sheet: Any, as_entered: Callable[[Any], Any], wanted: Wanted, left_out: Omissions
    ) -> None:
        self._left_out = left_out
        self._grid: dict[int, dict[int, str]] = {}
        self._struck: dict[int, set[int]] = {}
        # Walking the rows would make every cell of a sheet that was styled to its far corner.
        for (row, column), cell in sheet._cells.items():
            # A formula that no program has worked out has no value but its own text.
            never_computed = cell.value is None and cell.data_type != "str"
            if text := self._seen(as_entered(cell) if never_computed else cell):
                self._grid.setdefault(row, {})[column] = Bold(text) if cell.font.b else text
        self._spread(sheet.merged_cells.ranges)
        for row, look in sheet.row_dimensions.items():
            is_flat = look.height is not None and look.height < 1
            if (look.hidden or is_flat) and row in self._grid:
                left_out.add("hidden row", " ".join(self._grid.pop(row).values()))
        self._hide_columns(sheet.column_dimensions.values(), wanted)
        width = max((max(row, default=0) for row in self._grid.values()), default=0)
        rows = (
            (row, [self._grid[row].get(column, "") for column in range(1, width + 1)])
            for row in sorted(self._grid)
        )
        self.lines: list[Line] = [line for line in rows if not is_empty(line[1])]

    def is_void(self, row: Row, wanted: Wanted) -> bool:
        """A row whose text or answer is crossed out has been withdrawn, and is no mistake."""
        if not (struck := self._struck.get(row.line)):
            return False
        names = [name for number, name in enumerate(row.cells, start=1) if number in struck]
        left = [name for name, cell in row.cells.items() if cell]
        only_labels = Wanted(wanted.others, ()).score(left) == len(left)
        return only_labels or Wanted([*wanted.needed, *wanted.answers], ()).score(names) > 0

    def _seen(self, cell: Any) -> str:
        if cell.comment:
            self._left_out.add_text(COMMENT, cell.comment.text)
        if cell.value is None:
            return ""
        ink = cell.font.color
        is_white = ink and (
            ink.value == 0 if ink.type == "theme" else str(ink.value)[2:] == "FFFFFF"
        )
        is_backed = is_white and (
            cell.fill.fill_type or cell.parent.tables or cell.parent.conditional_formatting
        )
        if cell.number_format == ";;;" or (
            is_white and not is_backed
        ):  # That format shows nothing.
            self._left_out.add("hidden cell", str(cell.value))
            self._struck.setdefault(cell.row, set()).add(cell.column)
            return ""
        is_rich = isinstance(cell.value, list)
        parts = []
        for part in cell.value if is_rich else [_shown(cell)]:
            text, font = str(part), getattr(part, "font", cell.font)
            text = as_shown(text, getattr(font, "rFont" if hasattr(part, "font") else "name"))
            if font.strike:
                self._left_out.add_text(STRUCK, text)
            else:
                parts.append(f"^{text}" if is_rich and font.vertAlign == "superscript" else text)
        if not "".join(parts).strip() and str(cell.value).strip():
            self._struck.setdefault(cell.row, set()).add(cell.column)
        return re.sub("  +", " ", "".join(parts)) if is_rich else "".join(parts)

    def _spread(self, ranges: Iterable[Any]) -> None:
        """A merged cell stands in each row that it covers. Headers find their own columns."""
        rows = sorted(self._grid)
        for merged in ranges:
            if text := self._grid.get(merged.min_row, {}).get(merged.min_col, ""):
                for row in rows[bisect_left(rows, merged.min_row) : bisect(rows, merged.max_row)]:
                    self._grid[row][merged.min_col] = text

    def _hide_columns(self, looks: Iterable[Any], wanted: Wanted) -> None:
        """A column that is asked for by name, such as one of ids, is read all the same."""
        hidden = {n for look in looks if look.hidden for n in range(look.min, look.max + 1)}
        named = Wanted([*wanted.needed, *wanted.others], ())
        rows = [self._grid[row] for row in sorted(self._grid)]
        for column in sorted(hidden.intersection(n for row in rows for n in row)):
            if not named.score([row.get(column, "") for row in rows[:HEADER_WITHIN]]):
                texts = [row.pop(column) for row in rows if column in row]
                self._left_out.add("hidden column", texts[0])


def _sheets(path: Path, wanted: Wanted, reader: Reader, left_out: Omissions) -> dict[str, _Sheet]:
    from openpyxl import load_workbook

    @cache
    def load(*, values: bool) -> Any:
        with parsing(path, "an Excel workbook"), warnings.catch_warnings(action="ignore"):
            require_small_archive(path)
            return load_workbook(path, data_only=values, rich_text=True)

    def as_entered(cell: Any) -> Any:
        return load(values=False)[cell.parent.title].cell(cell.row, cell.column)

    sheets = {}
    for sheet in load(values=True).worksheets:
        if sheet.sheet_state != "visible":
            reader.skipped[f'{path}, sheet "{sheet.title}"'] = "hidden"
        elif (seen := _Sheet(sheet, as_entered, wanted, left_out)).lines:
            sheets[sheet.title] = seen
    return sheets


def _shown(cell: Any) -> str:
    value = cell.value
    if value is None or isinstance(value, bool):
        return "" if value is None else str(value).upper()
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
