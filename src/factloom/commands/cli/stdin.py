"""Ask the lines of stdin: as a conversation at a terminal, and otherwise each by itself."""

import io
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from typing import TYPE_CHECKING

from factloom.commands.cli import output
from factloom.console import Progress
from factloom.errors import UserError

if TYPE_CHECKING:
    from factloom.answer.predictor import Predictor


def ask_each_line(predictor: "Predictor", *, as_json: bool) -> int:
    """Return how many lines of a pipe or a file could not be asked."""
    if isinstance(sys.stdin, io.TextIOWrapper):  # One stray byte must not end them all.
        sys.stdin.reconfigure(errors="replace")
    if sys.stdin.isatty():
        _converse(predictor, as_json=as_json)
        return 0
    batches = [list(_numbered_lines())] if as_json else ([line] for line in _numbered_lines())
    return sum(_ask_lines(predictor, batch, as_json=as_json) for batch in batches)


def _converse(predictor: "Predictor", *, as_json: bool) -> None:
    turns: list[tuple[str, str]] = []
    Progress().say("Ask a question. Ctrl-D leaves.")
    for _, line in _numbered_lines("? "):
        question = predictor.standing_alone(line, turns[-1:])
        try:
            (answer,) = predictor.answers(question)
        except UserError as error:
            output.show_unasked(question, str(error), as_json=as_json)
            continue
        if question != line:
            Progress().say(f"(taken as: {question})")
        output.show_answer(question, answer, as_json=as_json)
        turns.append((question, answer.text))


def _ask_lines(predictor: "Predictor", lines: list[tuple[int, str]], *, as_json: bool) -> int:
    """Return how many could not be asked. A batch that is refused is halved, to find them."""
    try:
        answers = predictor.answers([question for _, question in lines])
    except UserError as error:
        if half := len(lines) // 2:
            halves = lines[:half], lines[half:]
            return sum(_ask_lines(predictor, each, as_json=as_json) for each in halves)
        ((number, question),) = lines
        output.show_unasked(question, f"Line {number}: {error}", as_json=as_json)
        return 1
    for (_, question), answer in zip(lines, answers, strict=True):
        output.show_answer(question, answer, as_json=as_json)
    return 0


def _numbered_lines(prompt: str = "") -> Iterator[tuple[int, str]]:
    with suppress(EOFError):
        for number in count(1):
            if question := input(prompt).strip():
                yield number, question
