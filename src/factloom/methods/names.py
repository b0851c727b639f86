"""The names that a corpus uses: capitalised words in a sentence, long flags and short titles."""

import regex

from factloom.data.words import UNSPACED, words
from factloom.material.items import Material
from factloom.material.rules.facts import FUNCTION_WORDS

WORD = regex.compile(rf"(?<![\w-])(?:--?\p{{L}}[\w-]*|[^\W{UNSPACED}]+)")
# Capitals tell of a name only inside a sentence.
NAME = regex.compile(r"(?<=[\p{Ll},] )\p{Lu}\p{Ll}{2,}(?: \p{Lu}\p{Ll}+)*|(?<![\w-])--\p{L}[\w-]+")
_LONGEST_SUBJECT = 3  # A longer title is a statement, and not a name.


def texts_of(material: Material) -> list[str]:
    parts = ((each.title, each.text, each.question, each.answer) for each in material)
    return [text for each in parts for text in each if text]


def names_in(material: Material) -> list[str]:
    titles = filter(None, (each.title for each in material))
    subjects = (each for each in titles if len(words(each)) <= _LONGEST_SUBJECT)
    names = (name for text in texts_of(material) for name in NAME.findall(text))
    return list(dict.fromkeys([*subjects, *names]))


def words_of(name: str) -> set[str]:
    return {word.casefold() for word in WORD.findall(name)} - FUNCTION_WORDS
