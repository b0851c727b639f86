"""One record of a table, and finding our columns in it."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import Any

from factloom.errors import UserError

_SEPARATORS = re.compile(r"[\s_-]+")


@lru_cache(maxsize=1024)
def column_key(name: str) -> str:
    """Names that differ only in case, spacing or a closing colon mean one column."""
    return _SEPARATORS.sub("_", name.strip().removesuffix(":").casefold())


@dataclass(frozen=True)
class Row:
    path: Path | str
    line: int
    cells: Mapping[str, object]
    unit: str = "line"
    sheet: str = ""
    flat: bool = False
    """Whether its format knows only text, so that a list has to be spelled out in a cell."""
    caption: str = ""
    """What stands above its table's header."""
    table: int = 1
    """Counted from the left, where tables stand side by side."""

    def has(self, column: str) -> bool:
        return column_key(column) in map(column_key, self.cells)

    def optional(self, column: str) -> str | None:
        """The column's text, or None where it is absent or blank."""
        value = self._cell(column)
        return None if value is None else self._as_text(column, value) or None

    def required(self, column: str) -> str:
        return self.filled(column, self.present(column))

    def present(self, column: str) -> object:
        if not self.has(column):
            names = ", ".join(f'"{name[:40]}"' for name in self.cells if name.strip()) or "none"
            raise self.error(
                f'the column "{column}" is missing (found: {names}). '
                "Rename yours, or name it with --column, as in --column text=body."
            )
        return self._cell(column)

    def filled(self, column: str, value: object) -> str:
        text = "" if value is None else self._as_text(column, value)
        if not text:
            raise self.error(f'"{column}" is empty. Fill it, or remove the row.')
        return text

    def error(self, problem: str) -> UserError:
        sheet = f' sheet "{self.sheet}",' if self.sheet else ""
        return UserError(f"{self.path},{sheet} {self.unit} {self.line}: {problem}")

    def _cell(self, column: str) -> object:
        names = [name for name in self.cells if column_key(name) == column_key(column)]
        if len(names) > 1:
            raise self.error(f'both "{names[0]}" and "{names[1].strip()}" are here. Keep one.')
        return self.cells[names[0]] if names else None

    def _as_text(self, column: str, value: object) -> str:
        if not isinstance(value, str):
            shown = json.dumps(value, default=repr)[:60]
            raise self.error(f'"{column}" must be text in quotes, not {shown}.')
        try:
            value.encode()
        except UnicodeEncodeError:
            raise self.error(f'"{column}" holds half of a \\u escape pair. Mend it.') from None
        return value.replace("\r\n", "\n").strip()


def typed_rows(source: Path | str, records: Iterable[Mapping[str, Any]]) -> Iterator[Row]:
    """Rows from a source whose cells may be numbers and dates. Empty ones are passed over."""
    for number, record in enumerate(records, start=1):
        cells = as_typed(dict(record))
        if not is_empty(cells.values()):
            yield Row(source, number, cells, unit="row")


def are_records(cell: object) -> bool:
    return isinstance(cell, list) and all(isinstance(each, dict) for each in cell)


def is_empty(cells: Iterable[object]) -> bool:
    return all(cell is None or (isinstance(cell, str) and not cell.strip()) for cell in cells)


def as_typed(value: Any) -> Any:
    """Numbers and dates as a person would have typed them."""
    match value:
        case dict():
            return {str(name): as_typed(each) for name, each in value.items()}
        case list() | tuple():
            return [as_typed(each) for each in value]
        case bool():
            return value
        case float():
            return None if math.isnan(value) else f"{value:.15g}"
        case datetime() if value.time() == time():
            return value.date().isoformat()
        case int() | Decimal() | date() | time():
            return str(value)
    return value
