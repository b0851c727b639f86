"""Every name, argument and flag of release df53582, as recorded from that release."""

import inspect
import json
from pathlib import Path

from typer.main import get_command

import factloom
from factloom.commands.cli.commands import app

# CHANGELOG.md has the upgrade step for each of these defaults.
NOW_BY_THE_MODE = {
    "Predictor": "min_confidence",
    "load": "min_confidence",
    "factloom ask": "--min-confidence",
}


def public_names():
    """For each name and command, each argument's default, and its place if it has one."""
    found = {}
    for name in factloom.__all__:
        thing = getattr(factloom, name)
        if name.endswith("Error"):
            found[name] = {}
            continue
        found[name] = {
            each.name: [None if each.kind == each.KEYWORD_ONLY else place, repr(each.default)]
            for place, each in enumerate(inspect.signature(thing).parameters.values())
        }
    for name, command in get_command(app).commands.items():
        found[f"factloom {name}"] = {
            each.opts[0]: [each.required, repr(each.default)] for each in command.params
        }
    return found


def test_what_was_released_is_still_there_and_nothing_new_is_required():
    released = json.loads((Path(__file__).parent / "recorded/public_names.json").read_text())
    del released["Comparison"]["format_version"]  # It follows the format.
    for name, argument in NOW_BY_THE_MODE.items():
        released[name][argument][1] = "None"
    found, no_default = public_names(), repr(inspect.Parameter.empty)
    for name, arguments in released.items():
        assert {key: found[name].get(key) for key in arguments} == arguments, name
        for key in found[name].keys() - arguments.keys():
            required, default = found[name][key]
            assert required is not True, (name, key)
            assert default != no_default, (name, key)
