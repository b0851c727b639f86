"""Read a model's files, from its folder or from the hub, and explain why that fails."""

import hashlib
import os
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import transformers
from safetensors import SafetensorError
from transformers.utils import cached_file

from factloom.errors import UserError

_TRUST_VARIABLE = "FACTLOOM_TRUST_REMOTE_CODE"
_DIGEST_BLOCKS, _DIGEST_BLOCK_BYTES = 64, 1 << 16


def optional_file(model: str, name: str) -> Path | None:
    try:
        found = cached_file(model, name)  # None for a folder without its config.json.
        return Path(found) if found else None
    except (OSError, ValueError):
        return None


def revision_of(name: str, fetched: str) -> str:
    """The hub's cache keeps each file in a folder that is named after the commit."""
    if Path(name).exists():
        return _digest(Path(name))
    file = cached_file(name, fetched, local_files_only=True)
    return Path(str(file)).parent.name


def _digest(folder: Path) -> str:
    """Tell one set of weights from another by blocks from all over each file, not by every byte."""
    digest = hashlib.sha256()
    for file in sorted(folder.iterdir()):
        if file.suffix in (".safetensors", ".bin", ".json", ".model"):
            size = file.stat().st_size
            with file.open("rb") as content:
                for start in range(0, size, max(size // _DIGEST_BLOCKS, _DIGEST_BLOCK_BYTES)):
                    content.seek(start)
                    digest.update(content.read(_DIGEST_BLOCK_BYTES))
    return digest.hexdigest()


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Hide the bars for reading and writing weights, and leave the setting as it was."""
    previous = transformers.logging.set_tqdm_hook(
        lambda make_bar, args, kwargs: make_bar(*args, **{**kwargs, "disable": True})
    )
    try:
        yield
    finally:
        transformers.logging.set_tqdm_hook(previous)


@contextmanager
def explained(name: str) -> Iterator[None]:
    try:
        with quiet_transformers():
            yield
    except pickle.UnpicklingError:
        raise UserError(
            f"The weights of {name} are a pickle that holds more than tensors, so they were not "
            "loaded. Use a copy in the safetensors format."
        ) from None
    except (OSError, ValueError, SafetensorError) as error:
        if "trust_remote_code" in str(error):
            raise UserError(
                f"{name} needs code from its own repository. If you trust that code, set the "
                f"environment variable {_TRUST_VARIABLE}=1."
            ) from None
        cause = str(error).strip().split("\n")[0]
        raise UserError(
            f'The model "{name}" could not be loaded. Give a model\'s name on the Hugging Face '
            f"hub, or a folder that holds one. The cause: {cause}"
        ) from error


def trusts_remote_code() -> bool:
    return os.environ.get(_TRUST_VARIABLE) == "1"
