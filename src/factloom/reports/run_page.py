"""The report of one run."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from factloom.console import duration
from factloom.data.files import read_text
from factloom.evaluation.curve import learning_curve
from factloom.evaluation.scores import score_answer
from factloom.reports.document_views import view_documents
from factloom.reports.grading import graded
from factloom.reports.pages import write_page
from factloom.reports.plots import (
    Plot,
    precision_curves,
    probe_curves,
    score_bars,
    score_curves,
    training_curves,
)
from factloom.reports.tables import METRIC_NAMES, results_table
from factloom.reports.trust import trust_summary, trust_table
from factloom.reports.verdict import verdict_on
from factloom.run.folder import Run, RunFiles
from factloom.run.records import AnswerRecord, Results, StepRecord
from factloom.run.settings import Scorer


def write_run_report(folder: Path, out: Path | None = None) -> Path:
    run, files = Run(folder), RunFiles(folder)
    results = run.results
    answers = files.read_answers()
    asked_earlier = results.earlier and not results.earlier.proxy
    earlier = files.read_earlier_answers() if asked_earlier else []
    modes, steps = results.calibration, files.read_steps()
    return write_page(
        out or run.report_path,
        "run.html",
        title=f"What {folder.resolve().name} learned",
        manifest=files.read_manifest(),
        results=results,
        training_time=duration(results.train_seconds),
        table=results_table(results),
        plots=list(_plots(results, steps, answers)),
        verdict=verdict_on(results, answers),
        trust=trust_summary(results),
        trust_table=trust_table(modes) if modes else None,
        trust_plots=[precision_curves("Precision by share answered", modes)] if modes else [],
        documents=view_documents(files, results.scorer),
        earlier=graded(earlier, results.scorer),
        forgotten=_forgotten(files.read_general_answers(), results.scorer),
        recipe=read_text(files.recipe),
    )


def _forgotten(general: Sequence[AnswerRecord], scorer: Scorer) -> list[tuple[str, str, str]]:
    def right(output: str | None, record: AnswerRecord) -> bool:
        return bool(score_answer(output or "", record.answers, scorer)["contains"])

    return [
        (each.question, each.before or "", each.after)
        for each in general
        if right(each.before, each) and not right(each.after, each)
    ]


def _plots(
    results: Results, steps: Sequence[StepRecord], answers: Sequence[AnswerRecord]
) -> Iterator[Plot]:
    measures = [
        (name, metric, results.before, results.after) for metric, name in METRIC_NAMES.items()
    ]
    measures.append(("Proxy", "contains", results.proxy_before, results.proxy_after))
    bars = {
        f"{name} {moment}": (scores, metric)
        for name, metric, before, after in measures
        for moment, scores in (("before", before), ("after", after))
        if scores and scores.n
    }
    if bars:
        yield score_bars("Scores", bars, muted=[label for label in bars if "before" in label])
    if results.train_steps:
        yield training_curves("Training loss", {"run": steps}, "loss")
        yield training_curves("Gradient norm, before clipping", {"run": steps}, "gradient_norm")
        yield training_curves("Learning rate", {"run": steps}, "learning_rate")
    if any(step.answers for step in steps):
        yield score_curves(
            "F1 during training", {"run": learning_curve([(steps, answers)], results.scorer)}
        )
    if any(step.probe for step in steps):
        yield probe_curves("First-token probe", steps)
