"""The commands that put questions to a model."""

import io
import sys
from collections.abc import Iterator
from itertools import count
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option

import factloom
from factloom.commands.cli import options, output
from factloom.commands.cli.options import parse_columns
from factloom.console import Progress
from factloom.errors import UserError

if TYPE_CHECKING:
    from factloom.answer.predictor import Predictor

_Mode = Literal["memory", "checked", "search"]
_MODES = (
    "checked uses the model and the documents, memory only the model, search only the documents."
)
_ModeOfRun = Annotated[_Mode | None, Option(help=f"{_MODES} Default: checked, for a run.")]
_SCORED = "A run's or model's folder, a name on the hub, a GGUF file, or an endpoint as MODEL@URL."


def ask(
    run_or_model: options.RunOrModel,
    question: Annotated[
        str | None, Argument(help="Leave it out to ask each line of stdin.")
    ] = None,
    mode: _ModeOfRun = None,
    min_confidence: options.MinConfidence = None,
    as_json: Annotated[
        bool, Option("--json", help="Write a line of JSON to stdout for each question.")
    ] = False,
) -> None:
    """Ask a model a question. The answer's confidence and source go to stderr."""
    predictor = factloom.load(run_or_model, mode=mode, min_confidence=min_confidence)
    if question is not None:
        return output.show_answer(question, predictor.answers(question)[0], as_json=as_json)
    if sys.stdin.isatty():
        return _converse(predictor, as_json=as_json)
    batches = [list(_numbered_lines())] if as_json else ([line] for line in _numbered_lines())
    if sum(_ask_lines(predictor, batch, as_json=as_json) for batch in batches):
        raise Exit(2)


def evaluate(
    run_or_model: Annotated[str, Argument(metavar="RUN_OR_MODEL", help=_SCORED)],
    questions: options.Questions,
    mode: Annotated[_Mode, Option(help=_MODES)] = "memory",
    encoding: options.Encoding = "utf-8",
    columns: options.Columns = None,
    scorer: Annotated[
        Literal["strict", "squad"], Option(help="squad ignores signs, points and dashes.")
    ] = "strict",
    judge: options.Judge = None,
    min_confidence: options.MinConfidence = None,
    as_json: options.Json = False,
) -> None:
    """Score a model on questions."""
    scores = factloom.evaluate(
        run_or_model,
        questions,
        mode=mode,
        encoding=encoding,
        columns=parse_columns(columns),
        scorer=scorer,
        judge=judge,
        min_confidence=min_confidence,
    )
    output.show_scores(scores, as_json=as_json)


def serve(
    run_or_model: options.RunOrModel,
    host: Annotated[str, Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", help="0 takes any that is free.")] = 8000,
    mode: _ModeOfRun = None,
    min_confidence: options.MinConfidence = None,
    as_json: options.Json = False,
) -> None:
    """Serve a page to ask on, and an OpenAI-compatible API.

    Whoever can ask can also read the documents. To require a key, set FACTLOOM_SERVE_KEY.
    """
    factloom.serve(
        run_or_model,
        host=host,
        port=port,
        mode=mode,
        min_confidence=min_confidence,
        on_ready=(lambda url: output.show_json({"url": url})) if as_json else None,
    )


def _converse(predictor: "Predictor", *, as_json: bool) -> None:
    turns: list[tuple[str, str]] = []
    for _, line in _numbered_lines():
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


def _numbered_lines() -> Iterator[tuple[int, str]]:
    """Those of stdin that are not blank."""
    if isinstance(sys.stdin, io.TextIOWrapper):  # One stray byte must not end them all.
        sys.stdin.reconfigure(errors="replace")
    prompt = "? " if sys.stdin.isatty() else ""
    if prompt:
        print("Ask a question. Ctrl-D leaves.", file=sys.stderr)
    for number in count(1):
        try:
            question = input(prompt).strip()
        except EOFError:
            return
        if question:
            yield number, question
