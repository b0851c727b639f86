"""Writes that a crash cannot leave half done."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

_PREFIX, _SUFFIX = ".factloom-", ".partial"
LEFTOVERS = f"{_PREFIX}*{_SUFFIX}"
"""The pattern of what a write leaves behind if its process is killed."""
_LOCK, _BEGUN = f"{_PREFIX}lock", f"{_PREFIX}begun"


@contextmanager
def replacing(path: Path, *, overwrite: bool = True) -> Iterator[Path]:
    """Yield a place for a file or folder, which becomes `path` once it is whole and on disk.

    Without `overwrite`, it is an OSError if anything but an empty folder is there by then.
    """
    _clear_leftovers(path.parent)
    with _scratch_in(path.parent) as scratch:
        partial = scratch / path.name
        yield partial
        for file in [partial, *partial.rglob("*")]:
            if file.is_file():
                with file.open("r+b") as written:
                    os.fsync(written.fileno())
        if path.exists():
            shutil.copymode(path, partial)
        if not overwrite:
            _move_to_free_place(partial, path)
            return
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


def _move_to_free_place(partial: Path, path: Path) -> None:
    if partial.is_dir():
        with suppress(FileNotFoundError):
            path.rmdir()
    else:
        path.touch(exist_ok=False)  # Of two processes, only one can.
    partial.replace(path)


@contextmanager
def _scratch_in(folder: Path) -> Iterator[Path]:
    """Its lock shows that it is in use. The system frees the lock if the process dies."""
    with TemporaryDirectory(_SUFFIX, _PREFIX, folder, ignore_cleanup_errors=True) as name:
        lock = FileLock(Path(name, _LOCK), timeout=0)
        with suppress(OSError, NotImplementedError):  # Some file systems have no locks.
            lock.acquire()
        try:
            Path(name, _BEGUN).touch()
            yield Path(name)
        finally:
            lock.release()


def _clear_leftovers(folder: Path) -> None:
    for leftover in folder.glob(LEFTOVERS):
        with suppress(OSError, NotImplementedError):  # It is in use, or is another user's.
            # The owner of an empty one may be about to lock it.
            if any(each.name != _LOCK for each in leftover.iterdir()):
                with FileLock(leftover / _LOCK, timeout=0):
                    pass
                shutil.rmtree(leftover)
