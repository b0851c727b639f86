"""Run a benchmark by name."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from factloom.benchmarks.biography.benchmark import run_biography
from factloom.benchmarks.choices import Choices, require_known
from factloom.benchmarks.crossmode.benchmark import run_crossmode
from factloom.benchmarks.documents.benchmark import run_documents
from factloom.benchmarks.epik.benchmark import run_epik
from factloom.benchmarks.race.benchmark import run_race
from factloom.benchmarks.restyle.benchmark import run_restyle
from factloom.benchmarks.study import Equal, check_choices
from factloom.benchmarks.wiki2023 import run_wiki2023
from factloom.console import Progress
from factloom.pipeline.running import new_folder
from factloom.read.files import PathLike
from factloom.run.records import Comparison

_RUNNERS: Mapping[str, Callable[[Choices], Comparison]] = {
    "documents": run_documents,
    "race": run_race,
    "biography": run_biography,
    "wiki2023": run_wiki2023,
    "crossmode": run_crossmode,
    "restyle": run_restyle,
    "epik": run_epik,
}


def bench(
    name: str,
    *,
    preset: str = "cpu",
    arms: Sequence[str] | None = None,
    seeds: int | None = None,
    first_seed: int = 0,
    data: PathLike | Sequence[PathLike] | None = None,
    size: int | None = None,
    model: PathLike | None = None,
    roles: Mapping[str, str] | None = None,
    settings: Mapping[str, Any] | None = None,
    equal: Equal | None = None,
    out: PathLike | None = None,
    keep_models: bool = False,
    quiet: bool = False,
) -> Comparison:
    """Run a benchmark's arms, and return one table. docs/benchmarks.md lists the choices.

    `arms`, `seeds`, `size`, `model`, `settings` and `equal` each overrule the preset. Given the
    same `out` again, finished runs are kept and an unfinished one resumes.
    """
    check_choices(equal, seeds)
    require_known("benchmark", [name], _RUNNERS)
    sources = [data] if isinstance(data, str | os.PathLike) else data or []
    choices = Choices(
        preset=preset,
        arms=arms,
        seeds=seeds,
        first_seed=first_seed,
        data=[os.fspath(each) for each in sources],
        size=size,
        model=None if model is None else os.fspath(model),
        roles=roles or {},
        settings=settings or {},
        equal=equal,
        folder=new_folder(name) if out is None else Path(out),
        keep_models=keep_models,
        progress=Progress(quiet),
    )
    return _RUNNERS[name](choices)
