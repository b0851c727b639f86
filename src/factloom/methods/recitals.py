"""Recitals: answer with the document's own sentence first, and only then in short.

Finding the sentence can be trained for any text, from mixtures of its words. Taking the answer out
of a sentence is one skill for all texts, so invented lessons can teach it. Neither needs a writer.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import groupby

from factloom.data.corpus import Document
from factloom.data.files import read_lines
from factloom.data.sections import split_sections
from factloom.data.sources import READING_LESSONS
from factloom.data.statements import split_statements
from factloom.data.words import words
from factloom.material.items import Item
from factloom.material.rows import from_line
from factloom.material.rules.slots import Drill

_LONGEST_BYTES = 600


@dataclass(frozen=True, slots=True)
class Recital:
    sentence: str
    title: str = ""
    asked: Drill | Item | None = None
    """Without it, the question only points to the sentence, and no short answer is trained."""
    is_lesson: bool = False
    """A lesson's sentence is invented, so it is read and not learned."""


class Recitals:
    """One document's."""

    def __init__(self, document: Document | None) -> None:
        found = list(_find(document)) if document else []
        self.all = [recital for _, recital in found]
        self._by_source = dict(found)

    def before(self, asked: Drill | Item, item: Item) -> Recital | Drill | Item:
        """Put the sentence that holds the answer before it, if that is still in the document."""
        if not self._by_source:
            return asked
        if item.source in self._by_source:
            return replace(self._by_source[item.source], asked=asked)
        sources = (each.source for each in split_statements(item.source))
        found = [self._by_source[each] for each in sources if each in self._by_source]
        if not found:
            return asked
        return replace(max(found, key=partial(_shared_words, item)), asked=asked)


def _shared_words(item: Item, recital: Recital) -> tuple[int, int]:
    said = set(words(recital.sentence))
    return len(said & set(words(item.answer))), len(said & set(words(item.question)))


def _find(document: Document) -> Iterator[tuple[str, Recital]]:
    """Each sentence or row of a table that is short enough to say, after its source."""
    for section in split_sections(document.text):
        title = " ".join(dict.fromkeys(filter(None, [document.title, section.topic])))
        statements = split_statements(section.text)
        for (_, source), parts in groupby(statements, lambda each: (each.start, each.source)):
            sentence = " ".join(each.text for each in parts)
            if words(sentence) and len(sentence.encode()) <= _LONGEST_BYTES:
                yield source, Recital(sentence, title)


@cache
def lesson_items() -> tuple[Item, ...]:
    """Questions on invented sentences."""
    return tuple(map(from_line, read_lines(READING_LESSONS)))


def reading_lessons() -> list[Recital]:
    return [Recital(each.source, asked=each, is_lesson=True) for each in lesson_items()]
