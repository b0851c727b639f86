"""Write material.jsonl, and read it: as a run stored it, or as a user hands it back."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from factloom.errors import UserError
from factloom.material.items import USER, Item
from factloom.read.files import read_lines
from factloom.run import atomic
from factloom.run.folder import RunFiles
from factloom.run.migrations import migrate_row
from factloom.run.records import Fingerprint

_ITEM = TypeAdapter(Item)
_PROSE = ("passage", "restatement")


def write_material(path: Path, items: Iterable[Item], *, overwrite: bool = True) -> Fingerprint:
    """The file appears only once it is whole."""
    with atomic.replacing(path, overwrite=overwrite) as partial, partial.open("wb") as file:
        file.writelines(map(to_line, items))
    with path.open("rb") as lines:
        return _fingerprint(lines)


def fingerprint_of(items: Iterable[Item]) -> Fingerprint:
    """That of the file which these items would make."""
    return _fingerprint(map(to_line, items))


def read_numbered(path: Path) -> Iterator[tuple[int, Item]]:
    """Yield each item with the number of its line."""
    for number, line in enumerate(read_lines(path), start=1):
        if line.strip():
            try:
                yield number, _from_line(line)
            except ValueError as error:
                raise UserError(
                    f"{path}, line {number}: {error}. Mend the row or remove it. "
                    "`factloom prepare` writes material."
                ) from None


def stored_items(files: RunFiles) -> Iterator[Item]:
    """One at a time. A run that trains on blocks of tokens stores an empty file."""
    if files.material.exists() and files.material.stat().st_size:
        yield from (item for _, item in read_numbered(files.material))


def read_stored(files: RunFiles) -> list[Item] | None:
    """A run's own material, or None if it stored none, as formats 1 and 2 did not."""
    if not files.material.exists():
        return None
    items = list(stored_items(files))
    with files.material.open("rb") as lines:
        if files.read_manifest().material not in (None, _fingerprint(lines)):
            raise UserError(
                f"{files.material} has changed since the run stored it. Put it back as it was. "
                "To teach an edited copy, give that as --material to a new run."
            )
    return items


def to_line(item: Item) -> bytes:
    """What people read comes first in the row."""
    title = ["title"] if item.kind == "passage" or item.title else []
    said = ["text"] if item.kind in _PROSE else ["question", "answer"]
    marks = [name for name in ("paraphrase", "earlier", "held_back") if getattr(item, name)]
    names = "kind", *title, *said, "doc_id", "source", "by", *marks
    row = json.dumps({name: getattr(item, name) for name in names}, ensure_ascii=False)
    return f"{row}\n".encode()


def _from_line(line: str) -> Item:
    """Raise ValueError, with the reason in plain words, if the line is no item."""
    try:
        row = migrate_row(from_json(line))
    except ValueError:
        raise ValueError("not valid JSON") from None
    if not isinstance(row, dict):
        raise ValueError("not a JSON object")
    try:
        item = _ITEM.validate_python({key: each for key, each in row.items() if each is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        key, message = problem["loc"][0], problem["msg"].removeprefix("Input ")
        reasons = {
            "missing": f'"{key}" is missing, so this is no row of material',
            "unexpected_keyword_argument": f'unknown key "{key}"',
        }
        raise ValueError(reasons.get(problem["type"], f'"{key}" {message}')) from None
    _require_suited(item)
    is_edited = item.kind == "passage" and item.text != item.source
    return replace(item, by=USER) if is_edited or not item.by else item


def _require_suited(item: Item) -> None:
    pair, prose = ("question", "answer"), ("text", "doc_id")
    needed, unused = (prose, pair) if item.kind in _PROSE else (pair, ("text", "title"))
    for name in needed:
        if not (getattr(item, name) or "").strip():
            raise ValueError(f'a row of kind "{item.kind}" needs "{name}"')
    for name in unused:
        if getattr(item, name):
            raise ValueError(f'a row of kind "{item.kind}" has no use for "{name}"')
    if item.held_back and item.kind in _PROSE:
        raise ValueError(f"a {item.kind} cannot be held back")


def _fingerprint(lines: Iterable[bytes]) -> Fingerprint:
    digest, count = hashlib.sha256(), 0
    for line in lines:
        digest.update(line)
        count += 1
    return Fingerprint(count=count, sha256=digest.hexdigest())
