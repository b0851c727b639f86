"""What OpenAI's three ways to ask have in common."""

import time
import uuid
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from factloom.answer.answer import Answer, as_fields
from factloom.answer.marking import places_of
from factloom.answer.server.quoting import with_passage, without_passage
from factloom.errors import UserError

LONGEST_QUESTION = 2000
_MESSAGES_REMEMBERED = 12
_NO_LIMIT = -1  # As llama.cpp and LM Studio have it.


def _limit(tokens: int | None) -> int | None:
    if tokens is not None and tokens < 1 and tokens != _NO_LIMIT:
        raise ValueError(f"give 1 or more, or {_NO_LIMIT} for no limit")
    return None if tokens == _NO_LIMIT else tokens


Limit = Annotated[int | None, AfterValidator(_limit)]


class Strict(BaseModel):
    """Fields that are not named, such as `temperature`, are ignored."""

    model_config = ConfigDict(strict=True)


class _Part(Strict):
    type: str
    text: str | None = None


class Message(Strict):
    role: str | None = None
    content: str | list[_Part] | None = None

    @property
    def text(self) -> str:
        if isinstance(content := self.content or "", str):
            return content
        return "\n".join(part.text or "" for part in content)


def as_messages(given: str | list[Message]) -> list[Message]:
    return [Message(role="user", content=given)] if isinstance(given, str) else given


@dataclass(frozen=True)
class Reply:
    model: str
    question: str
    """With whatever it took from earlier messages."""
    answer: Answer
    text: str
    """The answer's text, less what the request's limit on tokens cut off."""
    prompt_tokens: int
    answer_tokens: int
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    created: int = field(default_factory=lambda: int(time.time()))

    @property
    def is_cut(self) -> bool:
        return self.text != self.answer.text

    @property
    def message(self) -> str:
        """What a chat client shows."""
        return self.text if self.is_cut else with_passage(self.answer)

    @property
    def own_fields(self) -> dict[str, Any]:
        return {"factloom": {"question": self.question} | _with_places(self.answer)}


def _with_places(answer: Answer) -> dict[str, Any]:
    marks = places_of(answer.text, answer.source.text) if answer.source else []
    start = passage.start if (passage := answer.source or answer.nearest) else None
    parts = {"parts": list(map(_with_places, answer.parts))} if answer.parts else {}
    return as_fields(answer) | {"marks": marks, "start": start} | parts


class ApiRequest(Strict):
    """A request, which knows the form of its reply."""

    stream: bool | None = None

    @classmethod
    def read(cls, body: bytes) -> Self:
        try:
            return cls.model_validate_json(body)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"])) or "The request"
            raise UserError(f"{place}: {first['msg'].removeprefix('Value error, ')}.") from None

    @property
    def question(self) -> str:
        if not (messages := self.conversation()) or (last := messages[-1]).role != "user":
            raise UserError('The last of the messages must have the role "user".')
        parts = last.content if isinstance(last.content, list) else []
        if any(part.type not in ("text", "input_text") for part in parts):
            raise UserError('This model reads only parts of the type "text" or "input_text".')
        if not (text := last.text.strip()):
            raise UserError("The question is empty. Ask something.")
        if len(text) > LONGEST_QUESTION:
            raise UserError(
                f"The question has {len(text):,} characters. The most is {LONGEST_QUESTION:,}."
            )
        return text

    @property
    def earlier(self) -> list[tuple[str, str]]:
        """The last few questions, each with the answer that it got."""
        return [
            (asked.text[:LONGEST_QUESTION], without_passage(reply.text[:LONGEST_QUESTION]))
            for asked, reply in pairwise(self.conversation()[-_MESSAGES_REMEMBERED - 1 :])
            if (asked.role, reply.role) == ("user", "assistant")
        ]

    @abstractmethod
    def conversation(self) -> list[Message]: ...

    @property
    @abstractmethod
    def most_tokens(self) -> int | None: ...

    @abstractmethod
    def whole(self, reply: Reply) -> dict[str, Any]: ...

    @abstractmethod
    def events(self, reply: Reply) -> Iterator[str]:
        """An answer cannot be checked until it is whole, so its text comes in one piece."""
