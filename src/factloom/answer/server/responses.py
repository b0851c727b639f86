"""OpenAI's responses. None is stored."""

import json
from collections.abc import Iterator
from typing import Any

from factloom.answer.server.protocol import ApiRequest, Limit, Message, Reply, as_messages


class ResponseRequest(ApiRequest):
    input: str | list[Message]
    max_output_tokens: Limit = None

    @property
    def most_tokens(self) -> int | None:
        return self.max_output_tokens

    def conversation(self) -> list[Message]:
        return as_messages(self.input)

    def whole(self, reply: Reply) -> dict[str, Any]:
        status = "incomplete" if reply.is_cut else "completed"
        part = {"type": "output_text", "text": reply.message, "annotations": [], "logprobs": []}
        item = {"id": f"msg_{reply.id}", "type": "message", "role": "assistant", "status": status}
        return {
            "id": f"resp_{reply.id}",
            "object": "response",
            "created_at": reply.created,
            "model": reply.model,
            "status": status,
            "error": None,
            "incomplete_details": {"reason": "max_output_tokens"} if reply.is_cut else None,
            "output": [item | {"content": [part]}],
            "tools": [],
            "tool_choice": "none",
            "parallel_tool_calls": False,
            "usage": {
                "input_tokens": reply.prompt_tokens,
                "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
                "output_tokens": reply.answer_tokens,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": reply.prompt_tokens + reply.answer_tokens,
            },
        } | reply.own_fields

    def events(self, reply: Reply) -> Iterator[str]:
        whole = self.whole(reply)
        (item,), working = whole["output"], {"status": "in_progress"}
        (part,) = item["content"]
        unknown = dict.fromkeys(["usage", "incomplete_details", "factloom"])
        begun: dict[str, Any] = whole | working | unknown | {"output": []}
        place = {"item_id": item["id"], "output_index": 0, "content_index": 0}
        steps: dict[str, dict[str, Any]] = {
            "created": {"response": begun},
            "in_progress": {"response": begun},
            "output_item.added": {"output_index": 0, "item": item | working | {"content": []}},
            "content_part.added": place | {"part": part | {"text": ""}},
            "output_text.delta": place | {"delta": part["text"], "logprobs": []},
            "output_text.done": place | {"text": part["text"], "logprobs": []},
            "content_part.done": place | {"part": part},
            "output_item.done": {"output_index": 0, "item": item},
            whole["status"]: {"response": whole},
        }
        for number, (step, fields) in enumerate(steps.items()):
            event = {"type": f"response.{step}", "sequence_number": number} | fields
            yield f"event: {event['type']}\ndata: {json.dumps(event)}\n\n"
