"""The report of one run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from factloom.console import duration
from factloom.data.files import read_text
from factloom.evaluation.curve import learning_curve
from factloom.evaluation.scores import score_answer
from factloom.reports.pages import write_page
from factloom.reports.plots import Plot, probe_curves, score_bars, score_curves, training_curves
from factloom.reports.tables import METRIC_NAMES, results_table
from factloom.runs.folder import Run, RunFiles
from factloom.runs.records import AnswerRecord, FactRecord, Results, StepRecord


@dataclass(frozen=True)
class GradedAnswer:
    record: AnswerRecord
    f1: float
    verdict: str


@dataclass(frozen=True)
class DocumentRecall:
    name: str
    tested: int
    missed: Sequence[FactRecord]

    @property
    def recalled(self) -> int:
        return self.tested - len(self.missed)


def write_run_report(folder: Path, out: Path | None = None) -> Path:
    run, files = Run(folder), RunFiles(folder)
    results = run.results
    answers = files.read_answers()
    asked_earlier = results.earlier and not results.earlier.proxy
    earlier = files.read_earlier_answers() if asked_earlier else []
    return write_page(
        out or run.report_path,
        "run.html",
        title=f"What {folder.resolve().name} learned",
        manifest=files.read_manifest(),
        results=results,
        training_time=duration(results.train_seconds),
        table=results_table(results),
        plots=list(_plots(results, files.read_steps(), answers)),
        questions={"Every question": _graded(answers), "Earlier questions": _graded(earlier)},
        documents=_recall_by_document(files.read_facts()),
        recipe=read_text(files.recipe),
    )


def _graded(records: Sequence[AnswerRecord]) -> list[GradedAnswer]:
    return sorted(map(_grade, records), key=lambda graded: graded.f1)


def _grade(record: AnswerRecord) -> GradedAnswer:
    scores = score_answer(record.after, record.answers)
    verdict = "right" if scores["em"] else "partly" if scores["f1"] else "wrong"
    return GradedAnswer(record, scores["f1"], verdict)


def _recall_by_document(facts: Sequence[FactRecord]) -> list[DocumentRecall]:
    """Worst first."""
    by_document = defaultdict(list)
    for fact in facts:
        by_document[fact.doc_id].append(fact)
    documents = [
        DocumentRecall(
            name=f"{tests[0].title} ({doc_id})" if tests[0].title else str(doc_id),
            tested=len(tests),
            missed=[
                each for each in tests if not score_answer(each.after, each.answers)["contains"]
            ],
        )
        for doc_id, tests in by_document.items()
    ]
    return sorted(documents, key=lambda document: document.recalled / document.tested)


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
        if scores
    }
    if bars:
        yield score_bars("Scores", bars, muted=[label for label in bars if "before" in label])
    if results.train_steps:
        yield training_curves("Training loss", {"run": steps}, "loss")
        yield training_curves("Gradient norm, before clipping", {"run": steps}, "gradient_norm")
        yield training_curves("Learning rate", {"run": steps}, "learning_rate")
    if any(step.answers for step in steps):
        yield score_curves("F1 during training", {"run": learning_curve([(steps, answers)])})
    if any(step.probe for step in steps):
        yield probe_curves("First-token probe", steps)
