"""The small writer. Its models are loaded only when there is something new to write."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

import regex

from factloom.console import Progress, counted
from factloom.material.forecast import Forecast
from factloom.material.items import Item
from factloom.material.small.generator import QuizGenerator
from factloom.material.writer import NOT_IN_THE_TEXT, ModelWriter
from factloom.model.generators.generator import Request
from factloom.read.corpus import Document
from factloom.read.excerpts import Excerpt, joined
from factloom.read.matching import is_in
from factloom.read.words import words

_OPERATIONS_A_BYTE, _OPERATIONS_A_BYTE_AND_WORDING = 1.6e9, 0.4e9
_FENCE_OR_ESCAPE = regex.compile(r"```\w* ?|(`[^`]*`)|(?<!:)\\([-+.()\[\]{}#!*_])")
_ENTRY = regex.compile(r"[`|]|[-*+] |--?\w")
_PERSONAL_PRONOUN = regex.compile(r"(?:He|She|His|Her)\b")


class SmallWriter(ModelWriter):
    name = "small"
    _shortest_excerpt = 80  # In a longer one, the model mixes up neighbouring facts.

    def __init__(self, progress: Progress, wordings: int = 2) -> None:
        """`wordings` is 1 or 2."""
        super().__init__(QuizGenerator(progress, wordings), progress)
        self.forecast = Forecast(wordings, restates=False)

    def seconds_for(self, documents: Sequence[Document], operations_per_second: float) -> float:
        size = sum(len(each.text.encode()) for each in documents if _is_legible(each.text))
        a_byte = _OPERATIONS_A_BYTE + self.forecast.wordings * _OPERATIONS_A_BYTE_AND_WORDING
        return size * a_byte / operations_per_second

    def _items(self, excerpts: Sequence[Excerpt]) -> list[list[Item]]:
        from factloom.model.encoders import ENGLISH, names_for  # It takes seconds to import.

        _, reader = names_for(list({id(e.document): e.document for e in excerpts}.values()))
        reader = ENGLISH[1] if reader == "none" else reader  # Only search can do without one.
        places = [n for n, each in enumerate(excerpts) if _is_legible(joined(each.lines))]
        requests = [Request((reader, *_shown(excerpts[n])), 0) for n in places]
        written: list[list[Item]] = [[] for _ in excerpts]
        for n, reply in zip(places, self._ask("Writing questions", requests), strict=True):
            written[n] += self._items_in(reply.text, excerpts[n])
        return written

    def _items_in(self, reply: str, excerpt: Excerpt) -> Iterator[Item]:
        quiz, (_, source) = json.loads(reply), next(excerpt.spans())
        self._dropped.update(quiz["dropped"])
        # An answer from the text before has its own excerpt, where it is seen whole.
        text = " ".join([*excerpt.headings, joined(excerpt.lines)])
        item = Item("question", excerpt.document.id, source, self.name)
        for question, answer in quiz["questions"]:
            if is_in(text, answer):
                yield replace(item, question=question, answer=answer)
            else:
                self._dropped[NOT_IN_THE_TEXT] += 1

    def _account(self, excerpts: Sequence[Excerpt], written: list[list[Item]]) -> Iterator[str]:
        if foreign := sum(not _is_legible(joined(each.lines)) for each in excerpts):
            yield (
                "The small writer reads only the Latin script, so it passed over "
                f"{counted(foreign, 'excerpt')}."
            )
        yield from super()._account(excerpts, written)


def _shown(excerpt: Excerpt) -> list[str]:
    """The heading, the text before, and the text."""
    heading, before = " > ".join(dict.fromkeys(excerpt.headings)), _sentence_before(excerpt)
    # The entry before, in a list or a table, would only be taken for this one.
    if _ENTRY.match(excerpt.document.text, excerpt.lines[0].start) and not before.endswith(":"):
        before = ""
    shown = heading, before, joined(excerpt.lines)
    return [_FENCE_OR_ESCAPE.sub(r"\1\2", each).strip() for each in shown]


def _sentence_before(excerpt: Excerpt) -> str:
    """In a run of sentences that open with "she", only the one before them all says who she is."""
    naming = [each for each in excerpt.context if not _PERSONAL_PRONOUN.match(each.text)]
    is_in_a_run = naming and _PERSONAL_PRONOUN.match(excerpt.lines[0].text)
    return joined((naming if is_in_a_run else excerpt.context)[-1:])


def _is_legible(text: str) -> bool:
    """By words, since a few Latin names have more letters than the Chinese sentence around them."""
    lettered = [each for each in words(text) if regex.search(r"\p{L}", each)]
    return 2 * sum(bool(regex.search(r"\p{Latin}", each)) for each in lettered) >= len(lettered)
