"""Files that a model may or may not have, in its folder or on the hub."""

from pathlib import Path

from transformers.utils import cached_file


def optional_file(model: str, name: str) -> Path | None:
    try:
        found = cached_file(model, name)  # None for a folder without its config.json.
        return Path(found) if found else None
    except (OSError, ValueError):
        return None
