"""End training on time when its steps turn out slower than they were timed."""

import time
from dataclasses import dataclass

from factloom.model.processes import on_first


@dataclass
class Deadline:
    """Leaves steps out all along, so that the rate still rises and falls as it was planned."""

    at: float
    """By `time.monotonic`."""
    steps: int
    skipped: int = 0
    _seen: int = 0
    _began: float = 0.0
    _just_skipped: bool = False

    def skips(self) -> bool:
        """Ask once before each step. No two in a row are left out, nor is the last."""
        now = time.monotonic()
        self._began = self._began if self._seen else now
        self._seen += 1
        due = self._began + (self.at - self._began) * self._seen / self.steps
        may = 1 < self._seen < self.steps and not self._just_skipped
        self._just_skipped = on_first(bool, may and now > due)
        self.skipped += self._just_skipped
        return self._just_skipped
