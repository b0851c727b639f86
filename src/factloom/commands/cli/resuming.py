"""After Ctrl-C, say how to go on."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from factloom.console import Progress
from factloom.errors import Interrupted


@contextmanager
def offering_to_resume(out: Path | None, *flags: str) -> Iterator[None]:
    """Print the command as it was typed, with the folder and the `flags` that it lacked."""
    try:
        yield
    except Interrupted as stop:
        program, *words = sys.argv
        words += ["--out", str(stop.folder)] if out is None else []
        words += [flag for flag in flags if flag not in words]
        Progress().say(f"Stopped. To go on, run:\n{shlex.join([*_launcher(program), *words])}")
        raise


def _launcher(program: str) -> list[str]:
    if Path(program).name == "__main__.py":
        return [sys.executable, "-m", "factloom"]
    return [program]
