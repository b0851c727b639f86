"""Write material.jsonl, and read it: as a run stored it, or as a user hands it back."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from factloom.errors import UserError
from factloom.material.items import Item
from factloom.material.rows import from_line, to_line
from factloom.read.files import read_lines
from factloom.run import atomic
from factloom.run.folder import RunFiles
from factloom.run.records import Fingerprint


def write_material(path: Path, items: Iterable[Item], *, overwrite: bool = True) -> Fingerprint:
    """Hold one item at a time. The file appears only once it is whole."""
    with atomic.replacing(path, overwrite=overwrite) as partial, partial.open("wb") as file:
        file.writelines(to_line(item).encode() for item in items)
    with path.open("rb") as lines:
        return _fingerprint(lines)


def fingerprint_of(items: Iterable[Item]) -> Fingerprint:
    """That of the file which these items would make."""
    return _fingerprint(to_line(item).encode() for item in items)


def read_numbered(path: Path) -> Iterator[tuple[int, Item]]:
    """Yield each item with the number of its line."""
    for number, line in enumerate(read_lines(path), start=1):
        if line.strip():
            try:
                yield number, from_line(line)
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
    with files.material.open("rb") as lines:
        found = _fingerprint(lines)
    items = list(stored_items(files))
    if files.read_manifest().material not in (None, found):
        raise UserError(
            f"{files.material} has changed since the run stored it. Put it back as it was. "
            "To teach an edited copy, give that as --material to a new run."
        )
    return items


def _fingerprint(lines: Iterable[bytes]) -> Fingerprint:
    digest, count = hashlib.sha256(), 0
    for line in lines:
        digest.update(line)
        count += 1
    return Fingerprint(count=count, sha256=digest.hexdigest())
