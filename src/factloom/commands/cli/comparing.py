"""The commands that set runs side by side."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import factloom
from factloom.commands.cli import options, output
from factloom.commands.cli.options import parse_columns, parse_list, parse_roles, parse_settings
from factloom.commands.cli.resuming import offering_to_resume


def report(
    runs: Annotated[list[Path], Argument(metavar="RUN", help="One folder, or several runs.")],
    out: Annotated[Path | None, Option(metavar="FILE", help="Where to write the HTML.")] = None,
    as_json: options.Json = False,
) -> None:
    """Write the report of one run, or of several compared."""
    output.show_path("report", factloom.report(*runs, out=out), as_json=as_json)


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
