"""Read recipes from TOML, change single settings, and say plainly what is wrong with one."""

import tomllib
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import ValidationError

from factloom.console import Progress
from factloom.errors import UserError
from factloom.read.files import PathLike, read_text
from factloom.run.migrations import is_removed, migrate_recipe, overlaid
from factloom.run.settings import Recipe, Stage

SHIPPED = {file.stem: file for file in sorted(Path(__file__).parent.glob("shipped/*.toml"))}
_REMOVED = "CHANGELOG.md lists what was removed, and what to use in its place."


def load_recipe(name_or_path: PathLike, settings: Mapping[str, Any] | None = None) -> Recipe:
    """Read a shipped recipe by name, or a TOML file, and apply `settings` to it."""
    path = SHIPPED.get(str(name_or_path), Path(name_or_path))
    if not path.suffix and not path.is_file():
        raise UserError(f'Unknown recipe "{path}". Choose {", ".join(SHIPPED)}, or a TOML file.')
    try:
        fields, removed = migrate_recipe(tomllib.loads(read_text(path)))
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path} is not valid TOML: {error}.") from None
    if removed:
        Progress().say(f"{path} is used without {', '.join(removed)}. {_REMOVED}")
    return change(recipe_from(fields, str(path)), settings or {})


def recipe_from(fields: Mapping[str, Any], origin: str = "The recipe") -> Recipe:
    """What `fields` leave out comes from the recipe that they extend, and from its first stage."""
    own = dict(fields)
    if (name := own.pop("extends", None)) is None:
        return _validate(own, origin)
    if not isinstance(name, str) or name not in SHIPPED:
        raise UserError(f'{origin}: "extends" is one of {", ".join(SHIPPED)}, not {name!r}.')
    under = load_recipe(name).model_dump()
    if isinstance(stages := own.get("stages"), list):
        first: dict[str, Any] = next(iter(under["stages"]), {})
        own["stages"] = [overlaid(first, s) if isinstance(s, dict) else s for s in stages]
    return _validate(overlaid(under, own), origin)


def change(recipe: Recipe, settings: Mapping[str, Any]) -> Recipe:
    """Set dotted keys in order. A stage's key without `stages.N.` applies to every stage."""
    for key, value in settings.items():
        if is_removed(key):
            raise UserError(f'There is no longer a setting "{key}". {_REMOVED}')
        fields = recipe.model_dump()
        head, *rest = key.split(".")
        if head in Stage.model_fields:
            for stage in fields["stages"]:
                _set_in_stage(stage, [head, *rest], value)
        elif head == "stages" and rest:
            numbers = [str(number) for number in range(len(recipe.stages))]
            if rest[0] not in numbers or len(rest) < 2:
                raise UserError(
                    f'The setting "{key}" names no stage\'s key. Write stages.N.KEY, where N is '
                    f"one of this recipe's stages: {', '.join(numbers) or 'it has none'}."
                )
            _set_in_stage(fields["stages"][int(rest[0])], rest[1:], value)
        else:
            _set(fields, [head, *rest], value)
        recipe = _validate(fields, f"The setting {key}={value}")
    return recipe


def to_toml(recipe: Recipe) -> str:
    return tomli_w.dumps(recipe.model_dump())


def flatten(recipe: Recipe) -> dict[str, Any]:
    """Every setting under its dotted key."""

    def walk(value: Any, path: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
        if isinstance(value, dict | list):
            for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
                yield from walk(inner, (*path, str(key)))
        else:
            yield ".".join(path), value

    return dict(walk(recipe.model_dump(), ()))


def _set_in_stage(stage: dict[str, Any], path: list[str], value: Any) -> None:
    if path == ["epochs"]:  # Else a fixed length would overrule it without a word.
        stage["steps"] = "auto"
    _set(stage, path, value)


def _set(fields: dict[str, Any], path: list[str], value: Any) -> None:
    for key in path[:-1]:
        if not isinstance(fields.get(key), dict):
            fields[key] = {}
        fields = fields[key]
    fields[path[-1]] = value


def _validate(fields: dict[str, Any], origin: str) -> Recipe:
    try:
        return Recipe.model_validate(fields)
    except ValidationError as error:
        problems = error.errors()
        # A misspelt key also makes the right one go missing, and is the better thing to name.
        first = next((each for each in problems if each["type"] == "extra_forbidden"), problems[0])
    # pydantic adds the branch of a union to the path, and reports each branch.
    path = [str(part) for part in first["loc"] if not _names_a_type(str(part))]
    key = ".".join(path)
    if first["type"] == "extra_forbidden":
        raise UserError(f'{origin}: unknown key "{key}". {_suggestion(path)}')
    if first["type"] == "missing":
        raise UserError(f'{origin}: "{key}" is missing. Add at least one [[stages]] table.')
    branches = [each for each in problems if each["loc"][: len(path)] == first["loc"][: len(path)]]
    wanted = " or ".join(each["msg"].removeprefix("Input should be ") for each in branches)
    raise UserError(f'{origin}: "{key}" should be {wanted}, not {first["input"]!r}.')


def _names_a_type(part: str) -> bool:
    return part == "bool" or part.startswith(("constrained-", "literal["))


def _suggestion(path: list[str]) -> str:
    keys = [key.removeprefix("stages.0.") for key in flatten(Recipe(stages=[Stage()]))]
    typed = ".".join(path[2:] if path[0] == "stages" else path)
    if typed in keys:
        return "It belongs at another level: docs/settings.md shows where."
    close = [key for key in keys if key.endswith(f".{typed}")] or get_close_matches(typed, keys, 1)
    return f'Did you mean "{close[0]}"?' if close else f"The keys are: {', '.join(keys)}."
