"""Take an output folder for this process, without ever overwriting what is not ours."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from factloom.errors import UserError
from factloom.runs.atomic import PARTIAL_SUFFIX

_LOCK = ".lock"


def require_unused(path: Path, marker: str) -> None:
    """Refuse a path that holds anything but what a start that died at once may have left."""
    ours = {_LOCK, marker + PARTIAL_SUFFIX}
    if path.exists() and (
        not path.is_dir() or any(each.name not in ours for each in path.iterdir())
    ):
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
        yield
    finally:
        lock.release()
