"""OpenAI's chat completions: what a request may hold, and the form of the reply."""

import json
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError

from factloom.answer.answer import Answer, as_fields
from factloom.answer.marking import places_of
from factloom.errors import UserError

LONGEST_QUESTION = 2000


class _Strict(BaseModel):
    """Fields that are not named, such as `temperature`, are ignored."""

    model_config = ConfigDict(strict=True)


class _Part(_Strict):
    type: str
    text: str | None = None


class _Message(_Strict):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[_Part] | None = None


class _StreamOptions(_Strict):
    include_usage: bool | None = None


class ChatRequest(_Strict):
    messages: list[_Message] = Field(min_length=1)
    stream: bool | None = None
    stream_options: _StreamOptions | None = None
    n: Literal[1] | None = None
    max_tokens: PositiveInt | None = None
    max_completion_tokens: PositiveInt | None = None

    @property
    def question(self) -> str:
        """The last message. The model was taught single questions, so it is shown no others."""
        last = self.messages[-1]
        if last.role != "user":
            raise UserError('The last of the messages must have the role "user".')
        text = last.content or ""
        if isinstance(text, list):
            if any(part.type != "text" for part in text):
                raise UserError('This model reads only parts of the type "text".')
            text = "\n".join(part.text or "" for part in text)
        if not (text := text.strip()):
            raise UserError("The question is empty. Ask something.")
        if len(text) > LONGEST_QUESTION:
            raise UserError(
                f"The question has {len(text):,} characters. The most is {LONGEST_QUESTION:,}."
            )
        return text


def read_request(body: bytes) -> ChatRequest:
    try:
        return ChatRequest.model_validate_json(body)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "The request"
        raise UserError(f"{place}: {first['msg']}.") from None


@dataclass(frozen=True)
class Completion:
    model: str
    answer: Answer
    content: str
    """The answer's text, less what the request's limit on tokens cut off."""
    prompt_tokens: int
    completion_tokens: int
    id: str = field(default_factory=lambda: f"chatcmpl-{uuid.uuid4().hex}")
    created: int = field(default_factory=lambda: int(time.time()))

    def whole(self) -> dict[str, Any]:
        message = {"role": "assistant", "content": self.content}
        choice = {"index": 0, "message": message, "finish_reason": self._finish_reason}
        return self._object("chat.completion", [choice]) | self._usage | self._own

    def events(self, *, with_usage: bool) -> Iterator[str]:
        """An answer cannot be checked until it is whole, so its text comes in one piece."""

        def chunk(delta: dict[str, str], finish_reason: str | None = None) -> dict[str, Any]:
            choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
            return self._object("chat.completion.chunk", [choice])

        chunks = [
            chunk({"role": "assistant", "content": ""}),
            chunk({"content": self.content}),
            chunk({}, self._finish_reason) | self._own,
        ]
        if with_usage:
            chunks.append(self._object("chat.completion.chunk", []) | self._usage)
        yield from (f"data: {each}\n\n" for each in [*map(json.dumps, chunks), "[DONE]"])

    def _object(self, kind: str, choices: list[dict[str, Any]]) -> dict[str, Any]:
        head = {"id": self.id, "object": kind, "created": self.created, "model": self.model}
        return head | {"choices": choices}

    @property
    def _finish_reason(self) -> str:
        return "stop" if self.content == self.answer.text else "length"

    @property
    def _usage(self) -> dict[str, Any]:
        counts = {"prompt_tokens": self.prompt_tokens, "completion_tokens": self.completion_tokens}
        return {"usage": counts | {"total_tokens": sum(counts.values())}}

    @property
    def _own(self) -> dict[str, Any]:
        source = self.answer.source
        marks = places_of(self.answer.text, source.text) if source else []
        return {"factloom": as_fields(self.answer) | {"marks": marks}}
