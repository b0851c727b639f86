"""Write a quiz on each of some excerpts: list the answers, word the questions, and check them."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
import transformers

from factloom.console import Progress
from factloom.errors import UserError
from factloom.material import grounding
from factloom.material.small.answers import find_answers
from factloom.material.small.checking import (
    Reading,
    checked_answer,
    confirms,
    goes_with,
    reading_of,
)
from factloom.material.small.decoding import Task, complete
from factloom.material.small.prompt import BASE_MODEL, KEYWORDS, START, WORDINGS, Prompts
from factloom.material.small.spelling import Speller
from factloom.material.writer import UNASKABLE
from factloom.model.devices import find_device
from factloom.model.encoders import ENGLISH, READER_VARIABLE, Encoder, load_encoders
from factloom.model.language_model import LanguageModel
from factloom.model.loading import open_model
from factloom.read.corpus import Document
from factloom.read.excerpts import Excerpt, Line
from factloom.read.matching import key_of
from factloom.read.words import words

_TOKENS_A_WORDING, _TOKENS_AN_ANSWER = 30, 20
_STEM = 4
_UNCONFIRMED = "were not confirmed by a reader"


@dataclass
class Quiz:
    questions: list[tuple[str, str]] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    """A reason for each item."""


class _Sheet:
    """The work on one excerpt."""

    def __init__(self, tokenizer: Any, heading: str, before: str, text: str) -> None:
        self.prompts = Prompts(tokenizer, heading, before, text)
        self.speller, self.quiz = Speller(tokenizer, self.prompts), Quiz()
        # With only what the writer saw, so that a reply rests on its request alone.
        context, lines = ([Line(each, 0, 0)] if each else [] for each in (before, text))
        headings = (heading,) if heading else ()
        self.excerpt = Excerpt(Document(f"{before} {text}", heading), headings, context, lines)

    def wording_task(self, answer: str, count: int) -> Task:
        tokens = self.prompts.for_wordings(answer)
        return Task(self.prompts, tokens, WORDINGS[:count], _TOKENS_A_WORDING, self.speller)

    def reading_task(self, question: str) -> Task:
        return Task(self.prompts, self.prompts.for_reading(question), [START], _TOKENS_AN_ANSWER)


@dataclass
class _Fact:
    sheet: _Sheet
    answer: str
    wordings: list[str]
    reading: Reading


@dataclass(frozen=True)
class Quizzer:
    writer: LanguageModel
    reader: Encoder
    second_reader: LanguageModel

    def write(self, excerpts: Sequence[Sequence[str]], wordings: int) -> list[Quiz]:
        """Each excerpt is a heading, the text before, and its own text."""
        tokenizer = self.writer.tokenizer.backend
        sheets = [_Sheet(tokenizer, *each) for each in excerpts]
        facts = list(self._facts(sheets, wordings))
        doubted = [each for each in facts if not each.reading.settles(each.answer)]
        tasks = [each.sheet.reading_task(each.wordings[0]) for each in doubted]
        seconds = dict(zip(map(id, doubted), complete(self.second_reader, tasks), strict=True))
        for fact in facts:
            (second,) = seconds.get(id(fact), [fact.answer])
            if answer := checked_answer(fact.answer, fact.reading, second, fact.sheet.prompts.text):
                self._add(fact, answer)
            else:
                fact.sheet.quiz.dropped += [_UNCONFIRMED] * len(fact.wordings)
        return [each.quiz for each in sheets]

    def _facts(self, sheets: list[_Sheet], wordings: int) -> Iterator[_Fact]:
        found = find_answers(self.writer, [each.prompts for each in sheets])
        pairs = [(sheet, each) for sheet, own in zip(sheets, found, strict=True) for each in own]
        tasks = [sheet.wording_task(answer, wordings) for sheet, answer in pairs]
        for (sheet, answer), written in zip(pairs, complete(self.writer, tasks), strict=True):
            if fault := self._fault(written[0], answer, sheet):
                sheet.quiz.dropped += [fault] * len(written)
            else:
                reading = reading_of(self.reader, written[0], sheet.excerpt)
                yield _Fact(sheet, answer, written, reading)

    def _add(self, fact: _Fact, answer: str) -> None:
        quiz = fact.sheet.quiz
        for marker, wording in zip(WORDINGS, fact.wordings, strict=False):
            fault = self._fault(wording, answer, fact.sheet)
            if not fault and marker != START:
                fault = self._departure(fact, answer, marker)
            if fault:
                quiz.dropped.append(fault)
            else:
                quiz.questions.append((wording, answer))

    def _departure(self, fact: _Fact, answer: str, marker: str) -> str | None:
        """How a later wording fails to ask what the first does."""
        sheet, first, wording = fact.sheet, fact.wordings[0], fact.wordings[WORDINGS.index(marker)]
        if grounding.judge_wording(wording, first, answer, sheet.excerpt) == "changed":
            return grounding.CHANGED
        reading = reading_of(self.reader, wording, sheet.excerpt)
        is_confirmed = confirms(reading, answer, fact.reading, is_keywords=marker == KEYWORDS)
        is_kept = is_confirmed or goes_with(wording, reading, first, sheet.prompts)
        return None if is_kept else _UNCONFIRMED

    def _fault(self, question: str, answer: str, sheet: _Sheet) -> str | None:
        """What can be seen with no reader."""
        if not grounding.is_askable(question, answer):
            return UNASKABLE
        if key_of(question) in (key_of(each) for each, _ in sheet.quiz.questions):
            return "repeated another"
        # A new word that takes several tokens is most often a name that was copied wrongly.
        spelt = map(sheet.prompts.alphabet.tokens, _new_words(question, sheet.excerpt))
        if any(len(each) > 2 for each in spelt) or grounding.invents(question, sheet.excerpt):
            return "had a name, a number or a word that the text lacks"
        return None


def open_quizzer(adapter: Path, reader_name: str, progress: Progress) -> Quizzer:
    try:
        writer, base = _load(str(adapter)), _load(BASE_MODEL)
    except UserError as error:
        raise UserError(
            f"The small writer needs {BASE_MODEL}, which is downloaded once. Check the network, or "
            f"name another --writer. {error}"
        ) from None
    _, reader = load_encoders("none", reader_name, progress)
    # The English reader confirms fewer questions in another language, which beats none.
    reader = reader or load_encoders("none", ENGLISH[1], progress)[1]
    if not reader:
        raise UserError(
            "The small writer needs a reader to check its questions, and cannot load "
            f"{reader_name}. Check the network and {READER_VARIABLE}, or name another --writer."
        )
    return Quizzer(writer, reader, base)


def _load(name: str) -> LanguageModel:
    # Both libraries warn that Flan-T5's config wrongly claims a tied head.
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        with warnings.catch_warnings(action="ignore"), torch.random.fork_rng(devices=[]):
            model = open_model(name).load(find_device())
    finally:
        transformers.logging.set_verbosity(verbosity)
    for layer in (each for each in model.network.modules() if hasattr(each, "wi_0")):
        layer.act = torch.nn.GELU("tanh")  # The same function, in one operation and not eight.
    return model


def _new_words(text: str, excerpt: Excerpt) -> list[str]:
    known = {word[:_STEM] for word in words(excerpt.with_surroundings)}
    return [word for word in words(text) if word[:_STEM] not in known]
