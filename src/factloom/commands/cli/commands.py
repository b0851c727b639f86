"""Each command's flags. They are named as its function's parameters, so `locals()` passes them."""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option, Typer

import factloom
from factloom.commands.cli import flags, output
from factloom.commands.cli.calling import call
from factloom.commands.cli.stdin import ask_each_line
from factloom.errors import UserError
from factloom.exports.formats import GGUF_FILE, GGUF_RECORD, Format, Quantization

app = Typer(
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
def _factloom(
    _: Annotated[
        bool, Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Teach a language model the facts in your documents, and see what it learned."""


@app.command()
def demo(
    out: flags.Out = None,
    model: flags.Model = None,
    settings: flags.Settings = None,
    seed: flags.Seed = 0,
    resume: flags.Resume = False,
    as_json: flags.Json = False,
) -> None:
    """Teach a small sample of invented facts."""
    output.show_run(call("demo", locals()), as_json=as_json)


@app.command()
def teach(
    documents: flags.Documents,
    questions: flags.Questions = None,
    examples: flags.Examples = None,
    writer: flags.Writer = "auto",
    material: flags.Material = None,
    encoding: flags.Encoding = "utf-8",
    columns: flags.Columns = None,
    model: flags.Model = None,
    judge: flags.Judge = None,
    recipe: flags.Recipe = "default",
    settings: flags.Settings = None,
    minutes: flags.Minutes = None,
    device: flags.Device = "auto",
    seed: flags.Seed = 0,
    out: flags.Out = None,
    resume: flags.Resume = False,
    as_json: flags.Json = False,
) -> None:
    """Train a model on documents, and measure what it learned."""
    output.show_run(call("teach", locals()), as_json=as_json)


@app.command()
def update(
    run: flags.FinishedRun,
    documents: Annotated[
        list[Path] | None,
        Argument(metavar="[DOCS]...", help="All the documents. Default: where the run read them."),
    ] = None,
    questions: flags.Questions = None,
    examples: flags.Examples = None,
    writer: flags.Writer = "auto",
    material: flags.Material = None,
    settings: flags.Settings = None,
    minutes: flags.Minutes = None,
    device: flags.Device = "auto",
    out: flags.Out = None,
    resume: flags.Resume = False,
    as_json: flags.Json = False,
) -> None:
    """Bring a run up to date with its documents, as a new run."""
    latest = call("update", locals())
    if as_json or latest.path != run.resolve():
        output.show_run(latest, as_json=as_json)


@app.command()
def prepare(
    documents: flags.Documents,
    out: Annotated[Path, Option(metavar="FILE", help="A new file, such as material.jsonl.")],
    examples: flags.Examples = None,
    writer: flags.Writer = "auto",
    encoding: flags.Encoding = "utf-8",
    columns: flags.Columns = None,
    recipe: flags.Recipe = "default",
    settings: flags.Settings = None,
    as_json: flags.Json = False,
) -> None:
    """Write the material that teach would train on, to edit and reuse."""
    output.show_path("material", call("prepare", locals()), as_json=as_json)


@app.command()
def preview(
    documents: flags.Documents,
    questions: flags.Questions = None,
    examples: flags.Examples = None,
    material: flags.Material = None,
    encoding: flags.Encoding = "utf-8",
    columns: flags.Columns = None,
    model: flags.Model = None,
    recipe: flags.Recipe = "default",
    settings: flags.Settings = None,
    seed: flags.Seed = 0,
    as_json: flags.Json = False,
) -> None:
    """Show what was read, and what would be trained on."""
    output.show_preview(call("preview", locals()), as_json=as_json)


@app.command()
def ask(
    run_or_model: flags.RunOrModel,
    question: Annotated[str | None, Argument(help="Default: each line of stdin.")] = None,
    mode: flags.Mode = None,
    min_confidence: flags.MinConfidence = None,
    as_json: flags.Json = False,
) -> None:
    """Ask a question. The answer's confidence and source go to stderr."""
    predictor = call("load", locals() | {"question": None})
    if question is not None:
        output.show_answer(question, predictor.answers(question)[0], as_json=as_json)
    elif ask_each_line(predictor, as_json=as_json):
        raise Exit(2)


@app.command("eval")
def evaluate(
    run_or_model: flags.RunOrModel,
    questions: flags.Questions,
    mode: flags.Mode = "memory",
    encoding: flags.Encoding = "utf-8",
    columns: flags.Columns = None,
    scorer: Annotated[
        Literal["strict", "squad"], Option(help="squad ignores signs, points and dashes.")
    ] = "strict",
    judge: flags.Judge = None,
    min_confidence: flags.MinConfidence = None,
    as_json: flags.Json = False,
) -> None:
    """Score a run, a model, a GGUF file or MODEL@URL on questions."""
    output.show_scores(call("evaluate", locals()), as_json=as_json)


@app.command()
def serve(
    run_or_model: flags.RunOrModel,
    host: Annotated[str, Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", help="0 takes any that is free.")] = 8000,
    mode: flags.Mode = None,
    min_confidence: flags.MinConfidence = None,
    as_json: flags.Json = False,
) -> None:
    """Serve a page to ask on, and an OpenAI-compatible API.

    Whoever can ask can also read the documents. To require a key, set FACTLOOM_SERVE_KEY.
    """
    on_ready = (lambda url: output.show_json({"url": url})) if as_json else None
    call("serve", locals() | {"on_ready": on_ready})


@app.command()
def report(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="One folder, or several runs.")],
    out: Annotated[Path | None, Option(metavar="FILE", help="Where to write the HTML.")] = None,
    as_json: flags.Json = False,
) -> None:
    """Write the report of one run, or of several compared."""
    output.show_path("report", factloom.report(*runs, out=out), as_json=as_json)


@app.command()
def export(
    run: flags.FinishedRun,
    to: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    format: Annotated[
        Format, Option(help="For transformers and vLLM, for llama.cpp and Ollama, or for peft.")
    ] = "hf",
    quantize: Annotated[
        Quantization | None, Option(case_sensitive=False, help="For gguf. Default: f16.")
    ] = None,
    check: Annotated[bool, Option(help="Test the GGUF file, if llama.cpp is installed.")] = True,
    as_json: flags.Json = False,
) -> None:
    """Write a run's model for other tools."""
    folder = call("export", locals())
    if format == "gguf" and as_json:
        record = json.loads((folder / GGUF_RECORD).read_bytes())
        return output.show_json({"model": str(folder), "file": str(folder / GGUF_FILE), **record})
    output.show_path("model", folder, as_json=as_json)


@app.command()
def compare(
    documents: flags.Documents,
    questions: flags.Questions,
    arms: flags.Arms,
    examples: flags.Examples = None,
    writer: flags.Writer = "auto",
    material: flags.Material = None,
    encoding: flags.Encoding = "utf-8",
    columns: flags.Columns = None,
    model: flags.Model = None,
    judge: flags.Judge = None,
    settings: flags.Settings = None,
    seeds: flags.Seeds = 1,
    equal: flags.Equal = "compute",
    out: flags.Out = None,
    keep_models: flags.KeepModels = False,
    as_json: flags.Json = False,
) -> None:
    """Compare recipes, by name or file, on your own documents."""
    output.show_comparison(call("compare", locals()), as_json=as_json)


@app.command()
def bench(
    name: Annotated[
        str, Argument(help="documents, race, biography, wiki2023, crossmode, restyle or epik.")
    ],
    more_data: Annotated[list[str] | None, Argument(hidden=True, metavar="")] = None,
    preset: Annotated[str, Option(metavar="NAME", help="Such as smoke, cpu or paper.")] = "cpu",
    arms: flags.Arms = None,
    seeds: flags.Seeds = None,
    first_seed: Annotated[int, Option(metavar="N", help="To tune on other seeds.")] = 0,
    data: Annotated[
        list[str] | None, Option(metavar="PATH", help="Folders of data, or crossmode's modes.")
    ] = None,
    size: Annotated[int | None, Option(metavar="N", help="How much data to take.")] = None,
    model: flags.Model = None,
    writer: Annotated[str | None, Option(metavar="NAME", help="As --role writer=NAME.")] = None,
    roles: Annotated[
        list[str] | None,
        Option("--role", metavar="ROLE=MODEL", help="The writer, the judge or restyle's reader."),
    ] = None,
    settings: flags.Settings = None,
    equal: flags.Equal = None,
    out: flags.Out = None,
    keep_models: flags.KeepModels = False,
    as_json: flags.Json = False,
) -> None:
    """Run a benchmark. Its preset decides what no flag does."""
    if more_data and not data:  # They are the rest of `--data a b c`.
        raise UserError(f'Unexpected argument "{more_data[0]}". Put --data before it.')
    data = [*(data or ()), *(more_data or ())]
    roles = [*(roles or ()), f"writer={writer}"] if writer else roles
    del more_data, writer
    output.show_comparison(call("bench", locals()), as_json=as_json)
