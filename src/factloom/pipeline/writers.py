"""Open the writer that a user names."""

from factloom.console import Narrator
from factloom.errors import UserError
from factloom.material.rules.writer import RulesWriter
from factloom.material.writers import Writer
from factloom.material.written.writer import ModelWriter
from factloom.recipes.settings import Recipe
from factloom.speakers.opening import open_speaker

BY_RULES = ("auto", RulesWriter.name)


def rules_for(recipe: Recipe) -> RulesWriter:
    styles = (stage.drill_style for stage in recipe.stages)
    return RulesWriter(tuple(dict.fromkeys(filter(None, styles))))


def open_model_writer(name: str, model: str | None, narrator: Narrator) -> ModelWriter | None:
    """None stands for the rules, which differ from recipe to recipe. `model` is the taught one."""
    if name in BY_RULES:
        return None
    if name == "self" and model is None:
        raise UserError("prepare teaches no model, so name the model itself as --writer.")
    return ModelWriter(open_speaker(model if model and name == "self" else name), narrator)


def open_writer(name: str, recipe: Recipe, model: str | None, narrator: Narrator) -> Writer:
    rules = rules_for(recipe)
    if name not in BY_RULES and not rules.styles:
        raise UserError(
            "This recipe trains on no questions, so it has no use for --writer. "
            "Leave that out, or set drills.per_fact."
        )
    return open_model_writer(name, model, narrator) or rules


def require_one_source(writer: str, material: object) -> None:
    if material is not None and writer != "auto":
        raise UserError("--material is already written, so it has no use for --writer. Give one.")
