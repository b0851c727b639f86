"""Contenders take their steps in turn, so that a machine's changing speed slows all of them alike.

Each has a process of its own, since a process's peak memory cannot be reset.
"""

import multiprocessing
import resource
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection

import torch

from factloom.commands.cli.allocator import keep_freed_memory

Lap = Callable[[], None]
"""A contender calls it after each step. It returns when the next one is due."""

Step = Callable[[], tuple[float, int]]
"""Has a contender take a step. Returns its seconds, and the most bytes held so far."""


def clock() -> float:
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


@contextmanager
def started(contender: Callable[[Lap], None]) -> Iterator[Step]:
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(target=_serve, args=(contender, theirs))
    process.start()
    theirs.close()  # Or else a contender that fails would be waited for.

    def step() -> tuple[float, int]:
        ours.send(None)
        return ours.recv()

    try:
        yield step
    finally:
        process.terminate()
        process.join()


def _serve(contender: Callable[[Lap], None], referee: Connection) -> None:
    keep_freed_memory()  # TRL gets our allocator settings too.
    referee.recv()
    began = clock()

    def lap() -> None:
        nonlocal began
        referee.send((clock() - began, _peak_bytes()))
        referee.recv()
        began = clock()

    contender(lap)


def _peak_bytes() -> int:
    if torch.cuda.is_available():
        return torch.cuda.max_memory_allocated()
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
