"""What a run that has begun goes on with: the recipe, input, model and material that it stored.

So a later release may change a shipped recipe, a reader, a default or a writer. Here `files` is
None for a run that has not begun.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from factloom.errors import UserError
from factloom.material.building import build_material
from factloom.material.files import read_stored
from factloom.material.items import Material
from factloom.material.updating.earlier import EarlierRun
from factloom.material.writer import Writer
from factloom.model.processes import on_first
from factloom.pipeline.identity import FREE_TO_CHANGE, code_digest
from factloom.read.corpus import Corpus, Document, group_paraphrases
from factloom.read.files import PathLike
from factloom.read.reader import Reader
from factloom.run.folder import RunFiles, fingerprint
from factloom.run.migrations import had_other_readers, store_input_of_format_1
from factloom.run.recipes import change, load_recipe
from factloom.run.records import FORMAT_VERSION, Manifest
from factloom.run.settings import Recipe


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


def input_for(files: RunFiles | None, corpus: Corpus, reader: Reader) -> tuple[Corpus, list[str]]:
    """Return the corpus, as the release that began the run read it, and remarks.

    Where a file has other bytes, or is taken as it is typed, a difference is an edit. It stays in
    the corpus, to be refused by name. Elsewhere it is put down to a new way of reading.
    """
    if files is None:
        return corpus, []
    remarks = store_input_of_format_1(files, corpus)
    manifest = files.read_manifest()
    if manifest.code == code_digest() or not (taught := files.read_taught()):
        return corpus, remarks
    stored_bytes = {each.file: each.sha256 for each in taught.origins}
    if any(stored_bytes.get(each.file, each.sha256) != each.sha256 for each in corpus.origins):
        return corpus, remarks
    is_all_new = had_other_readers(manifest)
    restored: dict[str, Any] = {}
    for name in ("documents", "examples", "questions"):
        then, stored = manifest.data[name], getattr(taught, name)
        own = stored[len(stored) - then.count :]  # What earlier runs taught comes first.
        is_changed = fingerprint(getattr(corpus, name)) != then == fingerprint(own)
        if is_changed and (is_all_new or name in reader.open_to_reading):
            restored[name] = own
    if not restored or (not is_all_new and _is_edited(reader.as_typed, manifest)):
        return corpus, remarks
    return replace(corpus, **restored), remarks or [
        f"The {' and '.join(restored)} now read otherwise than when the run began, so it goes on "
        "with those that it stored. To teach them as they read now, choose a new --out."
    ]


def _is_edited(documents: Sequence[Document], manifest: Manifest) -> bool:
    return any(
        fingerprint(group).sha256[:12] != manifest.document_digests.get(str(group[0].id))
        for group in group_paraphrases(documents)
    )


def model_of(files: RunFiles) -> str | None:
    """The model that was asked for, even by a run that was killed as it began."""
    if not files.is_run():
        return None
    manifest = files.read_manifest()
    return manifest.update.of if manifest.update else manifest.model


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
    items, remarks = build_material(corpus, writer, file, earlier)
    if files and stored is not None and stored != items:
        raise UserError(
            f"The run in {files.path} cannot go on, because --material differs from the material "
            "that it stored. Leave out --material, or choose a new --out."
        )
    return items, remarks
