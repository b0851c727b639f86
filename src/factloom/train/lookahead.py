"""Make the next step's batch in a second thread, while this step is computed."""

from collections.abc import Callable
from concurrent.futures import Executor, Future, wait
from dataclasses import dataclass, field
from typing import Generic, TypeVar

T = TypeVar("T")


@dataclass
class Lookahead(Generic[T]):
    """`make` must depend on the step alone. Then it cannot matter when or where it runs."""

    make: Callable[[int], T]
    steps: int
    thread: Executor
    _begun: dict[int, Future[T]] = field(default_factory=dict)

    def begin(self, step: int) -> None:
        if step < self.steps and step not in self._begun:
            self._begun[step] = self.thread.submit(self.make, step)

    def finish(self) -> None:
        """Leave the thread idle. A failure keeps until its own step is taken."""
        wait(self._begun.values())

    def take(self, step: int) -> T:
        return self._begun.pop(step).result() if step in self._begun else self.make(step)
