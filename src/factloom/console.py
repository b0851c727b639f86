"""What factloom says while it works. All of it goes to stderr, and users' text stays text."""

import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import dropwhile
from threading import Event, Thread
from typing import Any, Protocol

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_SECONDS_BETWEEN_LOG_LINES = 30
_TELLING_SHARE = 0.2
"""Once this much of a phase is done, its own pace alone says how long it takes."""
_BAR_WIDTH, _REDRAWS_A_SECOND = 20, 2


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


class _Bar:
    """The time that has passed, against the time that the phases still to come should take."""

    def __init__(self, label: str) -> None:
        self.started = time.monotonic()
        self.expect({label: 0.0})

    def expect(self, seconds: Mapping[str, float]) -> None:
        (self.phase, self.expected), *later = seconds.items()
        self.later, self.label = dict(later), self.phase
        self.phase_ends = time.monotonic() + self.expected

    def follow(self, label: str, total: int, done: int) -> Advance:
        started = time.monotonic()

        def advance(count: int, remark: str = "") -> None:
            self.label = f"{label} {count}/{total}  {remark}".rstrip()
            if label == self.phase and count > done:
                share = (count - done) / (total - done)
                trust = min(1, share / _TELLING_SHARE) if self.expected else 1
                at_this_pace = (time.monotonic() - started) / share
                self.phase_ends = started + trust * at_this_pace + (1 - trust) * self.expected

        self.label = label
        return advance

    def left(self) -> float:
        return max(0, self.phase_ends - time.monotonic()) + sum(self.later.values())

    def line(self) -> str:
        return f"{duration(left)} left: {self.label}" if (left := self.left()) else self.label

    def __rich__(self) -> Table:
        passed, row = time.monotonic() - self.started, Table.grid(padding=(0, 1))
        whole = passed + left if (left := self.left()) else None
        row.add_row(ProgressBar(whole, passed, _BAR_WIDTH), Text(printable(self.line())))
        return row


@dataclass(eq=False)
class Progress:
    """Messages and a progress bar, unless `quiet`. A log file gets a line now and then instead."""

    quiet: bool = False
    _bar: _Bar | None = None
    _console: Console | None = None

    def say(self, *lines: str) -> None:
        console = self._console or plain_console(stderr=True, quiet=self.quiet)
        for line in lines:
            console.print(printable(line), soft_wrap=True)

    @contextmanager
    def one_bar(self, label: str) -> Iterator[_Bar]:
        """Whatever is tracked meanwhile only changes this bar's label."""
        if self._bar:
            yield self._bar
            return
        self._bar, self._console = _Bar(label), plain_console(stderr=True, quiet=self.quiet)
        shown = Live(
            self._bar, console=self._console, transient=True, refresh_per_second=_REDRAWS_A_SECOND
        )
        try:
            with shown if self._console.is_terminal else self._log_lines(self._bar):
                yield self._bar
        finally:
            self._bar = self._console = None

    def expect(self, seconds: Mapping[str, float]) -> None:
        """Give the phases still to come, in order. The first begins now."""
        if self._bar:
            self._bar.expect(seconds)

    def begin(self, phase: str) -> None:
        if bar := self._bar:
            later = dropwhile(lambda each: each[0] != phase, bar.later.items())
            bar.expect(dict(later) or {phase: 0.0} | bar.later)

    @contextmanager
    def track(self, label: str, total: int, done: int = 0) -> Iterator[Advance]:
        with self.one_bar(label) as bar:
            yield bar.follow(label, total, done)
            bar.label = bar.phase

    @contextmanager
    def _log_lines(self, bar: _Bar) -> Iterator[None]:
        def log() -> None:
            while not ended.wait(_SECONDS_BETWEEN_LOG_LINES):
                self.say(bar.line())

        ended = Event()
        Thread(target=log, daemon=True).start()
        try:
            yield
        finally:
            ended.set()
