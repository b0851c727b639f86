"""Open a user's files, with errors that name the place."""

import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from factloom.errors import TrainingError, UserError

PathLike = str | os.PathLike[str]

LARGEST_FILE = 2 << 30
LARGEST_UNPACKED = 1 << 30
LARGEST_PARSED = 1 << 28
"""For text that is parsed whole, which takes some tens of times its size in memory."""
LONGEST_LINE = 1 << 26
_PIECE = 1 << 20
CACHE_VARIABLE = "FACTLOOM_CACHE"


def cache_folder() -> Path:
    """Where factloom keeps what it would rather not fetch, ask for or measure twice."""
    return Path(os.environ.get(CACHE_VARIABLE) or Path.home() / ".cache" / "factloom")


def read_text(path: Path, encoding: str = "utf-8") -> str:
    """Return a file's text, which is never blank."""
    return "".join(read_pieces(path, encoding))


def read_pieces(path: Path, encoding: str = "utf-8") -> list[str]:
    """A file's text in long pieces. A string for each line would take several times the memory."""
    pieces, lines, size = [], [], 0
    for line in read_lines(path, encoding):
        lines.append(line)
        if (size := size + len(line)) > _PIECE:
            pieces.append("".join(lines))
            lines, size = [], 0
    return [*pieces, "".join(lines)]


def read_lines(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    """Yield a file's lines with their ends, and hold no more than one of them."""
    wrong = UserError(
        f"{path} is not {encoding.upper()} text. Name its encoding, as in --encoding cp1252 or "
        "--encoding utf-16, or save it again as UTF-8."
    )
    blank = True
    try:
        with _opening(path), path.open(encoding=encoding) as file:
            for number, line in enumerate(iter(partial(file.readline, LONGEST_LINE + 1), ""), 1):
                if len(line) > LONGEST_LINE:
                    raise UserError(
                        f"{path}, line {number}: over {LONGEST_LINE:,} characters long. Split it."
                    )
                if "\0" in line:
                    raise wrong
                line = line.removeprefix("\ufeff")  # Files that were joined keep theirs.
                blank = blank and not line.strip()
                yield line
    except UnicodeError:
        raise wrong from None
    if blank:
        raise UserError(f"{path} is empty. Fill it, or leave it out.")


def first_bytes(path: Path, count: int) -> bytes:
    """Nothing is taken from a pipe, which can be read only once."""
    if not path.is_file():
        return b""
    with _opening(path), path.open("rb") as file:
        return file.read(count)


def require_at_most(path: Path, limit: int) -> None:
    with _opening(path):
        _require_size(path, path.stat().st_size, limit)


def require_small_archive(path: Path) -> None:
    """Office files are archives, which may unpack to a thousand times their size."""
    with _opening(path), zipfile.ZipFile(path) as archive:
        parts = archive.infolist()
    _require_size(path, sum(each.file_size for each in parts), LARGEST_UNPACKED)
    marked_up = (each for each in parts if each.filename.endswith(("ml", ".htm")))
    _require_size(path, sum(each.file_size for each in marked_up), LARGEST_PARSED)


@contextmanager
def parsing(path: Path, kind: str) -> Iterator[None]:
    """Parsers raise all manner of errors on a damaged file."""
    try:
        yield
    except UserError:
        raise
    except MemoryError:
        raise TrainingError(
            f"Memory ran out while {path} was read. Close other programs, or split the file."
        ) from None
    except RecursionError:
        raise UserError(f"{path} is nested too deeply. Save it in a plainer form.") from None
    except Exception as error:
        raise UserError(
            f"{path} cannot be read as {kind} ({str(error) or type(error).__name__}). "
            "If it is damaged or has a password, save a plain copy."
        ) from error


@contextmanager
def needing(extra: str, source: object) -> Iterator[None]:
    try:
        yield
    except ImportError:
        raise UserError(f"{source} needs an extra: pip install 'factloom[{extra}]'.") from None


def _require_size(path: Path, size: int, limit: int) -> None:
    if size > limit:
        raise UserError(f"{path} holds over {limit >> 20:,} MiB. Split it into several files.")


@contextmanager
def _opening(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise UserError(f"{path} does not exist. Check the path.") from None
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}.") from None
