"""Formatting augmentation (Zhu et al.): change a text's form and never its words."""

import re
from collections.abc import Callable, Mapping, Sequence
from random import Random

_WRAPPERS = (
    ("'", "'"),
    ('"', '"'),
    ("*", "*"),
    ("**", "**"),
    ("***", "***"),
    ("[", "]"),
    ("(", ")"),
    ("==", "=="),
    ("<", ">"),
)
_LEFT_PADS = (" ", "  ", "\t", "# ", "## ", "### ")
_EXTRA_SPACE_CHANCE = 0.2


def _wrap(text: str, rng: Random) -> str:
    opening, closing = rng.choice(_WRAPPERS)
    return opening + text + closing


def _pad_left(text: str, rng: Random) -> str:
    return rng.choice(_LEFT_PADS) + text


def _insert_spaces(text: str, rng: Random) -> str:
    return re.sub(" ", lambda _: "  " if rng.random() < _EXTRA_SPACE_CHANCE else " ", text)


KINDS: Mapping[str, Callable[[str, Random], str]] = {
    "wrapping": _wrap,
    "padding": _pad_left,
    "spaces": _insert_spaces,
}


def kinds_of(setting: bool | str) -> list[str]:
    return [kind for kind in KINDS if setting in (kind, True)]


def reformat(text: str, kinds: Sequence[str], rng: Random) -> str:
    """Apply one of `kinds`, or none: each choice is equally likely."""
    kind = rng.choice([None, *kinds])
    return text if kind is None else KINDS[kind](text, rng)
