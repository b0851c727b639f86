"""The commands that read documents."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import factloom
from factloom.commands.cli import options, output
from factloom.commands.cli.options import parse_columns, parse_settings
from factloom.commands.cli.resuming import offering_to_resume
from factloom.errors import UserError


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
    minutes: options.Minutes = None,
    device: options.Device = "auto",
    seed: options.Seed = 0,
    out: options.RunOut = None,
    resume: options.Resume = False,
    as_json: options.Json = False,
) -> None:
    """Train a model on documents, and measure what it learned."""
    _name_typos([*documents, questions, examples, material], [model, recipe])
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
            minutes=minutes,
            device=device,
            seed=seed,
            out=out,
            resume=resume,
        )
    output.show_run(run, as_json=as_json)


def update(
    run: Annotated[Path, Argument(metavar="RUN", help="A finished run. It is not changed.")],
    documents: Annotated[
        list[Path] | None,
        Argument(metavar="[DOCS]...", help="All the documents. Default: where the run read them."),
    ] = None,
    questions: options.OptionalQuestions = None,
    examples: options.Examples = None,
    writer: options.Writer = "auto",
    material: Annotated[
        Path | None, Option(metavar="FILE", help="Your edited copy of the run's material.jsonl.")
    ] = None,
    settings: options.Settings = None,
    minutes: options.Minutes = None,
    device: options.Device = "auto",
    out: options.RunOut = None,
    resume: options.Resume = False,
    as_json: options.Json = False,
) -> None:
    """Bring a run up to date with its documents: added, changed, moved and deleted."""
    with offering_to_resume(out, "--resume"):
        latest = factloom.update(
            run,
            documents or None,
            questions=questions,
            examples=examples,
            writer=writer,
            material=material,
            settings=parse_settings(settings),
            minutes=minutes,
            device=device,
            out=out,
            resume=resume,
        )
    if as_json or latest.path != run.resolve():
        output.show_run(latest, as_json=as_json)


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


def _name_typos(paths: Iterable[Path | None], names_or_paths: Iterable[str | None]) -> None:
    """The API finds these too, but only after the seconds that torch takes to import."""
    meant = [str(each) for each in paths if each and not str(each).startswith("hf:")]
    for each in filter(None, names_or_paths):
        if each.startswith(".") or each.endswith(".toml") or Path(each).is_absolute():
            meant.append(each)
    for each in meant:
        if not Path(each).exists():
            raise UserError(f"{each} does not exist. Check the path.")
