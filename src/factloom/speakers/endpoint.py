"""An OpenAI-compatible endpoint as a speaker."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import openai

from factloom.console import counted
from factloom.errors import TrainingError, UserError
from factloom.speakers.speaker import Reply, Request, Speaker

KEY_VARIABLE = "FACTLOOM_API_KEY"
RETRIES = 6
_AT_ONCE = 8
_PATIENCE_SECONDS = 600
_THINKING_TOKENS = 8192
_BYTES_A_TOKEN = 4
_LONGEST_EXPLANATION = 300
_THIS_MACHINE = ("127.0.0.1", "::1", "localhost")
_ROLES = ("user", "assistant")
# OpenAI's reasoning models refuse these. Ollama knows only max_tokens, so that is tried first.
_STAND_INS = {"max_tokens": "max_completion_tokens", "temperature": None, "seed": None}
_ADVICE = {
    401: f"Check {KEY_VARIABLE}.",
    403: f"Check {KEY_VARIABLE}.",
    404: "Check the address and the model's name.",
}


class Endpoint(Speaker):
    def __init__(self, description: str, *, key: str | None = None, may_think: bool = True) -> None:
        """`key` stands in for the user's. Unless it `may_think`, an empty reply is final."""
        self._model, at, address = description.partition("@http")
        if not (self._model and at):
            raise UserError(
                "An endpoint is given as MODEL@URL, such as mine@http://127.0.0.1:8000/v1."
            )
        try:
            url = urlsplit(f"http{address}")
            _ = url.port
        except ValueError as error:
            raise UserError(f"The address for {self._model} is not valid: {error}.") from None
        self.name = f"{self._model} at {url.netloc.rpartition('@')[2]}"
        self.identity = self.name + url.path.rstrip("/")
        self._key = key or os.environ.get(KEY_VARIABLE, "").strip()
        self._may_think = may_think
        self._refused: set[str] = set()
        self._client = openai.OpenAI(
            base_url=url._replace(query="").geturl(),
            default_query=dict(parse_qsl(url.query)),
            # Left to itself, the library would send OPENAI_API_KEY to whatever host was named.
            api_key=self._key or "none",
            max_retries=RETRIES,
            timeout=_PATIENCE_SECONDS,
            # A proxy would carry the text off this machine, and could not reach the server.
            http_client=openai.DefaultHttpxClient(trust_env=url.hostname not in _THIS_MACHINE),
        )

    def replies(self, requests: Sequence[Request]) -> Iterator[dict[int, Reply]]:
        pool = ThreadPoolExecutor(_AT_ONCE)
        try:
            places = {pool.submit(self._reply, each): n for n, each in enumerate(requests)}
            for done in as_completed(places):
                yield {places[done]: done.result()}
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def cost(self, requests: Sequence[Request]) -> str:
        sent = sum(len(turn.encode()) for each in requests for turn in each.turns) // _BYTES_A_TOKEN
        most = sum(each.most_tokens for each in requests)
        return f"about {counted(sent, 'token')} sent, and up to {most:,} back, plus any thinking"

    def _reply(self, request: Request) -> Reply:
        reply = self._attempt(request, request.most_tokens)
        if not self._may_think:
            return reply
        if reply.cut and not reply.text:  # A reasoning model spent them all on thinking.
            reply = self._attempt(request, request.most_tokens + _THINKING_TOKENS)
        if reply.cut and not reply.text:
            return Reply(failure=f"{self.name} ran out of tokens before it began its answer.")
        return reply

    def _attempt(self, request: Request, most_tokens: int) -> Reply:
        wanted = {
            "max_tokens": most_tokens,
            "temperature": request.temperature,
            "seed": request.seed,
        }
        names = {name: _STAND_INS[name] if name in self._refused else name for name in wanted}
        sent: dict[str, Any] = {new: wanted[name] for name, new in names.items() if new}
        turns: Any = [{"role": _ROLES[n % 2], "content": t} for n, t in enumerate(request.turns)]
        try:
            completion = self._client.chat.completions.create(
                model=self._model, messages=turns, **sent
            )
            choice = completion.choices[0]
            return Reply(
                _without_thinking(choice.message.content or ""), choice.finish_reason == "length"
            )
        except openai.APIStatusError as error:
            if error.status_code == 400 and error.param in sent.keys() & _STAND_INS:
                self._refused.add(str(error.param))
                return self._attempt(request, most_tokens)
            said = f"{self.name} sent status {error.status_code}: {self._explanation(error)}"
            if advice := _ADVICE.get(error.status_code):
                raise TrainingError(f"{said} {advice}") from None
            return Reply(failure=said)
        except openai.APITimeoutError:
            return Reply(failure=f"{self.name} did not reply in {_PATIENCE_SECONDS} seconds.")
        except openai.APIConnectionError:  # Its text may quote the key.
            raise TrainingError(f"{self.name} cannot be reached. Check the address.") from None
        except (ValueError, LookupError, TypeError, AttributeError):
            return Reply(failure=f"{self.name} sent something that is no chat completion.")

    def _explanation(self, error: openai.APIStatusError) -> str:
        body = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        text = " ".join(str(body).split())
        return (text.replace(self._key, "[key]") if self._key else text)[:_LONGEST_EXPLANATION]


def _without_thinking(content: str) -> str:
    """Some servers leave a reasoning model's thoughts in the reply, finished or not."""
    return content.rpartition("</think>")[2].partition("<think>")[0].strip()
