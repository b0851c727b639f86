"""Writes that a crash cannot leave half done."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

_PREFIX, _SUFFIX = ".factloom-", ".partial"
LEFTOVERS = f"{_PREFIX}*{_SUFFIX}"
"""The pattern of what a write leaves behind if its process is killed."""


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a place for a file or folder, which becomes `path` once it is whole and on disk."""
    with TemporaryDirectory(_SUFFIX, _PREFIX, path.parent) as scratch:
        partial = Path(scratch, path.name)
        yield partial
        for file in [partial, *partial.rglob("*")]:
            if file.is_file():
                with file.open("r+b") as written:
                    os.fsync(written.fileno())
        if path.exists():
            shutil.copymode(path, partial)
        if path.is_dir():
            remove(path)
        partial.replace(path)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
