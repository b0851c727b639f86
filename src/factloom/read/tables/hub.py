"""Hugging Face datasets: on the hub, or saved to a folder."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from factloom.errors import UserError
from factloom.read.files import needing, parsing

PREFIX = "hf:"


def is_dataset(path: Path) -> bool:
    on_hub = path.as_posix().startswith(PREFIX) and not path.exists()
    return on_hub or all((path / name).is_file() for name in ("state.json", "dataset_info.json"))


def read_dataset(path: Path) -> Iterator[Mapping[str, Any]]:
    if not path.exists():
        yield from stream_dataset(path.as_posix().removeprefix(PREFIX))
        return
    with needing("datasets", f"The dataset {path}"):
        from datasets import load_from_disk
    with parsing(path, "a saved dataset"):
        yield from load_from_disk(path).with_format(None)


def stream_dataset(source: str) -> Iterator[Mapping[str, Any]]:
    """The source is NAME, then :CONFIG and @SPLIT if they are needed."""
    with needing("datasets", f'Reading "{source}" as a Hugging Face dataset'):
        from datasets import load_dataset
    named, _, split = source.partition("@")
    name, _, config = named.partition(":")
    try:
        yield from load_dataset(name, config or None, split=split or "train", streaming=True)
    except (OSError, ValueError, RuntimeError) as error:
        raise UserError(f'"{source}" is neither a file nor a dataset that opens: {error}') from None
