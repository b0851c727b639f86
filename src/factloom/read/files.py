"""Open a user's files, with errors that name the place."""

import codecs
import io
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import webencodings

from factloom.errors import TrainingError, UserError

PathLike = str | os.PathLike[str]

LARGEST_FILE = 2 << 30
LARGEST_UNPACKED = 1 << 30
LARGEST_PARSED = 1 << 28
"""For text that is parsed whole, which takes some tens of times its size in memory."""
LONGEST_LINE = 1 << 26
_PARSED_WHOLE = (".rst", ".html", ".htm", ".xhtml")
_ARCHIVES = (".docx", ".pptx", ".xlsx", ".epub")
CACHE_VARIABLE = "FACTLOOM_CACHE"


class WrongEncoding(UserError):
    """The file's bytes are no text in the encoding that was tried."""


def cache_folder() -> Path:
    """Where factloom keeps what it would rather not fetch, ask for or measure twice."""
    return Path(os.environ.get(CACHE_VARIABLE) or Path.home() / ".cache" / "factloom")


def read_text(path: Path, encoding: str = "utf-8") -> str:
    """Return a file's text, which is never blank."""
    text = io.StringIO()  # A list of its lines would take several times the memory.
    text.writelines(read_lines(path, encoding))
    return text.getvalue()


def read_lines(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    """Yield a file's lines with their ends. A byte-order mark outranks `encoding`."""
    blank = True
    with _opening(path, encoding), path.open("rb") as file:
        named = webencodings.Encoding(encoding, codecs.lookup(encoding))
        text = io.TextIOWrapper(file, webencodings.decode(file.peek(), named)[1].codec_info.name)
        for number, line in enumerate(iter(partial(text.readline, LONGEST_LINE + 1), ""), 1):
            if len(line) > LONGEST_LINE:
                raise UserError(
                    f"{path}, line {number}: over {LONGEST_LINE:,} characters long. Split it."
                )
            if "\0" in line:
                raise UnicodeError
            line = line.removeprefix("\ufeff")  # Files that were joined keep theirs.
            blank = blank and not line.strip()
            yield line
    if blank:
        raise UserError(f"{path} is empty. Fill it, or leave it out.")


def require_readable_size(path: Path) -> None:
    """An archive may unpack to a thousand times its size."""
    suffix = path.suffix.lower()
    with _opening(path):
        sizes = [(path.stat().st_size, LARGEST_PARSED if suffix in _PARSED_WHOLE else LARGEST_FILE)]
        if suffix in _ARCHIVES and zipfile.is_zipfile(path):
            with parsing(path, "an archive"), zipfile.ZipFile(path) as archive:
                parts = archive.infolist()
            markup = sum(each.file_size for each in parts if each.filename.endswith(("ml", ".htm")))
            sizes += [(sum(e.file_size for e in parts), LARGEST_UNPACKED), (markup, LARGEST_PARSED)]
    for size, limit in sizes:
        if size > limit:
            raise UserError(f"{path} holds over {limit >> 20:,} MiB. Split it into several files.")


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


@contextmanager
def _opening(path: Path, encoding: str = "") -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise WrongEncoding(
            f"{path} is not {encoding.upper()} text. Name its encoding, as in --encoding cp1252 "
            "or --encoding utf-16, or save it again as UTF-8."
        ) from None
    except FileNotFoundError:
        raise UserError(f"{path} does not exist. Check the path.") from None
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}.") from None
