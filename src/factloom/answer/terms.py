"""Compare a question or an answer with a passage, in any script."""

import re
from collections.abc import Collection, Iterable, Sequence

from factloom.data.words import FUNCTION_WORDS
from factloom.material.written.checks import agree

_STEM = 5
_HELD_SHARE = 0.8
_EXACT = re.compile(r"\d|^-|[+#]$|^(?:not?|never|cannot|without|(?:do|does|did|is|was)nt)$")
_ENDING = re.compile(r"(?<=..)(?:ing|i?e[ds]?|(?<![aeou])y|(?<!s)s)$")


def terms(words: Iterable[str]) -> frozenset[str]:
    """The words that say what a text is about. All but numbers and flags lose their endings."""
    kept = (word for word in words if word not in FUNCTION_WORDS)
    return frozenset(w if _is_exact(w) else _ENDING.sub("", w)[:_STEM] for w in kept)


def holds(passage: Collection[str], answer: Sequence[str]) -> bool:
    """Whether nearly all of the answer's words are there, with every number, flag and negation."""
    missing = [word for word in answer if word not in passage]
    few = len(answer) - len(missing) >= _HELD_SHARE * len(answer)
    return bool(answer) and few and not any(map(_is_exact, missing))


def _is_exact(word: str) -> bool:
    return bool(_EXACT.search(word))


def is_yes_or_no(answer: str) -> bool:
    return agree(answer, "yes") or agree(answer, "no")
