"""What factloom says while it works. All of it goes to stderr, and users' text stays text."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_SECONDS_BETWEEN_LOG_LINES = 30


class Advance(Protocol):
    def __call__(self, count: int, remark: str = "") -> None:
        """Take the count done so far, and a remark to show beside it."""


def printable(text: str) -> str:
    """Show control characters as escapes, so that a document cannot steer the terminal."""
    return _CONTROL_CHARACTERS.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def speaks() -> bool:
    """Of several processes, only the first does."""
    return os.environ.get("RANK", "0") == "0"


def plain_console(*, quiet: bool = False, **options: Any) -> Console:
    """A console that reads no markup in what it is given."""
    quiet = quiet or not speaks()
    return Console(markup=False, emoji=False, highlight=False, quiet=quiet, **options)


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@dataclass(frozen=True)
class Narrator:
    """Messages and progress bars, unless `quiet`."""

    quiet: bool = False

    def say(self, message: str) -> None:
        plain_console(stderr=True, quiet=self.quiet).print(printable(message), soft_wrap=True)

    @contextmanager
    def track(self, label: str, total: int, done: int = 0) -> Iterator[Advance]:
        """Show a bar with the time left. A log file gets a line now and then instead."""
        console = plain_console(stderr=True, quiet=self.quiet)
        if not console.is_terminal:
            yield self._log_lines(label, total, done)
            return
        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeRemainingColumn(),
            TextColumn("left  {task.fields[remark]}", markup=False),
        )
        with Progress(*columns, console=console, transient=True, speed_estimate_period=300) as bar:
            task = bar.add_task(label, total=total, completed=done, remark="")
            yield lambda count, remark="": bar.update(task, completed=count, remark=remark)

    def _log_lines(self, label: str, total: int, done: int) -> Advance:
        started = last_line = time.monotonic()

        def advance(count: int, remark: str = "") -> None:
            nonlocal last_line
            now = time.monotonic()
            if now - last_line >= _SECONDS_BETWEEN_LOG_LINES and count > done:
                last_line = now
                left = (now - started) / (count - done) * (total - count)
                self.say(f"{label} {count}/{total}, {duration(left)} left  {remark}".rstrip())

        return advance
