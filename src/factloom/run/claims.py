"""Take an output folder for this process, without ever overwriting what is not ours."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from factloom.errors import UserError
from factloom.run import atomic

_LOCK = ".lock"


def require_unused(path: Path) -> None:
    """Refuse a path that holds anything but what a start that died at once may have left."""
    ours = {path / _LOCK, *path.glob(atomic.LEFTOVERS)}
    if path.exists() and (not path.is_dir() or set(path.iterdir()) - ours):
        raise UserError(f"{path} is in use for something else. Choose a new or empty --out.")


@contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """Create the folder and hold its lock. The system frees the lock if the process dies."""
    lock = FileLock(path / _LOCK, timeout=0)
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise UserError(f"Another process is writing to {path}. Wait for it to end.") from None
    except OSError as error:
        raise UserError(
            f"{path} cannot be written: {error.strerror}. Choose another --out."
        ) from None
    try:
        for leftover in [*path.glob(atomic.LEFTOVERS), *path.glob(f"*/{atomic.LEFTOVERS}")]:
            atomic.remove(leftover)
        yield
    finally:
        lock.release()
