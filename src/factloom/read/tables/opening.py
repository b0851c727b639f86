"""Choose the reader for a table."""

from collections.abc import Iterator
from pathlib import Path

from factloom.errors import UserError
from factloom.read.files import parsing, require_readable_size
from factloom.read.reader import Reader
from factloom.read.tables.delimited import read_delimited
from factloom.read.tables.grids import Schema
from factloom.read.tables.hub import is_dataset, read_dataset
from factloom.read.tables.json_files import read_json, read_json_lines
from factloom.read.tables.rows import Row, typed_rows
from factloom.read.tables.workbooks import read_workbook

TABLES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".xlsx", ".parquet")


def read_table(path: Path, schema: Schema, reader: Reader) -> list[Row]:
    """Return one row or more. A file of any other name is taken for JSON Lines."""
    if rows := list(_rows(path, schema, reader)):
        return rows
    raise UserError(f"{path} has no rows that are filled under a header. Fill it, or leave it out.")


def _rows(path: Path, schema: Schema, reader: Reader) -> Iterator[Row]:
    if is_dataset(path):
        return typed_rows(path, read_dataset(path))
    require_readable_size(path)
    match path.suffix.lower():
        case ".csv" | ".tsv":
            return read_delimited(path, schema, reader)
        case ".xlsx":
            return read_workbook(path, schema, reader)
        case ".json":
            return read_json(path, reader.encoding)
        case ".parquet":
            return _read_parquet(path)
    return read_json_lines(path, reader.encoding)


def _read_parquet(path: Path) -> Iterator[Row]:
    from pyarrow.parquet import ParquetFile

    with parsing(path, "Parquet"), ParquetFile(path) as file:
        batches = file.iter_batches()
        yield from typed_rows(path, (row for batch in batches for row in batch.to_pylist()))
