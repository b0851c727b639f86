"""Hold a written item against the text that it rests on. None of it needs a model."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import regex

from factloom.read.excerpts import Excerpt, joined
from factloom.read.matching import (
    has_negation,
    is_in,
    is_yes_or_no,
    numbers_of,
    opposites,
    sides_of,
)
from factloom.read.normalising import strict_words
from factloom.read.words import words

Verdict = Literal["same", "doubtful", "changed"]
CHANGED = "changed a negation, a comparison, a number or a name"

_STEM, _FAMILIAR_SHARE = 4, 0.25
_LONGEST_QUESTION, _LONGEST_ANSWER = 300, 300
_LEANS_ON_THE_TEXT = regex.compile(
    r"\b(?:in|according to|does) (?:the|this) (?:text|passage|excerpt)(?: say| mention|[,?]|$)",
    regex.I,
)
_CAPITALISED = regex.compile(r"(?<=[\p{L}\d,;] )\p{Lu}\p{L}+|(?<=\p{Han} ?)\p{Lu}\p{Latin}+")
# German gives every noun a capital. One that follows a determiner is taken for no name.
_GERMAN = regex.compile(r"\b(?:der|und|ist|wird|wurde|wie|wer|wann|welche\w?|eine?\w?)\b", regex.I)
_GERMAN_NOUN = regex.compile(
    r"\b(?i:d(?:er|ie|as|en|em|es)|(?:k?ein|sein|ihr|welch|dies|jed|viel)(?:e[mnrs]?)?"
    r"|[ai]m|ins|zu[mr]|vom|beim|\d+) (?:\p{Ll}+e[mnrs]? )?\p{Lu}[\w-]+"
)


@dataclass(frozen=True, slots=True)
class _Marks:
    negated: bool
    sides: frozenset[str]
    numbers: frozenset[str]
    """With flags, and the like of C++."""
    names: frozenset[str]
    stems: frozenset[str]
    """Of all its words, since a name may be inflected, or typed in lower case."""


def source_of(answer: str, excerpt: Excerpt) -> str | None:
    """The shortest span that holds the answer."""
    return next((source for text, source in excerpt.spans() if is_in(text, answer)), None)


def is_askable(question: str, answer: str) -> bool:
    """Whether it stands alone, is of a sane size, and does not give its own answer away."""
    if len(question) > _LONGEST_QUESTION or len(answer) > _LONGEST_ANSWER or not words(question):
        return False
    gives_away = f" {' '.join(strict_words(answer))} " in f" {' '.join(strict_words(question))} "
    return not (_LEANS_ON_THE_TEXT.search(question) or (gives_away and not is_yes_or_no(answer)))


def judge_wording(wording: str, first: str, answer: str, excerpt: Excerpt) -> Verdict:
    """Hold a wording against its fact's first. Only a reader can settle a doubtful one."""
    new, old = _marks(wording), _marks(first)
    source, near = _marks(joined(excerpt.lines)), _marks(excerpt.with_surroundings)
    added, lost = new.sides - old.sides, old.sides - new.sides
    if (
        (new.negated != old.negated and (old.negated or not source.negated))
        or opposites(added) & (lost | (source.sides - added - old.sides))
        or new.numbers - old.numbers - near.numbers
        or new.names - old.stems - _vocabulary(excerpt)
    ):
        return "changed"
    is_altered = new.negated != old.negated or bool(added - source.sides or lost)
    if is_yes_or_no(answer):  # Any one word may turn it.
        return "changed" if is_altered or new.numbers - old.numbers else "doubtful"
    other_number = new.numbers - old.numbers and old.numbers - new.numbers
    other_name = new.names - old.stems - near.stems and old.names - new.stems
    return "doubtful" if is_altered or other_number or other_name else "same"


def invents(question: str, excerpt: Excerpt) -> bool:
    """Whether it has a number, a flag or a name that is not near the excerpt."""
    new, near = _marks(question), _marks(excerpt.with_surroundings)
    return bool(new.numbers - near.numbers or new.names - near.stems)


def restates(text: str, excerpt: Excerpt) -> bool:
    """Whether it has the excerpt's own negation, bounds and numbers, and no strange name."""
    new, old = _marks(text), _marks(joined(excerpt.lines))
    near = _marks(excerpt.with_surroundings)
    # A name from further off may stand for "she", but not in the place of another name.
    known = near.stems if old.names - new.stems else _vocabulary(excerpt)
    return (
        new.negated == old.negated
        and not (new.sides ^ old.sides) & {"more", "less"}
        and not opposites(new.sides - old.sides) & old.sides
        and old.numbers <= new.numbers <= near.numbers
        and new.names <= known
        and len(new.stems & near.stems) >= _FAMILIAR_SHARE * len(new.stems) > 0
    )


@lru_cache(maxsize=256)
def _marks(text: str) -> _Marks:
    bare = _GERMAN_NOUN.sub("-", text) if _GERMAN.search(text) else text
    return _Marks(
        negated=has_negation(text),
        sides=sides_of(text),
        numbers=numbers_of(text),
        names=_stems(" ".join(_CAPITALISED.findall(bare))),
        stems=_stems(text),
    )


def _vocabulary(excerpt: Excerpt) -> frozenset[str]:
    return _stems(excerpt.document.title or "") | _stems(excerpt.document.text)


@lru_cache(maxsize=256)
def _stems(text: str) -> frozenset[str]:
    return frozenset(word[:_STEM] for word in words(text))
