"""An answer with its passage under it, in Markdown, since a chat client shows only a message."""

import re

from factloom.answer.answer import Answer

_SOURCE, _NEAREST = "Source", "Nearest passage"
_QUOTED = re.compile(rf"(?:(?:\A|\n\n)(?:{_SOURCE}|{_NEAREST}), in [^\n]*:(?:\n>[^\n]*)+)+\Z")
# What would make a link, an image, HTML, a formula or emphasis. A _ inside a word makes none.
_MARKUP = re.compile(r"[\\`*\[\]<>~$]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")


def with_passage(answer: Answer) -> str:
    lines = [answer.text]
    for is_source, passage in answer.passages:
        name = " ".join(_escaped(passage.citation).split())
        lines += ["", f"{_SOURCE if is_source else _NEAREST}, in {name}:"]
        lines += (f"> {line}".rstrip() for line in _escaped(passage.text).splitlines())
    return "\n".join(lines)


def without_passage(message: str) -> str:
    return _QUOTED.sub("", message)


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)
