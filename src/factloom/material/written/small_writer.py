"""A small model as the writer. It needs simpler requests, closer checks and a second look."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from random import Random

from factloom.data.words import words
from factloom.material.items import Item
from factloom.material.written import checks, small_prompts
from factloom.material.written.excerpts import Excerpt, joined
from factloom.material.written.replies import read_answers, read_quiz
from factloom.material.written.writer import NOT_IN_THE_TEXT, UNASKABLE, ModelWriter
from factloom.speakers.speaker import Reply

_FEWEST_WORDS_OF_A_FACT = 5


class SmallModelWriter(ModelWriter):
    _shortest_excerpt = small_prompts.SHORTEST_EXCERPT

    def _items(self, excerpts: Sequence[Excerpt]) -> list[list[Item]]:
        excerpts = [replace(each, context=each.context[-1:]) for each in excerpts]
        written = self._questions(excerpts)
        missed = [
            (place, part)
            for place, each in enumerate(excerpts)
            for part in _passed_over(each, written[place])
        ]
        more = self._questions([part for _, part in missed])
        for (place, _), items in zip(missed, more, strict=True):
            written[place] += items
        return written

    def _questions(self, excerpts: Sequence[Excerpt]) -> list[list[Item]]:
        replies = self._ask("Writing questions", list(map(small_prompts.writing_request, excerpts)))
        written = list(map(self._supported, excerpts, replies))
        asked = [place for place, items in enumerate(written) if items]
        requests = [
            small_prompts.reading_request(excerpts[n], [each.question for each in written[n]])
            for n in asked
        ]
        for place, reply in zip(asked, self._ask("Checking them", requests), strict=True):
            answers = read_answers(reply)
            kept = (
                i for n, i in enumerate(written[place]) if self._is_confirmed(i, answers.get(n))
            )
            written[place] = sorted(kept, key=lambda item: item.answer)
        return written

    def _supported(self, excerpt: Excerpt, reply: Reply) -> list[Item]:
        items: dict[tuple[tuple[str, ...], str], Item] = {}
        pairs = [(q, e.answer) for e in read_quiz(reply) if e.answer for q in (e.text, *e.others)]
        for question, given in pairs:
            answer = checks.as_quoted(given, joined(excerpt.lines))
            if (source := checks.source_of(answer, excerpt)) is None:
                self._dropped[NOT_IN_THE_TEXT] += 1
            elif not checks.is_askable(question, answer):
                self._dropped[UNASKABLE] += 1
            elif not checks.is_grounded(question, answer, excerpt):
                self._dropped["asked about what the text does not mention"] += 1
            elif (key := (checks.key_of(question), answer)) in items:
                self._dropped["repeated another"] += 1
            else:
                item = Item("question", excerpt.document.id, source, self.name)
                items[key] = replace(item, question=question, answer=answer)
        # In the writer's order, a reader could repeat its answers without reading the questions.
        return Random(0).sample(list(items.values()), len(items))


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
