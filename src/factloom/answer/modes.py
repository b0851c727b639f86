"""The three ways to answer: from memory, from memory with a check, and by search."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from factloom.answer.answer import Answer
from factloom.answer.evidence import Evidence
from factloom.answer.shelf import Shelf
from factloom.answer.terms import is_yes_or_no
from factloom.material.written.checks import agree

_LEAST_SUPPORT = 0.6

OnProgress = Callable[[int], None]
Reply = Callable[[Sequence[str], Sequence[str | None]], list[Answer]]
"""A model's replies to questions, each with a text to read in its prompt, or with none."""


@dataclass(frozen=True, slots=True)
class Attempt:
    said: Answer
    """By the model alone. In the mode `search`, by the reader."""
    best: Answer
    """However doubtful."""
    given: Answer
    """What may be told to whoever asked."""


def from_memory(reply: Reply, questions: Sequence[str]) -> list[Attempt]:
    return [Attempt(each, each, each) for each in reply(questions, [None] * len(questions))]


def checked(
    reply: Reply, questions: Sequence[str], shelf: Shelf, said: Sequence[Answer] | None = None
) -> list[Attempt]:
    said = said or reply(questions, [None] * len(questions))
    found = [_evidence(shelf, *pair) for pair in zip(questions, said, strict=True)]
    # No passage holds a "yes", so the model reads the passage and must say the same again.
    doubts = {n: each for n, each in enumerate(found) if each and is_yes_or_no(said[n].text)}
    read = reply([questions[n] for n in doubts], [each.reading for each in doubts.values()])
    for number, again in zip(doubts, read, strict=True):
        if not agree(said[number].text, again.text):
            found[number] = None
    return list(map(_attempt, said, found))


def by_search(
    questions: Sequence[str], shelf: Shelf, on_progress: OnProgress | None = None
) -> list[Attempt]:
    found = shelf.search.find_all(questions, on_progress=on_progress)
    return [Attempt(each.answer, each.answer, each.given()) for each in found]


def _evidence(shelf: Shelf, question: str, answer: Answer) -> Evidence | None:
    found = None if answer.abstained else shelf.evidence.find(question, answer.text)
    return found if found and found.support >= _LEAST_SUPPORT else None


def _attempt(said: Answer, evidence: Evidence | None) -> Attempt:
    best = replace(said, source=evidence.source) if evidence else said
    return Attempt(said, best, best if evidence else said.withheld())
