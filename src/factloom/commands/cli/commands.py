"""The commands. Each is one call into the API, whose heavy parts load only when it is made."""

from collections.abc import Callable
from importlib.metadata import version
from typing import Annotated

from typer import Exit, Option, Typer

from factloom.commands.cli import asking, comparing, exporting, output, teaching

app = Typer(
    help="Teach a language model the facts in your documents, and see what it learned.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(asked: bool) -> None:
    if asked:
        output.show_text(f"factloom {version('factloom')}")
        raise Exit


@app.callback()
def _options(
    _version: Annotated[
        bool, Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


_COMMANDS: dict[str, Callable[..., None]] = {
    "demo": teaching.demo,
    "teach": teaching.teach,
    "update": teaching.update,
    "prepare": teaching.prepare,
    "preview": teaching.preview,
    "ask": asking.ask,
    "eval": asking.evaluate,
    "serve": asking.serve,
    "report": comparing.report,
    "export": exporting.export,
    "compare": comparing.compare,
    "bench": comparing.bench,
}
for _name, _command in _COMMANDS.items():
    app.command(_name)(_command)
