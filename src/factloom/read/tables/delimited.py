"""CSV and TSV, whichever mark parts their cells."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from factloom.errors import UserError
from factloom.read.files import LONGEST_LINE, read_lines
from factloom.read.reader import Reader
from factloom.read.tables.grids import HEADER_WITHIN, Line, Schema, find_header, grid_rows
from factloom.read.tables.rows import Row, is_empty

_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"


def read_delimited(path: Path, schema: Schema, reader: Reader) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    text = list(read_lines(path, reader.encoding))
    delimiter = _find_delimiter(text, schema)
    try:
        lines = list(_lines(path, text, delimiter, strict=True))
    except UserError:
        if delimiter != "\t":
            raise
        # Many programs write TSV with no quoting at all, and then a quote is only a character.
        lines = list(_lines(path, text, delimiter, quoting=csv.QUOTE_NONE))
    return grid_rows(path, lines, schema, reader)


def _find_delimiter(text: Sequence[str], schema: Schema) -> str:
    """The one under which the header has most of our columns, or else most columns."""

    def merit(delimiter: str) -> tuple[int, int]:
        parsed = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
        top = list(enumerate(islice((row for row in parsed if not is_empty(row)), HEADER_WITHIN)))
        header = top[find_header(top, schema)][1] if top else []
        return schema.score(header), len(header)

    best = max(_DELIMITERS, key=merit)
    return best if merit(best)[1] > 1 else _NO_DELIMITER


def _lines(path: Path, text: Iterable[str], delimiter: str, **dialect: Any) -> Iterator[Line]:
    parsed, start = csv.reader(text, delimiter=delimiter, skipinitialspace=True, **dialect), 1
    try:
        for cells in parsed:
            yield start, cells
            start = parsed.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"{path}, line {start}: a quoted cell does not end properly ({error}). "
            'Close its quotes, and write a quote within it twice: "".'
        ) from None
