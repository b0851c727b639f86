"""The command that writes a model for other tools."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import factloom
from factloom.cli import options, output


def export(
    run: Annotated[Path, Argument(metavar="RUN", help="A finished run's folder.")],
    to: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    as_json: options.Json = False,
) -> None:
    """Write a run's model for other tools, with its prompt format and its scores."""
    output.show_path("model", factloom.export(run, to=to), as_json=as_json)
