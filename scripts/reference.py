"""Write docs/settings.md and docs/commands.md from the code. Run it after changing either."""

import json
from collections.abc import Iterator
from pathlib import Path

from typer.main import get_command

from factloom.commands.cli.commands import app
from factloom.run.settings import Recipe, Settings, Stage

DOCS = Path(__file__).parents[1] / "docs"
NOTE = "<!-- Written by scripts/reference.py -->"


def table(title: str, header: str, rows: list[str]) -> list[str]:
    return [f"## {title}", "", header, "|".join(["---"] * len(header.split("|"))), *rows, ""]


def setting_rows(settings: type[Settings], prefix: str = "") -> Iterator[str]:
    for name, field in settings.model_fields.items():
        if isinstance(field.default, Settings):
            yield from setting_rows(type(field.default), f"{name}.")
        elif name != "stages":
            yield f"`{prefix}{name}` | {json.dumps(field.default)} | {field.description}"


def pages() -> dict[str, str]:
    settings = ["# Settings", NOTE, "", "A [recipe](recipes.md) holds these.", ""]
    for title, kind in (("A stage", Stage), ("The run", Recipe)):
        settings += table(title, "Key | Default | Meaning", list(setting_rows(kind)))
    usages, meanings = list[str](), set[str]()
    for name, command in vars(get_command(app))["commands"].items():
        flags = [each for each in command.params if each.param_type_name == "option"]
        places = [each.metavar or each.name.upper() for each in command.params if each not in flags]
        listed = " ".join(f"`{each.opts[0]}`" for each in flags)
        usages.append(f"`{' '.join([name, *places])}` | {command.help.splitlines()[0]} | {listed}")
        meanings |= {f"`{each.opts[0]}` | {each.help}" for each in flags}
    commands = ["# Commands", NOTE, "", *table("Usage", "Command | Purpose | Flags", usages)]
    commands += table("Flags", "Flag | Meaning", sorted(meanings))
    return {"settings.md": "\n".join(settings), "commands.md": "\n".join(commands)}


if __name__ == "__main__":
    for name, text in pages().items():
        (DOCS / name).write_text(text, encoding="utf-8")
