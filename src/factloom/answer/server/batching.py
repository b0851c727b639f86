"""Answer the questions that are waiting together, which costs little more than answering one."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate, islice

from factloom.answer.answer import Answer

_LARGEST_BATCH = 64
_MOST_BATCH_BYTES = 3000
"""A batch cannot be stopped, so this bounds the work that is done for clients who have gone."""
_MOST_WAITING = 512
_SECONDS_TO_GATHER = 0.005


class Busy(Exception):
    """Too many questions are waiting."""


class Batcher:
    """The model works on one thread of its own, so the server stays free to listen."""

    def __init__(self, answer_all: Callable[[Sequence[str]], list[Answer]]) -> None:
        self._answer_all = answer_all
        self._thread = ThreadPoolExecutor(max_workers=1)
        self._waiting: dict[asyncio.Future[Answer], str] = {}
        self._working: asyncio.Task[None] | None = None

    async def answer(self, question: str) -> Answer:
        """Cancelling this takes the question out of the queue."""
        if len(self._waiting) >= _MOST_WAITING:
            raise Busy
        future: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self._waiting[future] = question
        if self._working is None or self._working.done():
            self._working = asyncio.create_task(self._work())
        try:
            return await future
        finally:
            self._waiting.pop(future, None)

    async def _work(self) -> None:
        while self._waiting:
            await asyncio.sleep(_SECONDS_TO_GATHER)
            if first := self._next_batch():
                await self._settle({future: self._waiting.pop(future) for future in first})

    def _next_batch(self) -> list[asyncio.Future[Answer]]:
        first = list(islice(self._waiting, _LARGEST_BATCH))
        sizes = accumulate(len(self._waiting[each].encode()) for each in first)
        return first[: max(1, sum(size <= _MOST_BATCH_BYTES for size in sizes))]

    async def _settle(self, batch: dict[asyncio.Future[Answer], str]) -> None:
        """A batch that fails is tried again one by one, so that a question fails only itself."""
        run = asyncio.get_running_loop().run_in_executor
        try:
            answers = await run(self._thread, self._answer_all, list(batch.values()))
        except Exception as error:
            for future, question in batch.items():
                if future.done():
                    continue
                if len(batch) == 1:
                    future.set_exception(error)
                else:
                    await self._settle({future: question})
            return
        for future, answer in zip(batch, answers, strict=True):
            if not future.done():
                future.set_result(answer)
