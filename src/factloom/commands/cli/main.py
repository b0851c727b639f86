"""Run a command, and turn the ways it can fail into one message and an exit status."""

import atexit
import gc
import io
import sys

from factloom.commands.cli.allocator import keep_freed_memory
from factloom.commands.cli.commands import app
from factloom.console import Progress
from factloom.errors import TrainingError, UserError

_OBJECTS_BETWEEN_COLLECTIONS = 20_000


def main() -> None:
    keep_freed_memory()
    # torch and transformers make a million lasting objects, which each full collection would walk.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A pipe's encoding may lack a user's letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="factloom")
    except (UserError, TrainingError, OSError) as error:
        Progress().say(f"Error: {error}")
        sys.exit(2 if isinstance(error, UserError) else 1)
