"""What a run records of its origins, and what it erases of the run that it goes on from."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from huggingface_hub import metadata_load
from yaml import YAMLError

from factloom.evaluation.scores import right_before
from factloom.material.updating.difference import Difference
from factloom.material.updating.earlier import EarlierRun
from factloom.model.generators.cache import erase_replies
from factloom.model.hub import optional_file
from factloom.read.files import PathLike, cache_folder
from factloom.read.reader import Reader
from factloom.run.folder import Run
from factloom.run.lineage import base_of, first_of, run_of
from factloom.run.recipes import SHIPPED
from factloom.run.records import Base, Manifest, Reading, Update

_LICENCE = re.compile(r"[\w.+-]{1,60}")


def with_history(
    manifest: Manifest,
    earlier: EarlierRun | None,
    reader: Reader,
    recipe: PathLike,
    settings: Mapping[str, Any],
) -> Manifest:
    """Add how the run was asked for, which a resume or an update repeats, and its lineage."""
    is_shipped = str(recipe) in SHIPPED
    columns = earlier.files.read_manifest().reading.columns if earlier else {}
    files = earlier.files if earlier else run_of(manifest.model)
    base = base_of(files) if files else Base(model=manifest.model)
    model = str(Path(base.model).absolute()) if Path(base.model).exists() else base.model
    history = {
        "recipe_name": str(recipe) if is_shipped else None,
        "settings": {key: repr(value) for key, value in settings.items()},
        "reading": Reading(
            encoding=reader.encoding,
            columns={**columns, **reader.columns},
            recipe_file=None if is_shipped else str(Path(recipe).absolute()),
        ),
        "base": Base(model=model, licence=base.licence or _licence_of(model)),
        "update": earlier and _update_of(earlier),
    }
    return manifest.model_copy(update=history)


def erase_from_cache(difference: Difference) -> None:
    """Take out what the documents no longer say."""
    erase_replies(*difference.texts())
    if difference.changes.removes_text:
        # Text can be recovered from its embedding, and nothing says which texts a file is for.
        for file in cache_folder().glob("embeddings-*.npy"):
            file.unlink(missing_ok=True)


def _update_of(earlier: EarlierRun) -> Update:
    difference, of = earlier.difference, str(earlier.files.path.resolve())
    update = Update(of=of, changes=difference.changes, stale=difference.stale)
    if earlier.from_base:
        return update
    first = first_of(earlier.files)
    if (known := first.read_manifest().update) and known.base_loss is not None:
        loss, knew = known.base_loss, known.base_knew
    else:  # It began from the base, and so measured it.
        loss = Run(first.path).results.retention.loss_before
        knew = [each.question for each, _ in right_before(first.read_general_answers())]
    return update.model_copy(update={"base_loss": loss, "base_knew": knew})


def _licence_of(model: str) -> str | None:
    with suppress(OSError, ValueError, YAMLError):
        card = optional_file(model, "README.md")
        licence = str(((card and metadata_load(card)) or {}).get("license", ""))
        return licence if _LICENCE.fullmatch(licence) else None
    return None
