"""Questions that the documents do not answer, so that the model learns to say so.

A model that has seen only answers gives one to everything. The useful refusals are near misses:
a taught question about another subject, and another question about a taught subject.
"""

from dataclasses import dataclass
from itertools import cycle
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
_STEM = 4
_LONGEST_SUBJECT = 3  # A longer title is a statement, and not a name.
_RENAMED_CHANCE, _UNSTATED_CHANCE = 0.45, 0.5
_MOST_FAMILIAR_SHARE = 0.34


@dataclass(frozen=True, slots=True)
class Refusal:
    """It is worded anew at each step."""

    like: Drill | Item


class Refusals:
    def __init__(self, material: Material) -> None:
        parts = ((each.title, each.text, each.question, each.answer) for each in material)
        taught = [text for each in parts for text in each if text]
        titles = filter(None, (each.title for each in material))
        # A question that names nothing is like a general one, which must still get its answer.
        invented = (each.question for each in lesson_items() if _NAME.search(each.question))
        self._stems = {word[:_STEM] for text in taught for word in words(text)}
        subjects = (each for each in titles if len(words(each)) <= _LONGEST_SUBJECT)
        names = (name for text in taught for name in _NAME.findall(text))
        self._names = list(dict.fromkeys([*subjects, *names]))
        in_names = {word.casefold() for name in self._names for word in _WORD.findall(name)}
        self._name_words = in_names - FUNCTION_WORDS
        self._foreign = [each for each in invented if self._familiar(each) <= _MOST_FAMILIAR_SHARE]
        names = (name for each in self._foreign for name in _NAME.findall(each))
        single = (word for name in names for word in name.strip("-").split())
        self._strangers = [each for each in dict.fromkeys(single) if not self._familiar(each)]
        # With no word in common with the documents, it cannot be a question that they answer.
        self._adaptable = [each for each in self._foreign if not self._familiar(each)]

    def __bool__(self) -> bool:
        return bool(self._foreign)

    def near(self, taught: str, rng: Random) -> str:
        """A question that is not answered, perhaps made from one that is."""
        if rng.random() < _RENAMED_CHANCE and (renamed := self.renamed(taught, rng)):
            return renamed
        if rng.random() < _UNSTATED_CHANCE and self._names and self._adaptable:
            name = rng.choice(self._names)
            return _NAME.sub(lambda _: name, rng.choice(self._adaptable), count=1)
        return rng.choice(self._foreign)

    def renamed(self, question: str, rng: Random) -> str | None:
        """The same question about strangers, if it names anything."""
        strangers = cycle(rng.sample(self._strangers, min(len(self._strangers), 8)))

        def other(found: regex.Match[str]) -> str:
            word = found[0]
            if word.casefold() not in self._name_words or word.isdigit():
                return word
            name = next(strangers, word)
            if word.startswith("-"):
                return f"--{name.lower()}"
            return name.lower() if word.islower() else name

        renamed = _WORD.sub(other, question)
        return renamed if renamed != question else None

    def _familiar(self, question: str) -> float:
        """The share of its telling words that the documents have."""
        telling = [word[:_STEM] for word in words(question) if word not in FUNCTION_WORDS]
        return sum(each in self._stems for each in telling) / len(telling) if telling else 1.0
