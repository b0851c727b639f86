"""The commands that put questions to a model."""

import sys
from typing import Annotated, Literal

from typer import Argument, Option

import factloom
from factloom.cli import options, output
from factloom.cli.options import parse_columns


def ask(
    run_or_model: options.RunOrModel,
    question: Annotated[str | None, Argument(help="Leave it out to ask line by line.")] = None,
    min_confidence: options.MinConfidence = 0.0,
    as_json: options.Json = False,
) -> None:
    """Ask a model a question. The answer's confidence goes to stderr."""
    if as_json and question is None:
        raise factloom.UserError("--json writes one answer, so it needs a question as an argument.")
    predictor = factloom.load(run_or_model, min_confidence=min_confidence)
    if question is None:
        _converse(predictor)
    else:
        output.show_answer(question, predictor.answers([question])[0], as_json=as_json)


def evaluate(
    run_or_model: options.RunOrModel,
    questions: options.Questions,
    encoding: options.Encoding = "utf-8",
    columns: options.Columns = None,
    scorer: Annotated[
        Literal["strict", "squad"], Option(help="squad ignores signs, points and dashes.")
    ] = "strict",
    judge: options.Judge = None,
    min_confidence: options.MinConfidence = 0.0,
    as_json: options.Json = False,
) -> None:
    """Score a model on questions, closed-book."""
    scores = factloom.evaluate(
        run_or_model,
        questions,
        encoding=encoding,
        columns=parse_columns(columns),
        scorer=scorer,
        judge=judge,
        min_confidence=min_confidence,
    )
    output.show_scores(scores, as_json=as_json)


def _converse(predictor: "factloom.Predictor") -> None:
    """Answer each line of stdin, until it ends."""
    prompt = "? " if sys.stdin.isatty() else ""
    if prompt:
        print("Ask a question. Ctrl-D leaves.", file=sys.stderr)
    while True:
        try:
            question = input(prompt)
        except EOFError:
            return
        if question.strip():
            output.show_answer(question, predictor.answers([question])[0], as_json=False)
