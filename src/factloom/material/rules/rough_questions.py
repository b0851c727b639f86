"""Cloze drills: rough questions made from a document's own words.

A drill names the document's subject and a few of the words around a fact, and its answer is the
fact. The questions are often ungrammatical. They teach the model to reach a fact from a question
and not only from the sentence before it. Answers are copied, so no fact can change.
"""

from collections.abc import Iterable, Mapping
from random import Random

import regex

from factloom.material.rules.facts import (
    Fact,
    FactKind,
    is_content_word,
    is_name_or_number,
    short_subject,
)
from factloom.material.rules.slots import Drill, Slot
from factloom.material.rules.varied_questions import word_question

_OPENERS: Mapping[FactKind, tuple[str, ...]] = {
    "date": ("When", "When", "In what year", "On what date"),
    "quantity": ("How many", "How much", "How long", "What", "How"),
    "name": ("Who", "Who", "What", "Which", "Where"),
    "phrase": ("What", "What", "Which", "How"),
}
_AUXILIARIES = ("", "", "is", "was", "did", "does", "is the", "was the", "are the")
_SHAPES = (
    "{opener} {auxiliary} {cues} {subject}?",
    "{opener} {auxiliary} {cues} {link} {subject}?",
    "{opener} {cues} {link} {subject}?",
    "{opener} {auxiliary} {subject} {cues}?",
)
_LINKS = ("of", "in", "for", "the", "at")
_CLAUSE_BREAKS = frozenset({",", ";", "and", "but", "which", "while", "who", "where"})
_TOKEN = regex.compile(r"\w[\w\p{M}'’-]*|[,;]")
_WORDS_BEFORE, _WORDS_AFTER = 7, 4
# Nearby names and numbers are mostly left out: someone who asks does not know them yet.
_KEEP_CONTENT_WORD, _KEEP_FUNCTION_WORD, _KEEP_OTHER_FACT = 0.7, 0.3, 0.1


def word_drill(drill: Drill, rng: Random) -> tuple[str, str]:
    """A new question, and its answer. A bare fact gets a rough question."""
    if isinstance(drill, Slot):
        return word_question(drill, rng), drill.answer
    return draw_question(drill, rng), drill.text


def draw_question(fact: Fact, rng: Random) -> str:
    """Return a new rough question whose answer is `fact.text`."""
    cues = [word for word in _nearby_words(fact) if rng.random() < _keep_chance(word)]
    subject = short_subject(fact.subject) if rng.random() < 0.8 else fact.subject
    question = rng.choice(_SHAPES).format(
        opener=rng.choice(_OPENERS[fact.kind]),
        auxiliary=rng.choice(_AUXILIARIES),
        cues=" ".join(cues or _nearby_words(fact)),
        link=rng.choice(_LINKS) if subject else "",
        subject=f'"{subject}"' if subject and rng.random() < 0.4 else subject,
    )
    return " ".join(question.split()).replace(" ?", "?")


def _nearby_words(fact: Fact) -> list[str]:
    """The words of the fact's own clause. The next clause's verb would point to another fact."""
    said = set(_TOKEN.findall(f"{fact.subject} {fact.text}"))
    before = [word for word in _TOKEN.findall(fact.before) if word not in said]
    after = [word for word in _TOKEN.findall(fact.after) if word not in said]
    leading = _clause(reversed(before), _WORDS_BEFORE, enough=False)[::-1]
    return leading + _clause(after, _WORDS_AFTER, enough=any(map(is_content_word, leading)))


def _clause(words: Iterable[str], limit: int, *, enough: bool) -> list[str]:
    """Take words up to the first break that comes once there is a word to ask by."""
    taken: list[str] = []
    for word in words:
        if word in _CLAUSE_BREAKS and (enough or any(map(is_content_word, taken))):
            break
        if word not in _CLAUSE_BREAKS:
            taken.append(word)
        if sum(not is_name_or_number(word) for word in taken) == limit:
            break
    return taken


def _keep_chance(word: str) -> float:
    if is_name_or_number(word):
        return _KEEP_OTHER_FACT
    return _KEEP_CONTENT_WORD if is_content_word(word) else _KEEP_FUNCTION_WORD
