"""A chat model as the writer: five wordings of each fact, and restatements of each statement."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from random import Random
from typing import Literal

from factloom.material import grounding
from factloom.material.items import Item
from factloom.material.large import prompts
from factloom.material.large.batches import SMALLEST_BATCH, in_batches, size_of
from factloom.material.large.citing import Basis, find_basis
from factloom.material.large.replies import Entry, read_answers, read_quiz
from factloom.material.writer import NOT_IN_THE_TEXT, UNASKABLE, ModelWriter
from factloom.model.generators.generator import Reply, Request
from factloom.read.corpus import Document
from factloom.read.excerpts import Excerpt
from factloom.read.matching import is_yes_or_no

_MOST_SENT = 7
"""In times the text's bytes. It leaves room under 8 for a tokenizer and a chat's own tokens."""
_TOKENS_WRITTEN_A_BYTE, _USUAL_BATCH = 3.5, 1500
_BYTES_OF_A_NUMBER = len("\n10. ")


@dataclass
class _Fact:
    basis: Basis
    first: Item
    """The reader is always asked this wording."""
    others: dict[Item, grounding.Verdict | Literal["unchecked"]] = field(default_factory=dict)
    """An unchecked one seems the same, but the writer did not say that it is."""


@dataclass
class _Quiz:
    """What was written on one batch."""

    start: int
    batch: Sequence[Excerpt]
    room: float
    """The bytes that may still be sent for it."""
    facts: dict[Hashable, _Fact] = field(default_factory=dict)
    restatements: list[tuple[Basis, Item]] = field(default_factory=list)


class LargeModelWriter(ModelWriter):
    _shortest_excerpt = 1  # Each statement is one, so that a source is no longer than it must be.

    def seconds_for(self, documents: Sequence[Document], operations_per_second: float) -> float:
        size = sum(len(each.text.encode()) for each in documents)
        replies = 1 + size // _USUAL_BATCH
        tokens = _TOKENS_WRITTEN_A_BYTE * size
        return tokens / self._generator.tokens_a_second(replies, operations_per_second)

    def _items(self, excerpts: Sequence[Excerpt]) -> list[list[Item]]:
        quizzes = list(self._quizzes(excerpts))
        asked = [(quiz, _to_be_read(quiz)) for quiz in quizzes if quiz.facts]
        requests = [
            prompts.reading_request(quiz.batch, [each.question for each in items])
            for quiz, items in asked
        ]
        kept = [(quiz, *each) for quiz in quizzes for each in quiz.restatements]
        for (quiz, items), reply in zip(asked, self._ask("Checking them", requests), strict=True):
            answers = read_answers(reply)
            read = {each: self._is_confirmed(each, answers.get(n)) for n, each in enumerate(items)}
            for fact in quiz.facts.values():
                kept += [(quiz, fact.basis, each) for each in self._confirmed(fact, read)]
        written: list[list[Item]] = [[] for _ in excerpts]
        for quiz, basis, item in kept:
            for place in basis.places:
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
                self._read(reply, quiz)
                yield quiz
                reached = max((each.basis.places.stop for each in quiz.facts.values()), default=0)
                if reply.cut and 0 < reached < len(places):
                    waiting.append(places[max(1, reached - 1) :])
            is_again = True

    def _read(self, reply: Reply, quiz: _Quiz) -> None:
        for entry in read_quiz(reply):
            if (basis := find_basis(entry, quiz.batch)) is None:
                self._dropped[NOT_IN_THE_TEXT] += 1 + len(entry.others)
                continue
            item = Item("question", basis.excerpt.document.id, basis.source, self.name)
            if entry.answer:
                self._add_wordings(entry, replace(item, answer=entry.answer), basis, quiz)
            elif grounding.restates(entry.text, basis.excerpt):
                restated = replace(item, kind="restatement", text=entry.text)
                quiz.restatements.append((basis, restated))
            else:
                self._dropped["did not say what their source says"] += 1

    def _add_wordings(self, entry: Entry, item: Item, basis: Basis, quiz: _Quiz) -> None:
        # With no "Or:", questions that share a source and an answer are taken for one fact.
        is_apart = entry.others or is_yes_or_no(item.answer)
        key = basis.places, item.answer, entry.text if is_apart else ""
        for question in (entry.text, *entry.others):
            worded = replace(item, question=question)
            if not grounding.is_askable(question, item.answer):
                self._dropped[UNASKABLE] += 1
            elif (fact := quiz.facts.setdefault(key, _Fact(basis, worded))).first != worded:
                first = fact.first.question
                verdict = grounding.judge_wording(question, first, item.answer, basis.excerpt)
                is_own_question = verdict == "same" and not entry.others
                fact.others[worded] = "unchecked" if is_own_question else verdict

    def _confirmed(self, fact: _Fact, read: dict[Item, bool]) -> Iterator[Item]:
        if read[fact.first]:
            yield fact.first
        for item, verdict in fact.others.items():
            if read.get(item, read[fact.first] and verdict in ("same", "unchecked")):
                yield item
            elif verdict == "changed":
                self._dropped[grounding.CHANGED] += 1
            elif item not in read:
                self._dropped["reworded a question, and could not be confirmed"] += 1


def _to_be_read(quiz: _Quiz) -> list[Item]:
    """Each fact's first wording, and then as many of the doubtful ones as can be afforded."""
    facts, rng = quiz.facts.values(), Random(0)
    items = [each.first for each in facts]
    room = quiz.room - _size(prompts.reading_request(quiz.batch, [each.question for each in items]))
    others = [(item, verdict) for each in facts for item, verdict in each.others.items()]
    rng.shuffle(others)
    for item in (i for wanted in ("doubtful", "unchecked") for i, v in others if v == wanted):
        if (room := room - len(item.question.encode()) - _BYTES_OF_A_NUMBER) >= 0:
            items.append(item)
    # In the writer's order, a reader could repeat its answers without reading the questions.
    return rng.sample(items, len(items))


def _size(request: Request) -> int:
    return len("".join(request.turns).encode())
