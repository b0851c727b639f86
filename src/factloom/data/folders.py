"""Find the files under a folder, and say why each of the others is left out."""

from collections.abc import Collection, Iterator
from pathlib import Path

from factloom.data.tables.hub import is_dataset
from factloom.errors import UserError


def walk(folder: Path, suffixes: Collection[str], skipped: dict[str, str]) -> Iterator[Path]:
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise UserError(f"{folder} cannot be read: {error.strerror}.") from None
    for entry in entries:
        if reason := _reason_to_skip(entry, suffixes):
            skipped[str(entry)] = reason
        elif entry.is_dir() and not is_dataset(entry):
            yield from walk(entry, suffixes, skipped)
        else:
            yield entry


def _reason_to_skip(path: Path, suffixes: Collection[str]) -> str | None:
    if path.name.startswith("."):
        return "hidden"
    if not path.is_dir():
        return None if path.suffix.lower() in suffixes else "factloom does not read this format"
    if path.is_symlink():
        return "a link to a folder: name it on the command line to read it"
    is_run = (path / "manifest.json").exists() and (path / "recipe.toml").exists()
    is_ours = is_run or any((path / name).exists() for name in ("comparison.json", "factloom.json"))
    return "factloom's own output" if is_ours else None
