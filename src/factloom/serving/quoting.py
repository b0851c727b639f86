"""An answer with its passage under it, in Markdown, since a chat client shows only a message."""

import re

from factloom.answer.answer import Answer

_SOURCE, _NEAREST = "Source", "Nearest passage"
_QUOTED = re.compile(rf"(?:\A|\n\n)(?:{_SOURCE}|{_NEAREST}), in [^\n]*:(?:\n>[^\n]*)+\Z")
# What would make a link, an image, HTML, a formula or emphasis. A _ inside a word makes none.
_MARKUP = re.compile(r"[\\`*\[\]<>~$]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")


def with_passage(answer: Answer) -> str:
    if not (passage := answer.source or answer.nearest):
        return answer.text
    name = " ".join(_escaped(passage.citation).split())
    lines = (f"> {line}".rstrip() for line in _escaped(passage.text).splitlines())
    label = _SOURCE if answer.source else _NEAREST
    return "\n".join([f"{answer.text}\n\n{label}, in {name}:", *lines])


def without_passage(message: str) -> str:
    return _QUOTED.sub("", message)


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)
