"""An OpenAI-compatible endpoint as a generator."""

import json
import re
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Event, Lock, Thread

from factloom.console import Progress, counted, duration
from factloom.errors import TrainingError
from factloom.model.generators.completions import Completion, read_completion
from factloom.model.generators.generator import Reply, Request, TextGenerator
from factloom.model.generators.keys import split_endpoint
from factloom.model.generators.service import Failure, Rejection, Service, Silence

_AT_ONCE = 8
_SECONDS_BETWEEN_LOOKS, _SECONDS_BETWEEN_NOTICES = 0.5, 60
_THINKING_TOKENS = 8192
_BYTES_A_TOKEN = 4
_LASTING_FIELDS = ("id", "root", "parent", "meta", "digest", "owned_by")
_CLOCK_SECONDS = 600
_ROLES = ("user", "assistant")
_TRIVIAL = Request(("Reply with one word: yes.",), 1024)
# Each option, with the words by which a service blames it. The first are missed the least.
_BLAMED_BY = {
    "seed": "seed",
    "temperature": "temperature",
    "max_tokens": "token|context",
    "max_completion_tokens": "token|context",
}

_Outcome = tuple[int, Reply | Exception]


class Endpoint(TextGenerator):
    def __init__(
        self,
        description: str,
        progress: Progress | None = None,
        *,
        key: str | None = None,
        may_think: bool = True,
    ) -> None:
        """`key` stands in for the user's. Unless it `may_think`, an empty reply is final."""
        self._model, url = split_endpoint(description)
        self.name = f"{self._model} at {url.netloc.rpartition('@')[2]}"
        self.identity = self.name + url.path.rstrip("/")
        self._service = Service(self.name, url, key)
        self._progress, self._may_think = progress or Progress(quiet=True), may_think
        self._options = list(_BLAMED_BY)
        self._opens_unmarked: bool | None = None
        self._finding_out = Lock()
        self._last_warned = -float("inf")

    def replies(self, requests: Sequence[Request]) -> Iterator[dict[int, Reply]]:
        waiting, unwanted = deque(enumerate(requests)), Event()
        outcomes: SimpleQueue[_Outcome] = SimpleQueue()
        silences = 0
        try:
            for _ in requests[:_AT_ONCE]:
                # Python would wait for a pool's threads at exit, even after Ctrl-C.
                Thread(target=self._work, args=(waiting, outcomes, unwanted), daemon=True).start()
            for _ in requests:
                place, outcome = self._wait_for(outcomes)
                silences = silences + 1 if isinstance(outcome, Silence) else 0
                if silences == _AT_ONCE:
                    raise TrainingError(f"{outcome} Check the server, and run the command again.")
                if isinstance(outcome, Failure):
                    outcome = Reply(failure=str(outcome))
                if isinstance(outcome, Exception):
                    raise outcome from None
                yield {place: outcome}
        finally:
            unwanted.set()

    def version(self) -> str:
        """What the service says of the model. A server of one model may go by any name."""
        listed = self._service.models()
        own = [each for each in listed if each.get("id") in (self._model, f"{self._model}:latest")]
        if len(found := own or listed) != 1:
            return ""
        # Ollama gives the time that the model was made, and some others the time of asking.
        made = found[0].get("created")
        is_lasting = isinstance(made, int) and abs(time.time() - made) > _CLOCK_SECONDS
        return json.dumps([*map(found[0].get, _LASTING_FIELDS), is_lasting and made])

    def cost(self, requests: Sequence[Request]) -> str:
        sent = sum(len(turn.encode()) for each in requests for turn in each.turns) // _BYTES_A_TOKEN
        most = sum(each.most_tokens for each in requests)
        return f"about {counted(sent, 'token')} sent, and up to {most:,} back, plus any thinking"

    def _wait_for(self, outcomes: SimpleQueue[_Outcome]) -> _Outcome:
        """Tell the user of any retries, and of a long wait."""
        started = last_notice = time.monotonic()
        outcome = None
        while outcome is None:
            with suppress(Empty):
                outcome = outcomes.get(timeout=_SECONDS_BETWEEN_LOOKS)
            now, trouble, self._service.trouble = time.monotonic(), self._service.trouble, ""
            if trouble and now - self._last_warned >= _SECONDS_BETWEEN_NOTICES:
                self._last_warned = last_notice = now
                self._progress.say(f"Trying again: {trouble}")
            elif outcome is None and now - last_notice >= _SECONDS_BETWEEN_NOTICES:
                last_notice = now
                self._progress.say(f"No reply from {self.name} for {duration(now - started)}.")
        return outcome

    def _work(
        self, waiting: deque[tuple[int, Request]], outcomes: SimpleQueue[_Outcome], unwanted: Event
    ) -> None:
        with suppress(IndexError):  # None is left.
            while not unwanted.is_set():
                place, request = waiting.popleft()
                try:
                    outcomes.put((place, self._reply(request, unwanted)))
                except Exception as error:
                    outcomes.put((place, error))

    def _reply(self, request: Request, unwanted: Event) -> Reply:
        got = self._complete(request, unwanted)
        if self._may_think and got.cut and self._was_thinking(got, unwanted):
            got = self._complete(request, unwanted, _THINKING_TOKENS)
            is_all_thought = not got.answer or (self._opens_unmarked and not got.has_thoughts)
            if got.cut and is_all_thought:
                raise Failure(f"{self.name} ran out of tokens before it began its answer.")
        return Reply(got.answer, got.cut)

    def _was_thinking(self, cut: Completion, unwanted: Event) -> bool:
        """Unmarked thoughts look like an answer until they end, so a whole reply has to tell."""
        if cut.has_thoughts or not cut.answer:
            return True
        with self._finding_out:
            if self._opens_unmarked is None:
                self._opens_unmarked = False
                with suppress(Failure):
                    self._complete(_TRIVIAL, unwanted)
            return self._opens_unmarked

    def _complete(self, request: Request, unwanted: Event, more_tokens: int = 0) -> Completion:
        """Leave out options until the service takes the request.

        Ollama knows only max_tokens, and OpenAI's reasoning models only the other name. With
        neither, a server gives what its context has room for.
        """
        turns = [{"role": _ROLES[n % 2], "content": t} for n, t in enumerate(request.turns)]
        values = {"seed": request.seed, "temperature": request.temperature}
        options, left_out = list(self._options), None
        while True:
            limits = [each for each in options if each not in values]
            sent = {each: values[each] for each in options if each in values}
            sent |= dict.fromkeys(limits[:1], request.most_tokens + more_tokens)
            try:
                body = self._service.post(
                    {"model": self._model, "messages": turns, **sent}, unwanted
                )
                break
            except Rejection as rejection:
                if not sent:
                    raise
                said = rejection.body
                blamed = [each for each in sent if re.search(_BLAMED_BY[each], said, re.IGNORECASE)]
                options.remove(left_out := [*blamed, *sent][0])
        # Only the last is sure to have been at fault, and a limit may suit other requests.
        if left_out in values or (left_out and limits):
            self._options = [each for each in self._options if each != left_out]
        if (completion := read_completion(body)) is None:
            raise Failure(f"{self.name} sent something that is no chat completion.")
        if completion.opens_unmarked:
            self._opens_unmarked = True
        return completion
