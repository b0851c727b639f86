"""Open the writer that a user names."""

import os
from collections.abc import Iterable, Sequence

from factloom.console import Narrator
from factloom.data.corpus import Document
from factloom.errors import UserError
from factloom.material.rules.writer import RulesWriter
from factloom.material.writers import Writer
from factloom.material.written.large_writer import LargeModelWriter
from factloom.material.written.small_writer import SmallModelWriter
from factloom.material.written.writer import ModelWriter
from factloom.pipeline.auto_writer import WRITER_VARIABLE, choose_writer
from factloom.run.settings import Recipe
from factloom.speakers.keys import require_own_keys
from factloom.speakers.opening import open_speaker

AUTO = "auto"


def rules_for(recipe: Recipe) -> RulesWriter:
    return RulesWriter(any(stage.reads_questions for stage in recipe.stages))


def open_model_writer(
    name: str,
    recipes: Iterable[Recipe],
    documents: Sequence[Document],
    model: str | None,
    narrator: Narrator,
) -> ModelWriter | None:
    """None stands for the rules. `model` is the taught one."""
    is_named = name != AUTO
    if not is_named:
        if not any(rules_for(each).is_wanted for each in recipes):
            return None
        name = choose_writer(documents, model, narrator)
    if name == RulesWriter.name:
        return None
    if name == "self" and model is None:
        raise UserError("prepare teaches no model, so name the model itself as --writer.")
    speaker = open_speaker(model if model and name == "self" else name, narrator)
    kind = SmallModelWriter if speaker.is_small else LargeModelWriter
    return kind(speaker, narrator, must_succeed=is_named)


def open_writer(
    name: str, recipe: Recipe, documents: Sequence[Document], model: str | None, narrator: Narrator
) -> Writer:
    rules = rules_for(recipe)
    if name not in (AUTO, RulesWriter.name) and not rules.is_wanted:
        raise UserError(
            "This recipe trains on no questions, so it has no use for --writer. "
            "Leave that out, or set drills.per_fact."
        )
    return open_model_writer(name, [recipe], documents, model, narrator) or rules


def require_keys_apart(writer: str, judge: str | None) -> None:
    require_own_keys(os.environ.get(WRITER_VARIABLE) if writer == AUTO else writer, judge)


def require_one_source(writer: str, material: object) -> None:
    if material is not None and writer != AUTO:
        raise UserError("--material is already written, so it has no use for --writer. Give one.")
