"""Run a command, and turn the ways it can fail into one message and an exit status."""

import io
import sys
from typing import NoReturn

from factloom.commands.cli.allocator import keep_freed_memory
from factloom.commands.cli.commands import app
from factloom.console import Progress
from factloom.errors import TrainingError, UserError


def main() -> None:
    keep_freed_memory()
    if isinstance(sys.stdout, io.TextIOWrapper):  # A pipe's encoding may lack a user's letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="factloom")
    except UserError as error:
        _stop(error, 2)
    except (TrainingError, OSError) as error:
        _stop(error, 1)


def _stop(error: Exception, status: int) -> NoReturn:
    Progress().say(f"Error: {error}")
    sys.exit(status)
