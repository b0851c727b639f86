"""A chat model as the writer: five wordings of each fact, and restatements of each statement."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from random import Random

from factloom.material import grounding
from factloom.material.forecast import Forecast
from factloom.material.items import Item
from factloom.material.large import prompts
from factloom.material.large.batches import SMALLEST_BATCH, in_batches, size_of
from factloom.material.large.replies import Entry, read_answers, read_quiz
from factloom.material.writer import NOT_IN_THE_TEXT, UNASKABLE, ModelWriter
from factloom.model.generators.generator import Request
from factloom.read.corpus import Document
from factloom.read.excerpts import Excerpt

_MOST_SENT = 7
"""In times the text's bytes. It leaves room under 8 for a tokenizer and a chat's own tokens."""
_TOKENS_WRITTEN_A_BYTE, _USUAL_BATCH = 3.5, 1500
_BYTES_OF_A_NUMBER = len("\n10. ")


@dataclass
class _Quiz:
    """What was written on one batch."""

    start: int
    batch: Sequence[Excerpt]
    room: float
    """The bytes that may still be sent for it."""
    places: dict[Item, range] = field(default_factory=dict)
    """Those of each item's statements, in the batch."""
    checked_by: dict[Item, Item] = field(default_factory=dict)
    """For each question, the one that the reader must confirm: itself, or its first wording."""
    firsts: dict[tuple[range, str, str], Item] = field(default_factory=dict)
    """The first wording of each fact."""

    def to_be_read(self) -> list[Item]:
        """Each fact's first wording, and then as many of the doubtful ones as can be afforded."""
        items, rng = list(self.firsts.values()), Random(0)
        doubtful = [each for each in dict.fromkeys(self.checked_by.values()) if each not in items]
        room = self.room - _size(self.reading_request(items))
        for item in rng.sample(doubtful, len(doubtful)):
            if (room := room - len(item.question.encode()) - _BYTES_OF_A_NUMBER) >= 0:
                items.append(item)
        # In the writer's order, a reader could repeat its answers without reading the questions.
        return rng.sample(items, len(items))

    def reading_request(self, items: Sequence[Item]) -> Request:
        return prompts.reading_request(self.batch, [each.question for each in items])


class LargeModelWriter(ModelWriter):
    forecast = Forecast(wordings=5, restates=True)
    _shortest_excerpt = 1  # Each statement is one, so that a source is no longer than it must be.

    def seconds_for(self, documents: Sequence[Document], operations_per_second: float) -> float:
        size = sum(len(each.text.encode()) for each in documents)
        replies = 1 + size // _USUAL_BATCH
        tokens = _TOKENS_WRITTEN_A_BYTE * size
        return tokens / self._generator.tokens_a_second(replies, operations_per_second)

    def _items(self, excerpts: Sequence[Excerpt]) -> list[list[Item]]:
        quizzes = list(self._quizzes(excerpts))
        asked = [(quiz, quiz.to_be_read()) for quiz in quizzes if quiz.firsts]
        replies = self._ask("Checking them", [quiz.reading_request(items) for quiz, items in asked])
        for (quiz, items), reply in zip(asked, replies, strict=True):
            answers = read_answers(reply)
            read = {each: self._is_confirmed(each, answers.get(n)) for n, each in enumerate(items)}
            for item, check in quiz.checked_by.items():
                if not read.get(check):
                    del quiz.places[item]
                    self._dropped["reworded a question, and were not confirmed"] += item not in read
        written: list[list[Item]] = [[] for _ in excerpts]
        for quiz in quizzes:
            for item, places in quiz.places.items():
                for place in places:
                    written[quiz.start + place].append(item)
        return written

    def _quizzes(self, excerpts: Sequence[Excerpt]) -> Iterator[_Quiz]:
        """What a reply was cut off before is asked for again."""
        waiting, is_again = list(in_batches(excerpts)), False
        while waiting:
            batches = [excerpts[each.start : each.stop] for each in waiting]
            requests = list(map(prompts.writing_request, batches))
            replies, sent, waiting = self._ask("Writing questions", requests), waiting, []
            for places, batch, request, reply in zip(sent, batches, requests, replies, strict=True):
                room = _MOST_SENT * max(sum(map(size_of, batch)), SMALLEST_BATCH) - _size(request)
                quiz = _Quiz(places.start, batch, 0 if reply.cut or is_again else room)
                for entry in read_quiz(reply):
                    self._add(entry, quiz)
                yield quiz
                reached = max((quiz.places[each].stop for each in quiz.checked_by), default=0)
                if reply.cut and 0 < reached < len(places):
                    waiting.append(places[max(1, reached - 1) :])
            is_again = True

    def _add(self, entry: Entry, quiz: _Quiz) -> None:
        """Add what passes the checks that need no reader."""
        if not (found := grounding.find_source(entry.text, entry.answer, entry.cited, quiz.batch)):
            self._dropped[NOT_IN_THE_TEXT] += 1 + len(entry.others)
            return
        places, excerpt, source = found
        item = Item("question", excerpt.document.id, source, self.name, answer=entry.answer or "")
        if entry.answer:
            self._add_wordings(entry, item, excerpt, places, quiz)
        elif grounding.restates(entry.text, excerpt):
            quiz.places[replace(item, kind="restatement", text=entry.text)] = places
        else:
            self._dropped["did not say what their source says"] += 1

    def _add_wordings(
        self, entry: Entry, item: Item, excerpt: Excerpt, places: range, quiz: _Quiz
    ) -> None:
        questions = entry.text, *entry.others
        askable = [each for each in questions if grounding.is_askable(each, item.answer)]
        self._dropped[UNASKABLE] += len(questions) - len(askable)
        # With no "Or:", questions that share a source and an answer are taken for one fact.
        fact = places, item.answer, entry.text if entry.others else ""
        for worded in (replace(item, question=each) for each in askable):
            first, verdict = quiz.firsts.setdefault(fact, worded), "doubtful"
            if entry.others and first != worded:
                verdict = grounding.judge_wording(
                    worded.question, first.question, item.answer, excerpt
                )
            if verdict == "changed":
                self._dropped[grounding.CHANGED] += 1
            else:
                quiz.places[worded] = places
                quiz.checked_by[worded] = first if verdict == "same" else worded


def _size(request: Request) -> int:
    return len("".join(request.turns).encode())
