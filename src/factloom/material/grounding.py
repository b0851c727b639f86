"""Hold a written item against the text that it rests on. None of it needs a model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

import regex

from factloom.read.corpus import Document
from factloom.read.excerpts import Excerpt, joined
from factloom.read.matching import (
    has_negation,
    is_in,
    is_yes_or_no,
    names_in,
    numbers_of,
    opposites,
    sides_of,
    stems_of,
)
from factloom.read.normalising import strict_words
from factloom.read.words import words

Verdict = Literal["same", "doubtful", "changed"]
CHANGED = "changed a negation, a comparison, a number or a name"

_FAMILIAR_SHARE = 0.25
_LONGEST_QUESTION, _LONGEST_ANSWER = 300, 300
_LEANS_ON_THE_TEXT = regex.compile(
    r"\b(?:in|according to|does) (?:the|this) (?:text|passage|excerpt)(?: say| mention|[,?]|$)",
    regex.I,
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


def find_source(
    text: str, answer: str | None, cited: range, batch: Sequence[Excerpt]
) -> tuple[range, Excerpt, str] | None:
    """Return the places of an item's statements, these as one excerpt, and the item's source.

    What the writer cites may be wrong, so each statement is tried after it, the likest first.
    A source reaches back as far as the answer needs. None if no statement holds the answer.
    """
    for places in _candidates(f"{text} {answer or ''}", cited, batch):
        excerpt = replace(batch[places.start], lines=[e for n in places for e in batch[n].lines])
        for span, source in excerpt.spans():
            if answer is None or is_in(" ".join([*excerpt.headings, span]), answer):
                return places, excerpt, source
    return None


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
        or new.names - old.stems - _vocabulary(excerpt.document)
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
    known = near.stems if old.names - new.stems else _vocabulary(excerpt.document)
    return (
        new.negated == old.negated
        and not (new.sides ^ old.sides) & {"more", "less"}
        and not opposites(new.sides - old.sides) & old.sides
        and old.numbers <= new.numbers <= near.numbers
        and new.names <= known
        and len(new.stems & near.stems) >= _FAMILIAR_SHARE * len(new.stems) > 0
    )


def _candidates(text: str, cited: range, batch: Sequence[Excerpt]) -> Iterator[range]:
    is_in_batch = cited and cited.start >= 0 and cited.stop <= len(batch)
    if is_in_batch and all(batch[n].follows(batch[n - 1]) for n in cited[1:]):
        yield cited
    said = set(words(text))

    def likeness(place: int) -> tuple[int, int]:
        own = said.intersection(words(joined(batch[place].lines)))
        return len(own | said.intersection(words(" ".join(batch[place].headings)))), len(own)

    yield from (range(n, n + 1) for n in sorted(range(len(batch)), key=likeness, reverse=True))


@lru_cache(maxsize=256)
def _marks(text: str) -> _Marks:
    names = stems_of(names_in(text))
    return _Marks(has_negation(text), sides_of(text), numbers_of(text), names, stems_of(text))


@lru_cache(maxsize=256)
def _vocabulary(document: Document) -> frozenset[str]:
    return stems_of(f"{document.title or ''} {document.text}")
