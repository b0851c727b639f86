"""Questions that the documents do not answer, so that the model learns to say so.

A model that has seen only answers gives one to everything. The useful refusals are near misses:
a taught question about another subject, and another question about a taught subject.
"""

from dataclasses import dataclass
from functools import cache
from random import Random

import regex

from factloom.data.words import UNSPACED, words
from factloom.material.items import Item, Material
from factloom.material.rules.facts import FUNCTION_WORDS
from factloom.material.rules.slots import Drill
from factloom.methods.recitals import lesson_items

_WORD = regex.compile(rf"(?<![\w-])(?:--?\p{{L}}[\w-]*|[^\W{UNSPACED}]+)")
# Capitals tell of a name only inside a sentence.
_NAME = regex.compile(r"(?<=[\p{Ll},] )\p{Lu}\p{Ll}{2,}(?: \p{Lu}\p{Ll}+)*|(?<![\w-])--\p{L}[\w-]+")
_SYLLABLE = regex.compile(r"[^aeiouy]*[aeiouy]+(?:[^aeiouy]+$|[^aeiouy](?=[^aeiouy]))?")
_STEM = 4
_LONGEST_SUBJECT = 3  # A longer title is a statement, and not a name.


@dataclass(frozen=True, slots=True)
class Refusal:
    """It is worded anew at each step."""

    like: Drill | Item


class Refusals:
    def __init__(self, material: Material) -> None:
        parts = ((each.title, each.text, each.question, each.answer) for each in material)
        taught = [text for each in parts for text in each if text]
        titles = filter(None, (each.title for each in material))
        stems = {word[:_STEM] for text in taught for word in words(text)}
        subjects = (each for each in titles if len(words(each)) <= _LONGEST_SUBJECT)
        names = (name for text in taught for name in _NAME.findall(text))
        self._names = list(dict.fromkeys([*subjects, *names]))
        in_names = {word.casefold() for name in self._names for word in _WORD.findall(name)}
        self._name_words = in_names - FUNCTION_WORDS
        # With no word in common with the documents, it cannot be a question that they answer.
        self._foreign = [
            each
            for each in _named_lessons()
            if all(word in FUNCTION_WORDS or word[:_STEM] not in stems for word in words(each))
        ]

    def renamed(self, question: str, rng: Random) -> str | None:
        """The same question about strangers, if it names anything of the documents."""

        def other(found: regex.Match[str]) -> str:
            word = found[0]
            is_name = word.casefold() in self._name_words and not word.isdigit()
            while is_name and word.casefold() in self._name_words:
                word = _stranger_like(word, rng)
            return word

        renamed = _WORD.sub(other, question)
        return renamed if renamed != question else None

    def unstated(self, rng: Random) -> str | None:
        """A question on another matter altogether, about a name of the documents."""
        if not (self._names and self._foreign):
            return None
        name = rng.choice(self._names)
        return _NAME.sub(lambda _: name, rng.choice(self._foreign), count=1)


def _stranger_like(word: str, rng: Random) -> str:
    """A new one each time. From a fixed list, the model would learn to refuse just that list."""
    first, last = rng.sample(_syllables(), 2)
    name = first[0] + last[-1]
    if word.startswith("-"):
        return f"--{name}"
    return name if word.islower() else name.capitalize()


@cache
def _named_lessons() -> list[str]:
    return [each.question for each in lesson_items() if _NAME.search(each.question)]


@cache
def _syllables() -> list[list[str]]:
    """Those of each name that the lessons invent."""
    names = (name for each in _named_lessons() for name in _NAME.findall(each))
    single = dict.fromkeys(word for name in names for word in name.lower().split())
    parted = (_SYLLABLE.findall(each) for each in single if each.isalpha())
    return [each for each in parted if len(each) > 1]
