"""What a run records of where it came from, for its report and for the update that follows it."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from huggingface_hub import metadata_load
from yaml import YAMLError

from factloom.evaluation.grading import right_before
from factloom.material.updating.earlier import EarlierRun
from factloom.model.hub import optional_file
from factloom.model.loading import ModelSource
from factloom.read.files import PathLike
from factloom.read.reader import Reader
from factloom.run.folder import Run
from factloom.run.lineage import base_of, first_of, run_of
from factloom.run.records import Base, Reading, Update

_LICENCE = re.compile(r"[\w.+-]{1,60}")


def history_of(
    source: ModelSource, earlier: EarlierRun | None, reader: Reader, recipe_file: PathLike | None
) -> dict[str, Any]:
    columns = earlier.files.read_manifest().reading.columns if earlier else {}
    reading = Reading(
        encoding=reader.encoding,
        columns={**columns, **reader.columns},
        recipe_file=str(Path(recipe_file).absolute()) if recipe_file else None,
    )
    files = earlier.files if earlier else run_of(source.name)
    base = base_of(files) if files else Base(model=source.name)
    model = str(Path(base.model).absolute()) if Path(base.model).exists() else base.model
    base = Base(model=model, licence=base.licence or _licence_of(model))
    return {"reading": reading, "base": base, "update": earlier and _update_of(earlier)}


def _update_of(earlier: EarlierRun) -> Update:
    update = Update(of=str(earlier.files.path.resolve()), changes=earlier.difference.changes)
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
