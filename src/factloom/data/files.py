"""Text files and JSON Lines, with errors that name the place."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from factloom.errors import UserError

PathLike = str | os.PathLike[str]


def read_text(path: Path) -> str:
    """Return a file's text, which is never blank."""
    return "".join(read_lines(path))


def read_lines(path: Path) -> Iterator[str]:
    """Yield a file's lines with their ends, and hold no more than one of them."""
    blank = True
    try:
        with path.open(encoding="utf-8-sig") as lines:
            for line in lines:
                if "\0" in line:
                    raise UserError(
                        f"{path} holds NUL bytes, so it is not UTF-8 text. Save it again as UTF-8."
                    )
                blank = blank and not line.strip()
                yield line
    except FileNotFoundError:
        raise UserError(f"{path} does not exist. Check the path.") from None
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    if blank:
        raise UserError(f"{path} is empty. Fill it, or leave it out.")


@dataclass(frozen=True)
class Row:
    """One record of a table. Its columns are found whatever their case."""

    path: Path
    line: int
    cells: dict[str, object]

    def has(self, column: str) -> bool:
        return any(name.strip().lower() == column for name in self.cells)

    def optional(self, column: str) -> str | None:
        """The column's text, or None where it is absent or blank."""
        value = self._cell(column)
        return None if value is None else self._as_text(column, value) or None

    def required(self, column: str) -> str:
        return self._filled(column, self._present(column))

    def one_or_more(self, column: str) -> list[str]:
        """A column that holds a text or a list of texts."""
        value = self._present(column)
        values = value if isinstance(value, list) else [value]
        return [self._filled(column, each) for each in values or [None]]

    def _cell(self, column: str) -> object:
        names = [name for name in self.cells if name.strip().lower() == column]
        if len(names) > 1:
            raise self._error(f'both "{names[0]}" and "{names[1]}" are here. Keep one.')
        return self.cells[names[0]] if names else None

    def _present(self, column: str) -> object:
        if not self.has(column):
            found = ", ".join(f'"{name}"' for name in self.cells) or "none"
            raise self._error(
                f'the column "{column}" is missing (found: {found}). Add or rename it.'
            )
        return self._cell(column)

    def _filled(self, column: str, value: object) -> str:
        text = "" if value is None else self._as_text(column, value)
        if not text:
            raise self._error(f'"{column}" is empty. Fill it, or remove the row.')
        return text

    def _as_text(self, column: str, value: object) -> str:
        if not isinstance(value, str):
            raise self._error(f'"{column}" must be text in quotes, not {json.dumps(value)[:60]}.')
        try:
            value.encode()
        except UnicodeEncodeError:
            raise self._error(f'"{column}" holds half of a \\u escape pair. Mend it.') from None
        return value.replace("\r\n", "\n").strip()

    def _error(self, problem: str) -> UserError:
        return UserError(f"{self.path}, line {self.line}: {problem}")


def read_rows(path: Path) -> Iterator[Row]:
    """Read JSON Lines. Numbers stay as they were typed: 1.50 is not 1.5."""
    remedy = 'Write one JSON object on each line, such as {"text": "..."}.'
    for number, line in enumerate(read_lines(path), start=1):
        if not line.strip():
            continue
        line = line.removesuffix("\n")
        try:
            cells = json.loads(line, parse_int=str, parse_float=str, parse_constant=lambda _: None)
        except json.JSONDecodeError as error:
            problem = f"not valid JSON ({error.msg}, column {error.colno})"
            raise UserError(f"{path}, line {number}: {problem}. {remedy}") from None
        if not isinstance(cells, dict):
            raise UserError(f"{path}, line {number}: not a JSON object. {remedy}")
        yield Row(path, number, cells)
