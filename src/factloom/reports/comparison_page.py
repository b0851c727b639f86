"""The report that sets several arms, or several runs, side by side."""

import io
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from factloom.console import plain_console
from factloom.errors import UserError
from factloom.reports.comparison import ArmOutcomes, Outcome, comparison_tables, pool
from factloom.reports.pages import write_page
from factloom.reports.plots import Plot, line_chart, probe_curves, score_bars, training_curves
from factloom.run import atomic
from factloom.run.comparisons import ComparisonFiles
from factloom.run.folder import RunFiles, write_record
from factloom.run.records import Comparison, StepRecord

_CURVES_A_PLOT = 6
_TEXT_WIDTH = 400  # Wide enough that no cell of the text file is folded.

Curves = Mapping[str, Sequence[StepRecord]]
"""Each arm's steps, in its first seed."""


def write_comparison(files: ComparisonFiles, comparison: Comparison) -> None:
    """Write a comparison's table as JSON, Markdown and text, and its report."""
    tables = comparison_tables(comparison)
    opening = [comparison.title, "", *comparison.notes, ""]
    console = plain_console(file=io.StringIO(), width=_TEXT_WIDTH)
    with console.capture() as captured:
        console.print(*opening, *tables, sep="\n")
    write_record(files.json, comparison)
    atomic.write_text(files.text, captured.get())
    atomic.write_text(files.markdown, "# " + "\n".join([*opening, *(t.markdown() for t in tables)]))
    write_comparison_report(files, files.report)


def write_comparison_report(files: ComparisonFiles, path: Path) -> Path:
    comparison = files.read()
    first_runs = {name: files.run(name, arm.seeds[0]) for name, arm in comparison.arms.items()}
    curves = {name: RunFiles(run).read_steps() for name, run in first_runs.items()}
    return _write_page(path, comparison, curves)


def _write_page(path: Path, comparison: Comparison, curves: Curves) -> Path:
    return write_page(
        path,
        "comparison.html",
        title=comparison.title,
        notes=comparison.notes,
        tables=comparison_tables(comparison),
        plots=list(_plots(comparison, curves)),
    )


def write_runs_report(path: Path, folders: Sequence[Path]) -> Path:
    """Compare finished runs, each against the first. Without questions, compare their proxies."""
    outcomes = {str(folder): Outcome.of_run(folder) for folder in folders}
    notes = []
    if not all(outcome.answers for outcome in outcomes.values()):
        if not all(outcome.facts for outcome in outcomes.values()):
            unasked = next(name for name, outcome in outcomes.items() if not outcome.answers)
            raise UserError(f"{unasked} had no questions, so it cannot be compared. Leave it out.")
        outcomes = {name: Outcome(o.facts, o.results, o.steps) for name, o in outcomes.items()}
        notes.append("These runs had no questions: the scores are for the proxy's facts.")
    first = next(iter(outcomes))
    arms = {
        name: ArmOutcomes({0: outcome}, against=None if name == first else first)
        for name, outcome in outcomes.items()
    }
    scorers = {each.results.scorer for each in outcomes.values() if each.results}
    if len(scorers) > 1:
        notes.append("These runs had different scorers, so all their answers are scored again.")
    comparison = pool("Runs compared", notes, arms, "strict" if "strict" in scorers else "squad")
    if unpaired := [name for name, arm in comparison.arms.items() if not arm.difference][1:]:
        comparison.notes.append(f"Not asked what {first} was asked: {', '.join(unpaired)}.")
    return _write_page(path, comparison, {n: o.steps for n, o in outcomes.items()})


def _plots(comparison: Comparison, curves: Curves) -> Iterator[Plot]:
    arms = comparison.arms
    untrained = [name for name, arm in arms.items() if not arm.means.get("train_steps")]
    scored = {name: arm.scores for name, arm in arms.items() if arm.scores and arm.scores.n}
    for metric, title in (("em", "Exact match"), ("f1", "F1")) if scored else ():
        yield score_bars(title, scored, metric, untrained)
    yield from map(line_chart, comparison.charts)
    for name, steps in curves.items():
        if any(step.probe for step in steps):
            yield probe_curves(f"First-token probe: {name}", steps)
    trained = [name for name, steps in curves.items() if any(s.loss is not None for s in steps)]
    for start in range(0, len(trained), _CURVES_A_PLOT):
        shown = {name: curves[name] for name in trained[start : start + _CURVES_A_PLOT]}
        yield training_curves("Training loss", shown, "loss")
