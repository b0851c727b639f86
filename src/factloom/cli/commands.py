"""The commands. Each is one call into the API, whose heavy parts load only when it is made."""

import sys
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option, Typer

import factloom
from factloom.cli import options, output
from factloom.cli.options import parse_columns, parse_list, parse_roles, parse_settings
from factloom.cli.resuming import offering_to_resume

app = Typer(
    help="Teach a language model the facts in your documents, and see what it learned.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(asked: bool) -> None:
    if asked:
        output.show_text(f"factloom {version('factloom')}")
        raise Exit


@app.callback()
def _options(
    _version: Annotated[
        bool, Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def demo(
    out: options.RunOut = None,
    model: options.Model = None,
    settings: options.Settings = None,
    seed: options.Seed = 0,
    resume: options.Resume = False,
    as_json: options.Json = False,
) -> None:
    """Teach a small sample of invented facts."""
    with offering_to_resume(out, "--resume"):
        run = factloom.demo(
            model=model, settings=parse_settings(settings), seed=seed, out=out, resume=resume
        )
    output.show_run(run, as_json=as_json)


@app.command()
def teach(
    documents: options.Documents,
    questions: options.OptionalQuestions = None,
    examples: options.Examples = None,
    writer: options.Writer = "auto",
    material: options.Material = None,
    encoding: options.Encoding = "utf-8",
    columns: options.Columns = None,
    model: options.Model = None,
    judge: options.Judge = None,
    recipe: options.Recipe = "default",
    settings: options.Settings = None,
    seed: options.Seed = 0,
    out: options.RunOut = None,
    resume: options.Resume = False,
    as_json: options.Json = False,
) -> None:
    """Train a model on documents, and measure what it learned."""
    with offering_to_resume(out, "--resume"):
        run = factloom.teach(
            documents,
            questions=questions,
            examples=examples,
            writer=writer,
            material=material,
            encoding=encoding,
            columns=parse_columns(columns),
            model=model,
            judge=judge,
            recipe=recipe,
            settings=parse_settings(settings),
            seed=seed,
            out=out,
            resume=resume,
        )
    output.show_run(run, as_json=as_json)


@app.command()
def prepare(
    documents: options.Documents,
    out: Annotated[Path, Option(metavar="FILE", help="A new file, such as material.jsonl.")],
    examples: options.Examples = None,
    writer: options.Writer = "auto",
    encoding: options.Encoding = "utf-8",
    columns: options.Columns = None,
    recipe: options.Recipe = "default",
    settings: options.Settings = None,
    as_json: options.Json = False,
) -> None:
    """Write the material that teach would train on, to read, edit and reuse."""
    path = factloom.prepare(
        documents,
        out=out,
        examples=examples,
        writer=writer,
        encoding=encoding,
        columns=parse_columns(columns),
        recipe=recipe,
        settings=parse_settings(settings),
    )
    output.show_path("material", path, as_json=as_json)


@app.command()
def preview(
    documents: options.Documents,
    questions: options.OptionalQuestions = None,
    examples: options.Examples = None,
    material: options.Material = None,
    encoding: options.Encoding = "utf-8",
    columns: options.Columns = None,
    model: Annotated[
        str | None, Option(metavar="NAME_OR_DIR", help="Split long documents by its tokenizer.")
    ] = None,
    recipe: options.Recipe = "default",
    settings: options.Settings = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Show what was read, and what would be trained on."""
    shown = factloom.preview(
        documents,
        questions=questions,
        examples=examples,
        material=material,
        encoding=encoding,
        columns=parse_columns(columns),
        model=model,
        recipe=recipe,
        settings=parse_settings(settings),
        seed=seed,
    )
    output.show_preview(shown, as_json=as_json)


@app.command()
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


@app.command("eval")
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


@app.command()
def report(
    runs: Annotated[list[Path], Argument(metavar="RUN", help="One folder, or several runs.")],
    out: Annotated[Path | None, Option(metavar="FILE", help="Where to write the HTML.")] = None,
    as_json: options.Json = False,
) -> None:
    """Write the report of one run, or of several compared."""
    output.show_path("report", factloom.report(*runs, out=out), as_json=as_json)


@app.command()
def export(
    run: Annotated[Path, Argument(metavar="RUN", help="A finished run's folder.")],
    to: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    as_json: options.Json = False,
) -> None:
    """Write a run's model for other tools, with its prompt format and its scores."""
    output.show_path("model", factloom.export(run, to=to), as_json=as_json)


@app.command()
def compare(
    documents: options.Documents,
    questions: options.Questions,
    arms: Annotated[
        str,
        Option(
            metavar="A,B", help="Recipes by name or file, such as base,default,search,open-book."
        ),
    ],
    examples: options.Examples = None,
    writer: options.Writer = "auto",
    material: options.Material = None,
    encoding: options.Encoding = "utf-8",
    columns: options.Columns = None,
    model: options.Model = None,
    judge: options.Judge = None,
    settings: options.Settings = None,
    seeds: Annotated[int, Option(metavar="N", help="How many seeds to run.")] = 1,
    equal: Annotated[
        Literal["steps", "compute"], Option(help="What every arm gets the same of.")
    ] = "compute",
    out: options.ComparisonOut = None,
    keep_models: options.KeepModels = False,
    as_json: options.Json = False,
) -> None:
    """Compare recipes on your own documents."""
    with offering_to_resume(out):
        comparison = factloom.compare(
            documents,
            questions=questions,
            arms=parse_list(arms),
            examples=examples,
            writer=writer,
            material=material,
            encoding=encoding,
            columns=parse_columns(columns),
            model=model,
            judge=judge,
            settings=parse_settings(settings),
            seeds=seeds,
            equal=equal,
            out=out,
            keep_models=keep_models,
        )
    output.show_comparison(comparison, as_json=as_json)


@app.command()
def bench(
    name: Annotated[
        str,
        Argument(
            metavar="BENCHMARK", help="documents, biography, wiki2023, crossmode, restyle or epik."
        ),
    ],
    more_data: Annotated[list[str] | None, Argument(hidden=True, metavar="")] = None,
    preset: Annotated[
        str, Option(metavar="NAME", help="smoke, cpu or paper. Some have more.")
    ] = "cpu",
    arms: Annotated[str | None, Option(metavar="A,B", help="Default: the preset's.")] = None,
    seeds: Annotated[int | None, Option(metavar="N", help="How many seeds for each arm.")] = None,
    data: Annotated[
        list[str] | None,
        Option(metavar="PATH", help="Folders of data, or crossmode's modes."),
    ] = None,
    size: Annotated[
        int | None, Option(metavar="N", help="Tokens, people, articles, blocks, fills or stories.")
    ] = None,
    model: Annotated[
        str | None, Option(metavar="NAME_OR_DIR", help="Default: the preset's.")
    ] = None,
    writer: Annotated[
        str | None, Option(metavar="NAME", help="Short for --role writer=NAME.")
    ] = None,
    roles: Annotated[
        list[str] | None,
        Option(
            "--role",
            metavar="ROLE=MODEL",
            help="A writer, a judge or restyle's reader. An endpoint is MODEL@URL.",
        ),
    ] = None,
    settings: options.Settings = None,
    equal: Annotated[
        Literal["steps", "compute"] | None,
        Option(help="What every arm gets the same of. Default: as in the paper."),
    ] = None,
    out: options.ComparisonOut = None,
    keep_models: options.KeepModels = False,
    as_json: options.Json = False,
) -> None:
    """Measure on real documents, or reproduce a paper's tables."""
    if more_data and not data:  # They are the rest of `--data a b c`.
        raise factloom.UserError(f'Unexpected argument "{more_data[0]}". Put --data before it.')
    with offering_to_resume(out):
        comparison = factloom.bench(
            name,
            preset=preset,
            arms=None if arms is None else parse_list(arms),
            seeds=seeds,
            data=[*(data or ()), *(more_data or ())],
            size=size,
            roles=parse_roles(roles) | ({"writer": writer} if writer else {}),
            model=model,
            settings=parse_settings(settings),
            equal=equal,
            out=out,
            keep_models=keep_models,
        )
    output.show_comparison(comparison, as_json=as_json)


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
