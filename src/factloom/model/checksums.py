"""Checksums beside saved weights, in the form that `sha256sum -c` reads."""

import hashlib
from pathlib import Path

from safetensors import SafetensorError, safe_open

from factloom.errors import UserError

_FILE = "factloom.sha256"
_WEIGHTS = "*.safetensors"


def write_checksums(folder: Path) -> None:
    (folder / _FILE).write_bytes(b"".join(line + b"\n" for line in _lines(folder)))


def require_intact(folder: Path) -> None:
    """Weights that were saved without checksums can show only that they were cut short."""
    remedy = "Restore the folder from a copy, or make it again."
    for file in folder.glob(_WEIGHTS):
        try:
            with safe_open(file, "pt"):
                pass
        except SafetensorError as error:
            raise UserError(f"{file} is damaged ({error}). {remedy}") from None
    listed = folder / _FILE
    if listed.exists() and listed.read_bytes().splitlines() != _lines(folder):
        raise UserError(
            f"The weights in {folder} are damaged: they do not match {_FILE}. {remedy} "
            f"If you changed them on purpose, delete {_FILE}."
        )


def _lines(folder: Path) -> list[bytes]:
    lines = []
    for file in sorted(folder.glob(_WEIGHTS)):
        with file.open("rb") as content:
            digest = hashlib.file_digest(content, "sha256").hexdigest()
        lines.append(f"{digest}  {file.name}".encode())
    return lines
