"""Compare a question or an answer with a passage, in any script."""

import re

from factloom.data.normalising import strict_words
from factloom.material.rules.facts import FUNCTION_WORDS
from factloom.material.written.checks import agree

_STEM = 5
_HELD_SHARE = 0.8
_EXACT = re.compile(r"\d|^-|[+#]$")


def terms(text: str) -> set[str]:
    """The words that say what a text is about. All but numbers and flags lose their endings."""
    kept = (word for word in strict_words(text) if word not in FUNCTION_WORDS)
    return {word if _EXACT.search(word) else word[:_STEM] for word in kept}


def holds(passage: str, answer: str) -> bool:
    """Whether nearly all of the answer's words are there, with every number and flag."""
    needed, held = strict_words(answer), set(strict_words(passage))
    missing = [word for word in needed if word not in held]
    few = len(needed) - len(missing) >= _HELD_SHARE * len(needed)
    return bool(needed) and few and not any(map(_EXACT.search, missing))


def is_yes_or_no(answer: str) -> bool:
    return agree(answer, "yes") or agree(answer, "no")
