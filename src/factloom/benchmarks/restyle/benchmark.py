"""The presets of `bench restyle`, and its table."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from factloom.benchmarks.choices import Choices, require_known
from factloom.benchmarks.restyle.passages import PASSAGES
from factloom.benchmarks.restyle.trials import ATTEMPTS, VERSIONS, Cast, Trial
from factloom.errors import UserError
from factloom.evaluation.intervals import bootstrap_intervals, clusters_of
from factloom.model.generators.keys import require_own_keys
from factloom.model.generators.opening import open_generator
from factloom.model.tiny import write_tiny_model
from factloom.reports.comparison_page import write_comparison
from factloom.reports.findings import Findings
from factloom.reports.tables import ABSENT
from factloom.run.comparisons import ComparisonFiles
from factloom.run.folder import write_lines
from factloom.run.records import Comparison, Measure, StoredTable

_PRESETS = {"smoke": (1, 2), "cpu": (len(PASSAGES), 10), "paper": (len(PASSAGES), 100)}
"""Passages, and fills of each version."""
_CPU_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def run_restyle(choices: Choices) -> Comparison:
    unused = {"data": choices.data, "set": choices.settings, "equal": choices.equal}
    choices.refuse("restyle", arms=choices.arms, seeds=choices.seeds, **unused)
    passages, fills = choices.preset_from(_PRESETS)
    fills = fills if choices.size is None else choices.size
    if fills < 1:
        raise UserError("--size is how often each blank is filled in, so it is at least 1.")
    require_known("role", list(choices.roles), ("writer", "reader", "judge"))
    files, title = ComparisonFiles(choices.folder), f"Restyling, {choices.preset} preset"
    files.require_available()
    with files.claim(title):
        cast = _cast(choices)
        trials = cast.run(dict(list(PASSAGES.items())[:passages]), fills)
        write_lines(files.path / "trials.jsonl", trials)
        judge = cast.judge.name if cast.judge else "token F1"
        notes = [f"Writer: {cast.writer.name}. Reader: {cast.reader.name}. Judge: {judge}."]
        comparison = _findings(trials).comparison(title, notes + choices.notes(), runs={})
        write_comparison(files, comparison)
    return comparison


def _cast(choices: Choices) -> Cast:
    generator = cache(lambda name: open_generator(name, choices.progress))
    writer, reader = (
        choices.roles.get(role) or choices.model or _usual_model(choices)
        for role in ("writer", "reader")
    )
    judge = choices.roles.get("judge")
    require_own_keys(writer, reader, judge)
    return Cast(
        generator(writer), generator(reader), generator(judge) if judge else None, choices.progress
    )


def _usual_model(choices: Choices) -> str:
    if choices.preset == "paper":
        raise UserError("The poster used GPT-4o. Name a model, or an endpoint, with --model.")
    if choices.preset == "cpu":
        return _CPU_MODEL
    path: Path = choices.folder / "tiny-model"
    write_tiny_model(path, PASSAGES.values())
    return str(path)


def _findings(trials: Sequence[Trial]) -> Findings:
    lost = Measure(value=sum(trial.story is None for trial in trials), n=len(trials))
    measures, rows = {}, []
    for version in VERSIONS:
        fills = [(t.answer, fill) for t in trials for fill in t.fills if fill.version == version]
        judged = [(answer, fill.score) for answer, fill in fills if fill.score is not None]
        unread = Measure(value=len(fills) - len(judged), n=len(fills))
        measures[version] = {"lost_passages": lost, "unread_verdicts": unread}
        shown = ABSENT
        if judged:
            scores = np.array([[score] for _, score in judged])
            (interval,) = bootstrap_intervals(scores, clusters_of([name for name, _ in judged]))
            measures[version]["score"] = Measure(
                value=scores.mean(), interval=interval, n=len(judged)
            )
            shown = "{:.1f} [{:.1f}, {:.1f}]".format(scores.mean(), *interval)
        rows.append([version, shown, str(len(judged)), f"{unread.value:.0f}"])
    caption = (
        f"Scores from 0 to 100, with 95% intervals over passages. {lost.value:.0f} of {lost.n} "
        f"passages are left out: {ATTEMPTS} rewrites lost the blank or gave the answer away."
    )
    header = ["Version", "Score", "Fills", "Unread verdicts"]
    each = [[t.answer, str(len(t.rejected)), t.story or ABSENT] for t in trials]
    return Findings(
        measures,
        [
            StoredTable(header=header, rows=rows, caption=caption),
            StoredTable(header=["Answer", "Rejected rewrites", "Story"], rows=each, text_columns=3),
        ],
    )
