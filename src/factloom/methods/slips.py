"""Slips: ask a question as someone would who types fast and has not read the documents.

A writer spells well, names its subject every time, and keeps near the text. A model that has met
only such questions is lost without the name, and takes any odd word for a stranger's name.
"""

from collections import defaultdict
from functools import cache
from random import Random

import regex

from factloom.data.words import words
from factloom.material.items import Material
from factloom.material.rules.facts import FUNCTION_WORDS
from factloom.material.written.checks import NEGATIONS
from factloom.methods.names import WORD, words_of
from factloom.methods.recitals import lesson_items

# Numbers, flags, paths and short words must stay as they are.
_MISSPELLABLE = regex.compile(r"(?<!\S)\p{Ll}{6,}(?=[?,]?(?:\s|$))")
_MOST_OUTSIDE_WORDS = 3


class Slips:
    def __init__(self, material: Material, chance: float) -> None:
        """`chance` is that of each kind of slip."""
        self._chance = chance
        self._subjects: dict[str | None, set[str]] = defaultdict(set)
        for item in material if chance else ():
            self._subjects[item.doc_id] |= words_of(item.title or "")

    def made_in(self, question: str, doc_id: str | None, rng: Random) -> str:
        """The question names its subject as before, unless its document is given."""
        if not self._chance:  # Drawing nothing leaves the other wordings as they were.
            return question
        if rng.random() < self._chance and doc_id is not None:
            question = _without(self._subjects[doc_id], question)
        if rng.random() < self._chance:
            question = _with_outside_words(question, rng)
        return _misspelt(question, rng) if rng.random() < self._chance else question


def _without(subject: set[str], question: str) -> str:
    """Whoever has the documents in mind leaves their name out, if that leaves a question."""
    kept = [each for each in question.split() if not _only_names(subject, each)]
    said = set(words(" ".join(kept[1:]))) - FUNCTION_WORDS
    if len(said) < 2:
        return question
    return " ".join(kept).removesuffix("?") + "?" * question.endswith("?")


def _only_names(subject: set[str], piece: str) -> bool:
    found = WORD.findall(regex.sub(r"['’]s\b", "", piece).casefold())
    return bool(found) and all(word in subject and word.isalpha() for word in found)


def _with_outside_words(question: str, rng: Random) -> str:
    pieces = question.split()
    for _ in range(rng.randint(1, _MOST_OUTSIDE_WORDS) if len(pieces) > 1 else 0):
        pieces.insert(rng.randrange(len(pieces)), rng.choice(_everyday_words()))
    return " ".join(pieces)


def _misspelt(question: str, rng: Random) -> str:
    """Drop a letter inside a word, double it, or swap it with the next."""
    found = [each for each in _MISSPELLABLE.finditer(question) if each[0] not in NEGATIONS]
    if not found:
        return question
    word = rng.choice(found)
    place = rng.randrange(word.start() + 1, word.end() - 1)
    letter, following = question[place : place + 2]
    typed = rng.choice([following, letter + letter + following, following + letter])
    return question[:place] + typed + question[place + 2 :]


@cache
def _everyday_words() -> list[str]:
    """Those of the lessons' questions. Their invented names have a capital somewhere."""
    found = {word for each in lesson_items() for word in WORD.findall(each.question)}
    named = {w.lower() for each in lesson_items() for w in WORD.findall(each.source) if w.istitle()}
    plain = (each for each in found - named - NEGATIONS if each.isalpha() and each.islower())
    return sorted(plain)
