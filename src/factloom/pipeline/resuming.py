"""What a run that has begun goes on with: its own stored recipe, material and checkpoint.

So a later release may change a shipped recipe, or how material is prepared. Here `files` is
None for a run that has not begun.
"""

from collections.abc import Mapping
from typing import Any

from factloom.console import Progress
from factloom.errors import UserError
from factloom.material.building import gather_material
from factloom.material.files import read_stored
from factloom.material.items import Material
from factloom.material.updating.earlier import EarlierRun
from factloom.material.writer import Writer
from factloom.model.processes import on_first
from factloom.pipeline.identity import FREE_TO_CHANGE
from factloom.read.corpus import Corpus
from factloom.read.files import PathLike
from factloom.run import atomic
from factloom.run.folder import RunFiles
from factloom.run.recipes import change, load_recipe
from factloom.run.records import FORMAT_VERSION
from factloom.run.settings import Recipe
from factloom.train.checkpoints import latest_checkpoint


def recipe_for(
    files: RunFiles | None, recipe: PathLike, settings: Mapping[str, Any], *, is_fitted: bool
) -> Recipe:
    """What is asked for anew is applied, so that a real difference is later refused by name."""
    if files is None:
        return load_recipe(recipe, settings)
    manifest = files.read_manifest()
    # A recipe may have meant other values to an earlier release, and --minutes changed its steps.
    is_older = manifest.format_version < FORMAT_VERSION
    if str(recipe) != manifest.recipe_name and not (is_older or is_fitted):
        return load_recipe(recipe, settings)
    anew = {
        key: value
        for key, value in settings.items()
        if key in FREE_TO_CHANGE or not (is_older or manifest.settings.get(key) == repr(value))
    }
    return change(load_recipe(files.recipe), anew)


def needs_writer(files: RunFiles | None, file: PathLike | None, earlier: EarlierRun | None) -> bool:
    """An earlier run's documents may lack questions, which a user's `file` does not give."""
    if file is not None:
        return earlier is not None and not earlier.has_questions
    return files is None or not on_first(files.material.exists)


def material_for(
    files: RunFiles | None,
    corpus: Corpus,
    writer: Writer | None,
    file: PathLike | None,
    earlier: EarlierRun | None,
) -> tuple[Material, list[str]]:
    """The stored material, if there is any, and remarks. A `file` must then give the same."""
    stored = read_stored(files) if files else None
    if stored is not None and file is None:
        return stored, []
    items, remarks = gather_material(corpus, writer, file, earlier)
    if files and stored is not None and stored != items:
        raise UserError(
            f"The run in {files.path} cannot go on, because --material differs from the material "
            "that it stored. Leave out --material, or choose a new --out."
        )
    return items, remarks


def return_to_checkpoint(files: RunFiles, progress: Progress) -> None:
    """Name any damage before training, and drop what was written after the last checkpoint."""
    if files.baseline.exists():
        files.read_baseline()
    if checkpoint := latest_checkpoint(files.checkpoints):
        checkpoint.require_intact()
    files.restore_log(checkpoint.log(files.read_log()) if checkpoint else b"")
    if checkpoint and (lost := checkpoint.step - sum(row.step > 0 for row in files.read_steps())):
        progress.say(
            f"Steps that are lost from {files.metrics}: {lost:,}. The model is not affected, but "
            "the run's count of tokens and seconds will leave them out."
        )
    # Formats 1 and 2 saved a model under these names first.
    for pattern in ("model.partial", "model/length-*.partial"):
        for leftover in files.path.glob(pattern):
            atomic.remove(leftover)
