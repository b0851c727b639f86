"""Read a chat completion, and part its answer from a reasoning model's thoughts."""

import json
import re
from dataclasses import dataclass

_NAME = r"(?:\w+:)?(?:think|thinking|thought|reasoning)"
_OPENING = re.compile(rf"[<\[◁]{_NAME}[>\]▷]", re.IGNORECASE)
_CLOSING = re.compile(rf"(?<!`)[<\[◁]/{_NAME}[>\]▷]", re.IGNORECASE)
_OUT_OF_TOKENS = re.compile("length|max_tokens", re.IGNORECASE)


@dataclass(frozen=True)
class Completion:
    answer: str
    cut: bool
    has_thoughts: bool
    opens_unmarked: bool = False
    """Whether only the end of its thoughts is marked, since the chat template began them."""


def read_completion(body: bytes) -> Completion | None:
    try:
        choice = json.loads(body)["choices"][0]
        message, reason = choice["message"], str(choice.get("finish_reason"))
        content = message.get("content") or ""
        parts = [{"text": content}] if isinstance(content, str) else content
        texts = [each["text"] for each in parts if each.get("type", "text").endswith("text")]
        text = "".join(texts).strip()
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
    if reason == "error":
        return None
    cut = bool(_OUT_OF_TOKENS.search(reason))
    opening, closing = _OPENING.search(text), _CLOSING.search(text)
    if opening and not opening.start():
        answer = text[closing.end() :].strip() if closing else ""
        return Completion(answer, cut or not closing, has_thoughts=True)
    # A pair of marks within the answer is quoted from a document.
    if closing and not (opening and opening.start() < closing.start()):
        return Completion(text[closing.end() :].strip(), cut, True, opens_unmarked=True)
    set_apart = message.get("reasoning_content") or message.get("reasoning")
    return Completion(text, cut, bool(set_apart) or len(texts) < len(parts))
