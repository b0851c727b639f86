"""The commands that put questions to a model."""

import sys
from collections.abc import Iterable, Iterator
from typing import Annotated, Literal

from typer import Argument, Option

import factloom
from factloom.cli import options, output
from factloom.cli.options import parse_columns

_Mode = Literal["memory", "checked", "search"]
_MODES = "memory is the model alone. checked and search use the run's documents, and give a source."
_SCORED = "A run's or model's folder, a name on the hub, a GGUF file, or an endpoint as MODEL@URL."


def ask(
    run_or_model: options.RunOrModel,
    question: Annotated[
        str | None, Argument(help="Leave it out to ask each line of stdin.")
    ] = None,
    mode: Annotated[_Mode, Option(help=_MODES)] = "memory",
    min_confidence: options.MinConfidence = 0.0,
    as_json: Annotated[
        bool, Option("--json", help="Write a line of JSON to stdout for each question.")
    ] = False,
) -> None:
    """Ask a model a question. The answer's confidence and source go to stderr."""
    predictor = factloom.load(run_or_model, mode=mode, min_confidence=min_confidence)
    if question is not None:
        batches: Iterable[list[str]] = [[question]]
    elif as_json and not sys.stdin.isatty():
        batches = [[line.strip() for line in sys.stdin if line.strip()]]
    else:
        batches = ([line] for line in _typed_lines())
    for batch in batches:
        for asked, answer in zip(batch, predictor.answers(batch), strict=True):
            output.show_answer(asked, answer, as_json=as_json)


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
    min_confidence: options.MinConfidence = 0.0,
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
    mode: Annotated[_Mode | None, Option(help=f"{_MODES} Default: checked.")] = None,
    min_confidence: options.MinConfidence = 0.0,
    as_json: options.Json = False,
) -> None:
    """Serve a page to ask on, and an OpenAI-compatible API.

    Sources show the documents' text to whoever can ask. To require a key, set FACTLOOM_SERVE_KEY.
    """
    factloom.serve(
        run_or_model,
        host=host,
        port=port,
        mode=mode,
        min_confidence=min_confidence,
        on_ready=(lambda url: output.show_json({"url": url})) if as_json else None,
    )


def _typed_lines() -> Iterator[str]:
    prompt = "? " if sys.stdin.isatty() else ""
    if prompt:
        print("Ask a question. Ctrl-D leaves.", file=sys.stderr)
    while True:
        try:
            question = input(prompt)
        except EOFError:
            return
        if question.strip():
            yield question
