"""The report of one run."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from factloom.console import duration
from factloom.evaluation.summary import learning_curve
from factloom.read.files import read_text
from factloom.reports.document_views import view_documents
from factloom.reports.pages import write_page
from factloom.reports.plots import Plot, probe_curves, score_curve, training_curves
from factloom.reports.tables import results_table, served_table
from factloom.reports.verdict import describe_history, verdict_on
from factloom.run.folder import Run, RunFiles
from factloom.run.records import AnswerRecord, Results


def write_run_report(folder: Path, out: Path | None = None) -> Path:
    run, files = Run(folder), RunFiles(folder)
    results, verdict = run.results, verdict_on(files)
    return write_page(
        out or run.report_path,
        "run.html",
        title=f"What {folder.resolve().name} learned",
        manifest=files.read_manifest(),
        history=" ".join(describe_history(files)),
        results=results,
        training_time=duration(results.train_seconds),
        verdict=verdict,
        documents=view_documents(files, verdict.answers),
        changes={
            "General questions that the model forgot": _changes(verdict.forgotten),
            "Questions on the earlier documents": _changes(files.read_earlier_answers()),
        },
        tables=list(filter(None, [served_table(results), results_table(results)])),
        plots=list(_plots(results, files)),
        recipe=read_text(files.recipe),
    )


def _changes(records: Sequence[AnswerRecord]) -> list[tuple[str, str, str]]:
    return [(each.question, each.before or "", each.after) for each in records]


def _plots(results: Results, files: RunFiles) -> Iterator[Plot]:
    steps = files.read_steps()
    if any(step.loss is not None for step in steps):
        yield training_curves("Training loss", {"": steps}, "loss")
        yield training_curves("Gradient norm, before clipping", {"": steps}, "gradient_norm")
    if any(step.answers for step in steps):
        curve = learning_curve(steps, files.read_answers(), results.scorer)
        yield score_curve("F1 during training", curve)
    if any(step.probe for step in steps):
        yield probe_curves("First-token probe", steps)
