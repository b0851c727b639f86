"""OpenAI's completions, of a chat and of a text."""

import json
from collections.abc import Iterator
from typing import Any, Literal

from pydantic import Field

from factloom.answer.server.protocol import ApiRequest, Limit, Message, Reply, Strict, as_messages
from factloom.errors import UserError


class _StreamOptions(Strict):
    include_usage: bool | None = None


class _CompletionRequest(ApiRequest):
    stream_options: _StreamOptions | None = None
    n: Literal[1] | None = None
    max_tokens: Limit = None
    max_completion_tokens: Limit = None

    @property
    def most_tokens(self) -> int | None:
        return self.max_completion_tokens or self.max_tokens

    def _chunks(self, reply: Reply, head: dict[str, Any], *parts: dict[str, Any]) -> Iterator[str]:
        """The last of the parts finishes the reply."""
        chunks = [head | _choice(each, None) for each in parts[:-1]]
        chunks.append(head | _finished(reply, parts[-1]))
        if self.stream_options and self.stream_options.include_usage:
            chunks.append(head | {"choices": []} | _usage(reply))
        return (f"data: {each}\n\n" for each in [*map(json.dumps, chunks), "[DONE]"])


class ChatRequest(_CompletionRequest):
    messages: list[Message] = Field(min_length=1)

    def conversation(self) -> list[Message]:
        return self.messages

    def whole(self, reply: Reply) -> dict[str, Any]:
        said = _finished(reply, {"message": {"role": "assistant", "content": reply.message}})
        return _head(reply, "chatcmpl", "chat.completion") | said | _usage(reply)

    def events(self, reply: Reply) -> Iterator[str]:
        deltas = [{"role": "assistant", "content": ""}, {"content": reply.message}, {}]
        head = _head(reply, "chatcmpl", "chat.completion.chunk")
        return self._chunks(reply, head, *({"delta": each} for each in deltas))


class TextRequest(_CompletionRequest):
    """Programs send these, so the text is the bare answer."""

    prompt: str | list[str]

    def conversation(self) -> list[Message]:
        prompts = [self.prompt] if isinstance(self.prompt, str) else self.prompt
        if len(prompts) != 1:
            raise UserError("A request takes one prompt. Send several requests at once for more.")
        return as_messages(prompts[0])

    def whole(self, reply: Reply) -> dict[str, Any]:
        said = _finished(reply, {"text": reply.text})
        return _head(reply, "cmpl", "text_completion") | said | _usage(reply)

    def events(self, reply: Reply) -> Iterator[str]:
        head = _head(reply, "cmpl", "text_completion")
        return self._chunks(reply, head, {"text": reply.text}, {"text": ""})


def _head(reply: Reply, prefix: str, kind: str) -> dict[str, Any]:
    named = {"id": f"{prefix}-{reply.id}", "object": kind}
    return named | {"created": reply.created, "model": reply.model}


def _choice(part: dict[str, Any], finish_reason: str | None) -> dict[str, Any]:
    return {"choices": [{"index": 0, **part, "logprobs": None, "finish_reason": finish_reason}]}


def _finished(reply: Reply, part: dict[str, Any]) -> dict[str, Any]:
    return _choice(part, "length" if reply.is_cut else "stop") | reply.own_fields


def _usage(reply: Reply) -> dict[str, Any]:
    counts = {"prompt_tokens": reply.prompt_tokens, "completion_tokens": reply.answer_tokens}
    return {"usage": counts | {"total_tokens": sum(counts.values())}}
