"""Measure how far answers can be trusted, on a run of `bench documents --keep-models`.

    python scripts/measure_answers.py OUT/default/seed-0 [--save FILE]

The run is asked its answerable questions in every mode, and those of corpora/unanswerable.jsonl
that belong to its documents. Half of those name a subject of the documents. They are
model-labelled, and cover what the presets `cpu` and `cpu-tuning` take of the English kinds.

`--save` writes every answer with its source, for reading.
"""

import argparse
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from factloom.answer.predictor import attempt
from factloom.answer.shelf import open_shelf
from factloom.answer.terms import is_yes_or_no
from factloom.api.asking import format_to_ask
from factloom.benchmarks.documents.corpora import id_in_corpus
from factloom.benchmarks.documents.findings import mean_of
from factloom.data.refusals import is_refusal
from factloom.evaluation.grading import is_right
from factloom.evaluation.scores import score_answer
from factloom.models.devices import find_device
from factloom.models.loading import open_model
from factloom.reports.tables import ABSENT, Table, measure_with_interval
from factloom.run.folder import RunFiles

UNANSWERABLE = Path(__file__).parent / "corpora/unanswerable.jsonl"
MODES = ("memory", "checked", "search")
HELD_RECALL = 80


@dataclass(frozen=True)
class Row:
    kind: str
    question: str
    answers: Sequence[str] = ()
    subject: str | None = None
    """Of a question that the documents do not answer: "named" or "unknown"."""
    said: str = ""
    given: str = ""
    confidence: float = 0.0
    source: str | None = None
    is_span: bool | None = None

    def f1(self, output: str) -> float:
        return score_answer(output, self.answers)["f1"]


def questions_of(run: Path) -> list[Row]:
    taught = RunFiles(run).read_taught()
    ids = {each.id for each in taught.documents}
    asked = (each for each in taught.questions if each.answerable)
    rows = [Row(each.doc_id.partition("/")[0], each.question, each.answers) for each in asked]
    for each in map(json.loads, UNANSWERABLE.read_text(encoding="utf-8").splitlines()):
        if id_in_corpus(each["kind"], each["doc_id"]) in ids:
            rows.append(Row(each["kind"], each["question"], subject=each["subject"]))
    return rows


def ask_in_modes(run: Path, rows: Sequence[Row]) -> Iterator[tuple[str, list[Row]]]:
    source, shelf = open_model(run), open_shelf(run)
    model, asking = source.load_to_ask(find_device()), format_to_ask(source)
    documents = {each.id: each.text for each in RunFiles(run).read_taught().documents}
    for mode in MODES:
        attempts = attempt(model, asking, [each.question for each in rows], mode, shelf)
        answered = [
            replace(
                row,
                said=each.said.text,
                given=each.given.text,
                confidence=each.given.confidence,
                source=(found := each.given.source) and found.text,
                is_span=found and found.text in documents[found.doc_id],
            )
            for row, each in zip(rows, attempts, strict=True)
        ]
        yield mode, answered


def mean(values: Sequence[float]) -> str:
    if not values:
        return ABSENT
    return f"{measure_with_interval(mean_of(np.array([values], float)))} of {len(values)}"


def figures(rows: Sequence[Row]) -> dict[str, str]:
    answerable = [each for each in rows if each.answers]
    given = [each for each in answerable if not is_refusal(each.given)]
    right = [each for each in given if is_right(each.given, each.answers)]
    quoted = [each for each in right if each.source and not is_yes_or_no(each.answers[0])]

    def refused(*subjects: str) -> str:
        return mean([100 * is_refusal(each.given) for each in rows if each.subject in subjects])

    return {
        "Answered": mean([100 * (each in given) for each in answerable]),
        "Precision": mean([100 * (each in right) for each in given]),
        "Unanswerable refused": refused("named", "unknown"),
        "Named subjects": refused("named"),
        "Unknown subjects": refused("unknown"),
        "F1 without abstaining": mean([each.f1(each.said) for each in answerable]),
        "Source holds the answer": mean(
            [100 * (score_answer(e.source, e.answers)["recall"] >= HELD_RECALL) for e in quoted]
        ),
        "Source is a real span": mean([100 * each.is_span for each in rows if each.source]),
    }


def table(title: str, by_label: dict[str, list[Row]]) -> str:
    found = {label: figures(rows) for label, rows in by_label.items()}
    header = [title, *next(iter(found.values()))]
    return Table(header, [[label, *each.values()] for label, each in found.items()]).markdown()


def main(run: Path, save: Path | None) -> None:
    rows = questions_of(run)
    by_way = dict(ask_in_modes(run, rows))
    if save:
        lines = (json.dumps({"way": way, **asdict(e)}) for way in by_way for e in by_way[way])
        save.write_text("".join(f"{line}\n" for line in lines))
    print(table("All kinds, pooled", by_way))
    for kind in dict.fromkeys(each.kind for each in rows):
        print(table(kind, {mode: [e for e in by_way[mode] if e.kind == kind] for mode in MODES}))
    print("Brackets hold 95% intervals, which resample the questions.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--save", type=Path)
    main(**vars(parser.parse_args()))
