"""A small model as the writer. It needs simpler requests, closer checks and a second look."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from factloom.data.words import words
from factloom.material.items import Item
from factloom.material.written import checks, small_prompts
from factloom.material.written.excerpts import Excerpt, joined
from factloom.material.written.writer import ModelWriter
from factloom.speakers.speaker import Request

_FEWEST_WORDS_OF_A_FACT = 5


class SmallModelWriter(ModelWriter):
    _shortest_excerpt = small_prompts.SHORTEST_EXCERPT

    def _questions(self, excerpts: Sequence[Excerpt]) -> list[list[Item]]:
        excerpts = [replace(each, context=each.context[-1:]) for each in excerpts]
        written = super()._questions(excerpts)
        missed = [
            (place, part)
            for place, each in enumerate(excerpts)
            for part in _passed_over(each, written[place])
        ]
        more = super()._questions([part for _, part in missed])
        for (place, _), items in zip(missed, more, strict=True):
            written[place] += items
        return written

    def _request(self, excerpt: Excerpt) -> Request:
        return small_prompts.writing_request(excerpt)

    def _quoted(self, answer: str, excerpt: Excerpt) -> str:
        return checks.as_quoted(answer, joined(excerpt.lines))

    def _strays(self, question: str, answer: str, excerpt: Excerpt) -> bool:
        return not checks.is_grounded(question, answer, excerpt)


def _passed_over(excerpt: Excerpt, items: Sequence[Item]) -> Iterator[Excerpt]:
    """Each run of statements that no question is about. Alone, it gets the writer's attention."""
    said = [set(words(line.text)) for line in excerpt.lines]
    asked = (set(words(f"{each.question} {each.answer}")) for each in items)
    covered = {max(range(len(said)), key=lambda n: len(said[n] & each)) for each in asked}
    for is_covered, run in groupby(range(len(said)), covered.__contains__):
        places = list(run)
        lines = [excerpt.lines[n] for n in places]
        is_worth_it = len(words(joined(lines))) >= _FEWEST_WORDS_OF_A_FACT
        if not is_covered and is_worth_it and len(lines) < len(said):
            before = [*excerpt.context, *excerpt.lines[: places[0]]]
            yield replace(excerpt, context=before[-1:], lines=lines)
