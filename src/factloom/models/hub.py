"""Files that a model may or may not have, in its folder or on the hub."""

from pathlib import Path

from transformers.utils import cached_file


def optional_file(model: str, name: str) -> Path | None:
    try:
        return Path(str(cached_file(model, name)))
    except (OSError, ValueError):
        return None
