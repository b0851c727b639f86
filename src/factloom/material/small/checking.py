"""Decide which of the small writer's questions are kept, and with which answer.

Two readers see each question, and neither sees its answer. The index's reader is quick, and its
margin tells of a false premise, but it knows little of flags, tables and long answers. The writer
reads its own question where that one leaves a doubt.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from factloom.material import grounding
from factloom.material.small.answers import trimmed
from factloom.material.small.prompt import Prompts
from factloom.material.writer import UNASKABLE
from factloom.model.encoders import Encoder
from factloom.model.reader import LEAST_MARGIN, read
from factloom.read.corpus import Document
from factloom.read.excerpts import Excerpt, Line
from factloom.read.matching import (
    agree,
    key_of,
    overlap,
    question_word,
    share_in,
    stems_of,
    terms_of,
    words_of,
)
from factloom.read.words import words

_FAIRLY_SURE = 3
"""The reader's margin over "no answer", which runs from -20 to 20."""
_ALIKE, _LEAST_SHARE_KEPT = 0.6, 0.5
_UNCONFIRMED, _GARBLED = "were not confirmed by a reader", "were garbled"


@dataclass(frozen=True, slots=True)
class Reading:
    answer: str
    margin: float


@dataclass
class Draft:
    """One fact, as it was written."""

    answer: str
    wordings: list[str]
    reading: Reading
    """Of the first wording."""
    own_reading: str = ""

    @property
    def is_in_doubt(self) -> bool:
        return self.reading.margin < _FAIRLY_SURE or not _is_alike(self.reading.answer, self.answer)

    def checked_answer(self) -> str | None:
        """Its own, or the readers' if they agree on another."""
        if not self.is_in_doubt or _is_alike(self.own_reading, self.answer):
            return self.answer
        is_mended = self.reading.margin >= _FAIRLY_SURE
        return (
            self.reading.answer
            if is_mended and _is_alike(self.reading.answer, self.own_reading)
            else None
        )


@dataclass
class Quiz:
    questions: list[tuple[str, str]] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    """A reason for each item."""


def readings_of(reader: Encoder, asked: Sequence[tuple[str, Prompts]]) -> Iterator[Reading]:
    pairs = [(question, f"{own.heading}\n{own.before} {own.text}") for question, own in asked]
    for (_, text), span in zip(pairs, read(reader, pairs), strict=True):
        # A span may run on from the heading into the text.
        said = text[span.start : span.end].rpartition("\n")[2] if span else ""
        yield Reading(trimmed(said), span.margin if span else LEAST_MARGIN)


def quiz_of(drafts: Sequence[Draft], prompts: Prompts) -> Quiz:
    heading, before, text = prompts.heading, prompts.before, prompts.text
    # With only what the writer saw, so that a stored reply rests on its request alone.
    context, lines = [Line(before, 0, 0)], [Line(text, 0, 0)]
    excerpt = Excerpt(Document(f"{before} {text}", heading), (heading,), context, lines)
    quiz, asked = Quiz(), set()
    # Of two drafts with one question, the one that needs no mending has the better answer.
    for draft in sorted(drafts, key=lambda each: each.checked_answer() != each.answer):
        answer, first = draft.checked_answer() or "", draft.wordings[0]
        of_all = _fault(first, answer, excerpt) if answer else _UNCONFIRMED
        for wording in draft.wordings:
            fault = of_all or _fault(wording, answer, excerpt)
            if not fault and wording != first:
                fault = _misspelling(wording, prompts) or _departure(
                    wording, first, answer, excerpt
                )
            if fault or key_of(wording) in asked:
                quiz.dropped.append(fault or "repeated another")
            else:
                quiz.questions.append((wording, answer))
            asked.add(key_of(wording))
    return quiz


def _fault(question: str, answer: str, excerpt: Excerpt) -> str | None:
    if not grounding.is_askable(question, answer):
        return UNASKABLE
    if grounding.invents(question, excerpt):
        return "had a name or a number that the text lacks"
    return _GARBLED if _stutters(question, excerpt) else None


def _stutters(question: str, excerpt: Excerpt) -> bool:
    """Whether it has a word twice that the text has at most once."""
    told = Counter(words_of(excerpt.lines[0].text))
    said = Counter(word for word in words_of(question) if terms_of(word))
    return any(count > max(1, told[word]) for word, count in said.items())


def _misspelling(wording: str, prompts: Prompts) -> str | None:
    """The model cannot put a rare name in lower case, and makes "saturn" of "Tesla"."""
    known = stems_of(f"{prompts.heading} {prompts.before} {prompts.text} a i")
    new = (word for word in wording.split() if not stems_of(word) <= known)
    spelt = (prompts.alphabet.tokens(words(each)[0]) for each in new if words(each))
    return _GARBLED if any(len(each) > 1 for each in spelt) else None


def _departure(wording: str, first: str, answer: str, excerpt: Excerpt) -> str | None:
    """No reader sees a later wording, so it must keep close to the first."""
    is_how_to = question_word(wording) == "how do i" and _is_code(answer, excerpt.lines[0].text)
    if not is_how_to and question_word(wording) != question_word(first):
        return "asked for another kind of answer"
    if grounding.judge_wording(wording, first, answer, excerpt) != "same":
        return grounding.CHANGED
    topic = terms_of(first) & terms_of(excerpt.lines[0].text) - terms_of(excerpt.headings[0])
    return (
        "were vague" if topic and share_in(terms_of(wording), topic) < _LEAST_SHARE_KEPT else None
    )


def _is_code(answer: str, text: str) -> bool:
    return (answer.startswith("-") and not answer[1:2].isdigit()) or f"`{answer}`" in text


def _is_alike(one: str, other: str) -> bool:
    return agree(one, other) and overlap(words_of(one), words_of(other)) >= _ALIKE
