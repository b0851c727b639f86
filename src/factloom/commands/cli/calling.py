"""Turn a command's flags into a call of the public function that has the same parameters."""

import shlex
import sys
import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import factloom
from factloom.console import Progress
from factloom.errors import Interrupted, UserError


def call(function: str, flags: Mapping[str, Any]) -> Any:
    """It is given by name, since torch takes seconds to import, and a typo should not wait."""
    given = {
        name: _PARSERS[name](value) if name in _PARSERS else value
        for name, value in flags.items()
        if name != "as_json" and value not in (None, [])
    }
    _require_paths(given)
    try:
        return getattr(factloom, function)(**given)
    except Interrupted as stop:
        program, *words = sys.argv
        words += [] if flags["out"] else ["--out", str(stop.folder)]
        words += ["--resume"] if flags.get("resume") is False else []
        is_module = Path(program).name == "__main__.py"
        launcher = [sys.executable, "-m", "factloom"] if is_module else [program]
        Progress().say(f"Stopped. To go on, run:\n{shlex.join([*launcher, *words])}")
        raise


def parse_settings(pairs: list[str] | None) -> dict[str, Any]:
    """Read each value as TOML, and a bare word as a string. Python's True and False will do."""
    settings: dict[str, Any] = _parse_pairs(pairs or [], "--set takes KEY=VALUE")
    for key, value in settings.items():
        spelt = value.lower() if value in ("True", "False") else value
        with suppress(tomllib.TOMLDecodeError):
            settings[key] = tomllib.loads(f"value = {spelt}")["value"]
    return settings


def _parse_pairs(pairs: list[str], usage: str) -> dict[str, str]:
    parsed = {}
    for pair in pairs:
        key, _, value = map(str.strip, pair.partition("="))
        if not (key and value):
            raise UserError(f'{usage}, not "{pair}".')
        parsed[key] = value
    return parsed


_PARSERS: Mapping[str, Callable[[Any], Any]] = {
    "settings": parse_settings,
    "columns": lambda pairs: _parse_pairs(pairs, "--column takes OURS=YOURS, such as text=body"),
    "roles": lambda pairs: _parse_pairs(pairs, "--role takes ROLE=MODEL"),
    "arms": lambda text: [each.strip() for each in text.split(",") if each.strip()],
}


def _require_paths(given: Mapping[str, Any]) -> None:
    inputs = [given.get(name) for name in ("run", "questions", "examples", "material")]
    paths = [str(each) for each in (*given.get("documents", ()), *inputs) if each]
    for each in (given.get(name, "") for name in ("run_or_model", "model", "recipe")):
        if each.startswith((".", "/")) or each.endswith(".toml"):  # Or it may be a name.
            paths.append(each)
    for each in paths:
        if not (each.startswith("hf:") or "://" in each or Path(each).exists()):
            raise UserError(f"{each} does not exist. Check the path.")
