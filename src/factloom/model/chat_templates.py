"""Make a chat template give one prompt, every day and in every tool, that ends where answers begin.

The template's own text is changed, so a model that is saved with it is asked as it was trained.
"""

import json
import re
from collections.abc import Sequence
from datetime import datetime
from os.path import commonprefix
from typing import Any

from jinja2 import TemplateError
from transformers import PreTrainedTokenizerBase

_MARK = "\ue000{}\ue001"
"""Stands for the text of the turn with that number."""
_MARKED = re.compile(_MARK.format(r"(\d+)"))
_ROLES = ("user", "assistant")
_DAY = datetime(2026, 1, 1)
_CLOCK = re.compile(r"""\bstrftime_now\(\s*(["'])(.*?)\1\s*\)""")
_HAS_CLOCK = re.compile(r"\bstrftime_now is defined\b")
# It overrules the caller, since some servers turn thinking on unless told otherwise.
_THINKING_OFF = "{%- set enable_thinking = false %}\n"
_OPEN_THOUGHT = re.compile(r"<(\w[\w:]*)>\s*")
_ERRORS = (TemplateError, TypeError, ValueError)


class ChatTemplate:
    """Encodes turns as `apply_chat_template` does, except that users' text stays text."""

    def __init__(self, tokenizer: PreTrainedTokenizerBase) -> None:
        self._tokenizer = tokenizer
        added = tokenizer.added_tokens_decoder
        self._special = {token: str(text) for token, text in added.items() if text.special}
        opening, *_, closing = self._pieces(2)
        self.opening = self._encode(opening)
        """What stands before the user's first words, the usual system prompt included."""
        self.turn_end = next((t for t in self._encode(closing) if t in self._special), None)
        """The token that ends the assistant's turn."""

    def prompt(self, turns: Sequence[str]) -> list[int]:
        """Encode turns that alternate from the user's to the user's, ready for the reply."""
        if not any(special in turn for turn in turns for special in self._special.values()):
            return self._encode(_render(self._tokenizer, turns))
        pieces = self._pieces(len(turns))
        return [
            token
            for place, piece in enumerate(pieces)
            for token in (
                self._encode(turns[int(piece)], as_text=True) if place % 2 else self._encode(piece)
            )
        ]

    def _pieces(self, turns: int) -> list[str]:
        """The template's own texts, with each turn's number between them."""
        return _MARKED.split(_render(self._tokenizer, list(map(_MARK.format, range(turns)))))

    def _encode(self, text: str, *, as_text: bool = False) -> list[int]:
        encoded = self._tokenizer(
            text, add_special_tokens=False, split_special_tokens=as_text, verbose=False
        )
        return list(encoded["input_ids"])


def _render(tokenizer: PreTrainedTokenizerBase, turns: Sequence[str], **variables: Any) -> str:
    """Turns that alternate from the user's. After one of the user's comes the cue for a reply."""
    messages = [{"role": _ROLES[n % 2], "content": turn} for n, turn in enumerate(turns)]
    cue = len(turns) % 2 == 1
    return str(
        tokenizer.apply_chat_template(
            messages, tokenize=False, add_generation_prompt=cue, **variables
        )
    )


def why_unreadable(tokenizer: PreTrainedTokenizerBase) -> str | None:
    """What keeps the template from writing out a conversation at all."""
    try:
        for count in range(1, 5):
            if not all(_MARK.format(n) in _marked(tokenizer, count) for n in range(count)):
                return "it leaves out a question or an answer"
    except _ERRORS as error:
        return f"it fails on a plain conversation ({error})"
    return None


def settle_template(tokenizer: PreTrainedTokenizerBase, *, keep_cue: bool) -> None:
    """Fix the date, turn thinking off, and lead the prompt up to the answer. It can be repeated.

    With `keep_cue`, the prompt ends as it did, which a model that was trained on it relies on.
    """
    text = _HAS_CLOCK.sub("true", tokenizer.get_chat_template())
    text = _CLOCK.sub(lambda call: _literal(_DAY.strftime(call[2])), text)
    if "enable_thinking" in text and not text.startswith(_THINKING_OFF):
        text = _THINKING_OFF + text
    _replace(tokenizer, text)
    if not keep_cue and (rest := _rest_of_cue(*_before_answer(tokenizer, 1))):
        # Jinja drops a template's last line break, but would keep it before more code.
        ending = "{{ " + _literal(rest) + ' if add_generation_prompt else "" }}'
        _replace(tokenizer, text.removesuffix("\n") + ending)


def why_untrainable(tokenizer: PreTrainedTokenizerBase) -> str | None:
    """A finished exchange must start with the prompt, and go on with the answer."""
    if re.search(r"\bstrftime_now\s*\(", tokenizer.get_chat_template()):
        return "its prompt changes with the date"
    for turns in (1, 3):
        prompt, finished = _before_answer(tokenizer, turns)
        if prompt.rstrip() != finished.rstrip() and not _adds_empty_thought(
            prompt, finished, tokenizer
        ):
            texts = [_MARKED.sub("...", each) for each in (prompt, finished)]
            start = max(0, len(commonprefix(texts)) - 20)  # noqa: RUF071 - they are no paths.
            asked, answered = (_literal(each[start:][:80]) for each in texts)
            return f"its prompt has {asked} where a finished exchange has {answered}"
    return None


def _rest_of_cue(prompt: str, finished: str) -> str:
    """What stands between a prompt and an answer that is given without thinking."""
    if finished.startswith(prompt):
        rest = finished.removeprefix(prompt)
        return rest.rstrip(" ") if rest.strip() else ""  # A space belongs to the answer's token.
    if thought := _OPEN_THOUGHT.fullmatch(prompt.removeprefix(finished).lstrip()):
        return f"\n</{thought[1]}>\n\n"
    return ""


def _adds_empty_thought(prompt: str, finished: str, tokenizer: PreTrainedTokenizerBase) -> bool:
    """Many templates drop the thought from a finished exchange, even an empty one."""
    if not prompt.startswith(finished):
        return False
    if re.fullmatch(r"\s*(<\w[\w:]*>)?\s*</\w[\w:]*>\s*", added := prompt.removeprefix(finished)):
        return True
    # In whatever form, it is the template's own way to turn thinking off.
    switched = tokenizer.get_chat_template().removeprefix(_THINKING_OFF)
    thinking = _render(tokenizer, ["?"], chat_template=switched, enable_thinking=True)
    return not thinking.endswith(added)


def _before_answer(tokenizer: PreTrainedTokenizerBase, turns: int) -> tuple[str, str]:
    """A prompt, and the finished exchange as far as its answer."""
    finished = _marked(tokenizer, turns + 1).partition(_MARK.format(turns))[0]
    return _marked(tokenizer, turns), finished


def _marked(tokenizer: PreTrainedTokenizerBase, turns: int) -> str:
    return _render(tokenizer, [_MARK.format(n) for n in range(turns)])


def _replace(tokenizer: PreTrainedTokenizerBase, text: str) -> None:
    named = tokenizer.chat_template
    tokenizer.chat_template = named | {"default": text} if isinstance(named, dict) else text


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
