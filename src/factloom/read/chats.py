"""Conversations as OpenAI, Gemini, ShareGPT and TRL give them, and the marks of a bad answer."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from factloom.read.reader import Omissions
from factloom.read.tables.rows import Row, are_records, column_key

COLUMNS = ("messages", "conversations", "conversation", "contents")
_USERS, _REPLIERS = ("user", "human", "prompter"), ("assistant", "gpt", "chatgpt", "bot", "model")
_THOUGHT = r"(?:\w+:)?(?:think|thinking|thoughts?|reasoning|reflection|analysis|scratchpad)"
_REASONING = re.compile(
    # Some templates open the block in the prompt, so that a reply holds only its end.
    rf"\A(?:(?!<(?:{_THOUGHT})>).)*?</think>"
    rf"|<(?P<tag>{_THOUGHT})(?:\s[^<>]*)?>.*?(?:</(?P=tag) *>|\Z)"
    r"|◁think▷.*?(?:◁/think▷|\Z)"
    r"|<\|START_THINKING\|>.*?(?:<\|END_THINKING\|>|\Z)"
    r"|\[THINK\].*?(?:\[/THINK\]|\Z)"
    r"|<\|begin_of_thought\|>.*?(?:<\|end_of_thought\|>|\Z)"
    r"|<\|channel\|>analysis.*?(?:<\|channel\|>final<\|message\|>|\Z)",
    re.DOTALL | re.IGNORECASE,
)
_AROUND_ANSWER = re.compile(
    r"</?(?:answer|output)>|<\|(?:(?:begin|end)_of_solution|(?:START|END)_RESPONSE|return|end)\|>"
)
_REJECTED = object()
_THINKING_PARTS = ("thinking", "reasoning", "redacted_thinking")
_YES, _NO = {"true", "yes", "1"}, {"false", "no", "0"}
_DOWN = {"rejected", "thumbs_down", "thumb_down", "thumbsdown", "downvote", "dislike", "👎"}
_POOR = {"false", "no", "down", "bad", "negative", "wrong", "incorrect", "disliked", "-1"}
# Each name, with the values that condemn an answer.
_BAD = {
    **dict.fromkeys(("label", "kto_tag"), _NO | _DOWN | _POOR),
    **dict.fromkeys(("feedback", "rating", "vote", "thumbs", "reaction"), _DOWN | _POOR),
    **dict.fromkeys(("accepted", "approved", "correct", "helpful", "liked", "thumbs_up"), _NO),
    **dict.fromkeys(("disliked", *_DOWN), _YES),
    "weight": {"0"},
}
_VERDICTS = {"false", *_DOWN}


def without_reasoning(answer: str, left_out: Omissions) -> str:
    """What is left may be empty. A tag in mid-sentence that nothing closes is only text."""

    def dropped(block: re.Match[str]) -> str:
        is_closed = block[0].endswith((">", "]", "▷"))
        if block.start() and not is_closed:
            return block[0]
        left_out.add("reasoning block")
        return ""

    said = _REASONING.sub(dropped, answer)
    return answer if said == answer else _AROUND_ANSWER.sub("", said).strip()


def is_marked_bad(
    cells: Mapping[str, object], answer: object = None, *, may_name_a_class: bool = False
) -> bool:
    """`cells` are a row or a turn. Beside a plain pair, a label such as 0 `may_name_a_class`."""
    for column, cell in cells.items():
        name = column_key(str(column)).removeprefix("is_").removeprefix("user_")
        if isinstance(cell, dict):
            if name in ("feedback", "annotation", "metadata") and is_marked_bad(cell):
                return True
        elif name == "label" and may_name_a_class:
            if _spelled(cell) in _VERDICTS and _spelled(answer) not in _NO:
                return True
        elif name in _BAD and _spelled(cell) in _BAD[name]:
            return True
    return False


def with_reply(messages: list[Any], reply: Any) -> list[Any]:
    """Preference data gives the better reply apart: as a text, a turn, or a whole conversation."""
    last = reply[-1] if are_records(reply) else reply
    asked = messages[:-1] if messages and _role(messages[-1]) in _REPLIERS else messages
    return [*asked, last if isinstance(last, dict) else {"role": "assistant", "content": last}]


def first_exchange(row: Row, messages: list[Any], left_out: Omissions) -> tuple[str, str] | None:
    """A later question may lean on what was said before it, and would mean nothing alone."""
    exchanges = list(_exchanges(messages, left_out))
    if not any(replies for _, replies in exchanges):
        raise row.error("the conversation has no user turn with a reply. Mend it, or remove it.")
    (asked, replies), *later = exchanges
    for turns, _ in later:
        left_out.add("follow-up question", str(turns[0]))
    if replies and replies[-1] is _REJECTED:
        left_out.add("rejected answer")
        return None
    if not replies or not all(isinstance(each, str) for each in (*asked, replies[-1])):
        left_out.add("non-text exchange")
        return None
    question = "\n".join(row.filled("content", each) for each in asked)
    left_out.add("interim answer", count=len(replies) - 1)
    return question, row.filled("content", replies[-1])


def _exchanges(messages: list[Any], left_out: Omissions) -> Iterator[tuple[list[Any], list[Any]]]:
    """What the user said in a row, and the replies to it."""
    asked: list[Any] = []
    replies: list[Any] = []
    for message in messages:
        role = _role(message)
        if any(message.get(each) for each in ("reasoning", "reasoning_content", "thinking")):
            left_out.add("reasoning block")
        content = next(filter(None, map(message.get, ("content", "value", "text", "parts"))), "")
        if role in _USERS:
            if replies:
                yield asked, replies
                asked, replies = [], []
            asked.append(_text(content, left_out))
        elif role in _REPLIERS and asked and is_marked_bad(message):
            replies.append(_REJECTED)
        elif role in _REPLIERS and asked:
            replies.append(_text(content, left_out) or (None if message.get("tool_calls") else ""))
        else:
            left_out.add("system or tool message")
    if asked:
        yield asked, replies


def _role(message: dict[str, Any]) -> str:
    return str(message.get("role") or message.get("from")).lower()


def _text(content: Any, left_out: Omissions) -> Any:
    """Content may come in parts. With a picture among them, it stays a list."""
    if not are_records(content):
        return content
    said = [p for p in content if p.get("type") not in _THINKING_PARTS and not p.get("thought")]
    left_out.add("reasoning block", count=len(content) - len(said))
    texts = [part.get("text") for part in said]
    return "\n".join(texts) if all(isinstance(each, str) for each in texts) else content


def _spelled(cell: object) -> str:
    said = str(cell).strip().casefold().removesuffix(".0")
    return said if said == "-1" else column_key(said)
