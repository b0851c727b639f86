"""Post to a service that may be busy, broken or silent."""

import json
import random
import time
from contextlib import suppress
from threading import Event
from typing import Any
from urllib.parse import SplitResult, urlsplit

import httpx2

from factloom.console import duration
from factloom.errors import TrainingError, UserError
from factloom.model.generators import keys

RETRIES = 6
_PATIENCE_SECONDS, _SECONDS_TO_CONNECT = 600, 10
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.5, 60
_LONGEST_EXPLANATION = 300
_THIS_MACHINE = ("127.0.0.1", "::1", "localhost")
_BUSY = (408, 409, 429, *range(500, 600))
_INVALID = (400, 422)


class Failure(Exception):
    """One request got no reply. Others may."""


class Rejection(Failure):
    """The service finds fault with what the request holds."""

    def __init__(self, message: str, body: str) -> None:
        super().__init__(message)
        self.body = body


class Silence(Failure):
    """The service took the request, and did not reply in time."""


class Service:
    def __init__(self, name: str, url: SplitResult, key: str | None) -> None:
        self.trouble = ""
        """Why a request was last sent again."""
        self._name, self._key = name, key or keys.key_for(url)
        self._replies_so_far = 0
        self._advice = {
            **dict.fromkeys((401, 403), f"Check {keys.key_variable(url)}."),
            404: "Check the address and the model's name.",
        }
        path = f"{url.path.rstrip('/')}/chat/completions"
        try:
            self._url = httpx2.URL(url._replace(path=path).geturl())
        except httpx2.InvalidURL:
            raise UserError(f"The address of {name} is not valid.") from None
        self._client = httpx2.Client(
            headers={"Authorization": f"Bearer {self._key or 'none'}"},
            event_hooks={"request": [_add_account_headers]},
            timeout=httpx2.Timeout(_PATIENCE_SECONDS, connect=_SECONDS_TO_CONNECT),
            follow_redirects=True,  # The key does not follow one to another service.
            # A proxy would carry the text off this machine, and could not reach the server.
            trust_env=url.hostname not in _THIS_MACHINE,
        )

    def post(self, body: dict[str, Any], unwanted: Event) -> bytes:
        """Raise a `Failure` for this request, or a `TrainingError` if no request can succeed."""
        problem: Exception = Failure("The request was withdrawn.")
        pause = 0.0
        for attempt in range(RETRIES + 1):
            if unwanted.wait(min(pause, _LONGEST_PAUSE_SECONDS)):
                break
            pause = _FIRST_PAUSE_SECONDS * 2**attempt * random.SystemRandom().uniform(0.75, 1)
            replies_before = self._replies_so_far
            try:
                response, content = self._exchange(body)
            # The text of these errors may quote the key.
            except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError):
                problem = TrainingError(f"{self._name} cannot be reached. Check the address.")
            except httpx2.TimeoutException:
                problem = Silence(f"{self._name} did not reply in {duration(_PATIENCE_SECONDS)}.")
                if self._replies_so_far == replies_before:  # Otherwise it stood in a queue.
                    break
            except httpx2.RequestError:
                problem = Failure(f"{self._name} broke off its reply.")
            else:
                if response.is_success:
                    self._replies_so_far += 1
                    return content
                problem = self._problem(response.status_code, content.decode(errors="replace"))
                if response.status_code not in _BUSY:
                    break
                pause = _pause_asked(response.headers) or pause
            if attempt < RETRIES:
                self.trouble = str(problem)
        raise problem

    def models(self) -> list[dict[str, Any]]:
        """As the service lists them, if it does."""
        url = self._url.copy_with(path=self._url.path.removesuffix("chat/completions") + "models")
        with suppress(httpx2.HTTPError, ValueError, LookupError, TypeError):
            listed = self._client.get(url, timeout=_SECONDS_TO_CONNECT).json()["data"]
            return [each for each in listed if isinstance(each, dict)]
        return []

    def _exchange(self, body: dict[str, Any]) -> tuple[httpx2.Response, bytes]:
        deadline, content = time.monotonic() + _PATIENCE_SECONDS, bytearray()
        with self._client.stream("POST", self._url, json=body) as response:
            for chunk in response.iter_bytes():
                content += chunk
                if time.monotonic() > deadline:  # Gateways send blanks while they wait.
                    raise httpx2.ReadTimeout("")
        return response, bytes(content)

    def _problem(self, status: int, body: str) -> Exception:
        explanation = " ".join(_explanation(body).split())
        if self._key:
            explanation = explanation.replace(self._key, "[key]")
        said = f"{self._name} sent status {status}: {explanation[:_LONGEST_EXPLANATION]}"
        if advice := self._advice.get(status):
            return TrainingError(f"{said} {advice}")
        return Rejection(said, body) if status in _INVALID else Failure(said)


def _add_account_headers(request: httpx2.Request) -> None:
    """A redirect would take them along, so each request gets those of its own address."""
    for header, value in keys.account_headers(urlsplit(str(request.url))).items():
        request.headers.pop(header, None)
        if value:
            request.headers[header] = value


def _pause_asked(headers: httpx2.Headers) -> float:
    for name, seconds in (("Retry-After-Ms", 0.001), ("Retry-After", 1)):
        with suppress(KeyError, ValueError):
            return max(0, float(headers[name]) * seconds)
    return 0


def _explanation(body: str) -> str:
    """Each service wraps its message in other objects and lists."""
    try:
        inner = json.loads(body)
    except ValueError:
        return body
    while True:
        match inner:
            case [wrapped, *_] | {"message": wrapped} | {"error": wrapped}:
                inner = wrapped
            case _:
                return str(inner)
