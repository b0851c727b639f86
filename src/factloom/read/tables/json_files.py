"""JSON and JSON Lines. Numbers stay as they were typed: 1.50 is not 1.5."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from factloom.errors import UserError
from factloom.read.files import read_lines, read_text
from factloom.read.tables.rows import Row, are_records, is_empty, typed_rows

DEEPEST_NESTING = 200

_REMEDY = 'Write one JSON object on each line, such as {"text": "..."}.'


def read_json_lines(path: Path, encoding: str = "utf-8") -> Iterator[Row]:
    for number, line in enumerate(read_lines(path, encoding), start=1):
        if not line.strip():
            continue
        try:
            cells = _parse(line.removesuffix("\n"), f"{path}, line {number}")
        except json.JSONDecodeError as error:
            problem = f"not valid JSON ({error.msg}, column {error.colno})"
            raise UserError(f"{path}, line {number}: {problem}. {_REMEDY}") from None
        if not isinstance(cells, dict):
            raise UserError(f"{path}, line {number}: not a JSON object. {_REMEDY}")
        if not is_empty(cells.values()):
            yield Row(path, number, cells)


def read_json(path: Path, encoding: str) -> Iterator[Row]:
    try:
        content = _parse(read_text(path, encoding), str(path))
    except json.JSONDecodeError as error:
        if error.msg == "Extra data":  # Hugging Face's `to_json` writes lines under this name.
            return read_json_lines(path, encoding)
        problem = f"not valid JSON ({error.msg}, column {error.colno})"
        raise UserError(f"{path}, line {error.lineno}: {problem}. Mend it.") from None
    records = _records(content)
    if not are_records(records):
        raise UserError(f'{path} is no list of objects. Write it as [{{"text": "..."}}, ...].')
    return typed_rows(path, records)


def _records(content: Any) -> Any:
    """A list, an object around one, a column for each key (as pandas writes), or a lone record."""
    if not isinstance(content, dict):
        return content
    if isinstance(content.get("data"), list) and isinstance(content.get("columns"), list):
        return [dict(zip(content["columns"], row, strict=False)) for row in content["data"]]
    tables = [each for name, each in content.items() if _is_table(each) and not _is_chat(each)]
    if len(tables) == 1 and not {"text", "question"} & set(map(str.casefold, content)):
        return tables[0]
    columns = list(content.values())
    if columns and all(isinstance(each, dict) and [*each] == [*columns[0]] for each in columns):
        columns = [list(each.values()) for each in columns]
    lists = all(isinstance(each, list) and len(each) == len(columns[0]) for each in columns)
    if lists and not any(map(_is_table, content.values())):
        return [dict(zip(content, row, strict=True)) for row in zip(*columns, strict=True)]
    return [content]


def _is_table(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _is_chat(table: list[dict[str, Any]]) -> bool:
    shapes = {"role", "content"}, {"role", "parts"}, {"from", "value"}
    return any(each <= table[0].keys() for each in shapes)


def _parse(text: str, place: str) -> Any:
    too_deep = UserError(f"{place}: nested over {DEEPEST_NESTING} levels deep. Flatten it.")
    try:
        content = json.loads(text, parse_int=str, parse_float=str, parse_constant=lambda _: None)
    except RecursionError:
        raise too_deep from None
    level = [content]
    for _ in range(DEEPEST_NESTING + 1):
        holders = [each for each in level if isinstance(each, dict | list)]
        if not holders:
            return content
        contents = (each.values() if isinstance(each, dict) else each for each in holders)
        level = [part for parts in contents for part in parts]
    raise too_deep
