"""The arguments that several commands share."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from factloom.errors import UserError

Documents = Annotated[
    list[Path],
    Argument(
        metavar="DOCS",
        help="Files (text, Markdown, PDF, Office, HTML, EPUB, tables...), folders or hf:DATASET.",
    ),
]
RunOrModel = Annotated[
    str,
    Argument(metavar="RUN_OR_MODEL", help="A run's folder, a model's folder or a name on the hub."),
]
_QUESTIONS = Option(metavar="FILE", help="A table of questions to measure with. Never trained on.")
Questions = Annotated[Path, _QUESTIONS]
OptionalQuestions = Annotated[Path | None, _QUESTIONS]
Examples = Annotated[
    Path | None, Option(metavar="FILE", help="A table of question-answer pairs to train on.")
]
Writer = Annotated[
    str,
    Option(
        metavar="NAME",
        help="What writes the questions to train on: auto, small, self, a model or MODEL@URL.",
    ),
]
Material = Annotated[
    Path | None, Option(metavar="FILE", help="Train on this file from `factloom prepare`.")
]
Judge = Annotated[
    str | None,
    Option(metavar="MODEL", help="A chat model, or MODEL@URL, that also marks the answers."),
]
MinConfidence = Annotated[
    float | None,
    Option(metavar="P", help="Below this, say that it does not know. Default: 0.5; in memory, 0."),
]
Encoding = Annotated[str, Option(metavar="NAME", help="That of every text file, such as cp1252.")]
Columns = Annotated[
    list[str] | None,
    Option(
        "--column",
        metavar="OURS=YOURS",
        help="Your name for the column text, title, id, question, answer or doc_id.",
    ),
]
Model = Annotated[
    str | None,
    Option(
        metavar="NAME_OR_DIR",
        help="A Hugging Face model, or a run to add to. Default: one that suits this machine.",
    ),
]
Recipe = Annotated[
    str, Option(metavar="NAME_OR_TOML", help="default, plain, paper, cascade, or a TOML file.")
]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a recipe setting, such as sam.rho=0.05."),
]
Minutes = Annotated[float | None, Option(metavar="N", help="Fit the whole command into this time.")]
Device = Annotated[str, Option(metavar="NAME", help="auto, cpu, cuda or mps.")]
Seed = Annotated[int, Option(metavar="N", help="Decides the texts' order and augmentation.")]
RunOut = Annotated[
    Path | None, Option(metavar="RUN", help="A new or empty folder. Default: one under runs/.")
]
ComparisonOut = Annotated[
    Path | None,
    Option(metavar="DIR", help="The output folder. Runs that are finished in it are kept."),
]
Resume = Annotated[bool, Option("--resume", help="Go on with the run in --out.")]
KeepModels = Annotated[bool, Option("--keep-models", help="Save every run's trained model.")]
Json = Annotated[bool, Option("--json", help="Write one JSON object to stdout.")]


def parse_settings(pairs: list[str] | None) -> dict[str, Any]:
    """Read each value as TOML, and a bare word as a string."""
    settings = {}
    for pair in pairs or ():
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not (key and equals and value):
            raise UserError(f'--set takes KEY=VALUE, such as --set epochs=10, not "{pair}".')
        try:
            settings[key] = tomllib.loads(f"value = {value}")["value"]
        except tomllib.TOMLDecodeError:
            settings[key] = value
    return settings


def parse_list(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def parse_columns(pairs: list[str] | None) -> dict[str, str]:
    return {ours.strip(): yours for ours, _, yours in (pair.partition("=") for pair in pairs or ())}


def parse_roles(pairs: list[str] | None) -> dict[str, str]:
    roles = {role: model for role, _, model in (pair.partition("=") for pair in pairs or ())}
    if not all(roles.values()):
        raise UserError("--role takes ROLE=MODEL, such as --role judge=mine@http://127.0.0.1/v1.")
    return roles
