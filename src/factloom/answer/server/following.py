"""Move to a new run when the link that is served comes to point at one."""

import gc
from collections.abc import Callable, Iterator
from pathlib import Path
from threading import Event

from factloom.answer.server.app import Served
from factloom.console import Progress
from factloom.run.folder import RunFiles

_SECONDS_BETWEEN_LOOKS = 1.0


class Follower:
    """Make it before the first run is loaded, so that no move is missed."""

    def __init__(self, path: Path, load: Callable[[Path], Served], progress: Progress) -> None:
        self._path, self._load, self._progress = path.absolute(), load, progress
        self._seen = self._look()
        self._stopped = Event()

    def close(self) -> None:
        self._stopped.set()

    def __iter__(self) -> Iterator[Served]:
        """Yield each new run once it can answer."""
        while not self._stopped.wait(_SECONDS_BETWEEN_LOOKS):
            target, _ = now = self._look()
            if now == self._seen or not target.exists():
                continue
            self._seen = now
            gc.collect()  # The run before last may still hold its memory.
            try:
                yield self._load(target)
            except Exception as error:  # No fault of a new run may stop the one that works.
                self._progress.say(f"{target} cannot be served, so the run before stays. {error}")
            else:
                self._progress.say(f"Now serving {target.name}.")

    def _look(self) -> tuple[Path, bool]:
        """A run that was unfinished gets another try when it ends."""
        target = self._path.resolve()
        return target, RunFiles(target).results.exists()
