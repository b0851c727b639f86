"""Run a benchmark by name."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from factloom.benchmarks.biography.benchmark import BIOGRAPHY
from factloom.benchmarks.presets import Preset
from factloom.benchmarks.wiki2023.benchmark import WIKI2023
from factloom.console import Narrator
from factloom.data.corpus import Corpus
from factloom.data.files import PathLike
from factloom.errors import UserError
from factloom.experiment.engine import FLOOR, run_study
from factloom.experiment.recipe_files import change
from factloom.experiment.running import new_folder
from factloom.experiment.study import Equal, Study, check_choices
from factloom.models.tiny import write_tiny_model
from factloom.runs import atomic
from factloom.runs.comparisons import ComparisonFiles
from factloom.runs.records import Comparison

BENCHMARKS = {"biography": BIOGRAPHY, "wiki2023": WIKI2023}
_TINY_MODEL = "tiny-model"


def bench(
    name: str,
    *,
    preset: str = "cpu",
    arms: Sequence[str] | None = None,
    seeds: int | None = None,
    data: PathLike | Sequence[PathLike] | None = None,
    size: int | None = None,
    model: PathLike | None = None,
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
    _require_known("benchmark", [name], BENCHMARKS)
    benchmark = BENCHMARKS[name]
    _require_known("preset", [preset], benchmark.presets)
    chosen = benchmark.presets[preset]
    chosen = chosen if size is None else replace(chosen, size=size)
    known = {
        label: replace(
            arm,
            recipe=change(arm.recipe, settings or {}),
            seeds=seeds or arm.seeds,
            equal=equal or arm.equal,
            published_em=chosen.published.get(label),
        )
        for label, arm in benchmark.arms(chosen).items()
    }
    labels = [FLOOR, *known] if benchmark.floor else list(known)
    arms = [label for label in labels if label not in chosen.left_out] if arms is None else arms
    _require_known("arm", arms or [""], labels)

    paths = [data] if isinstance(data, str | os.PathLike) else data or []
    corpus = cache(lambda seed: benchmark.corpus(chosen, [Path(path) for path in paths], seed))
    folder = new_folder(name) if out is None else Path(out)
    study = Study(
        title=f"{benchmark.title}, {preset} preset",
        corpus=corpus,
        model=str(model or chosen.model or _write_tiny_model(folder, corpus(0))),
        arms=known,
        chosen=[label for label in arms if label != FLOOR],
        floor=benchmark.floor,
        notes=_notes(chosen, corpus(0), settings, equal),
    )
    return run_study(study, folder, Narrator(quiet), keep_models=keep_models)


def _require_known(kind: str, names: Sequence[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise UserError(f'Unknown {kind} "{name}". Choose from: {", ".join(known)}.')


def _write_tiny_model(folder: Path, corpus: Corpus) -> Path:
    files, path = ComparisonFiles(folder), folder / _TINY_MODEL
    files.require_available()
    with files.claim("Smoke test"):
        if not path.exists():
            with atomic.replacing(path) as partial:
                write_tiny_model(partial, [document.text for document in corpus.documents])
    return path


def _notes(
    preset: Preset, corpus: Corpus, settings: Mapping[str, Any] | None, equal: Equal | None
) -> list[str]:
    taught = len({document.id for document in corpus.documents})
    notes = [
        f"Each seed teaches {taught:,} documents and asks {len(corpus.questions):,} questions."
    ]
    notes.append(f"Arms get equal {equal or 'steps'}. One with + counts only its own stage's cost.")
    if preset.model is None:
        notes.append("This preset only proves the wiring. Its scores mean nothing.")
    if settings:
        notes.append(f"Changed: {', '.join(f'{key}={value}' for key, value in settings.items())}.")
    return [*notes, *preset.notes]
