"""Measure how far answers can be trusted, on a run of `bench documents --keep-models`.

    python scripts/measure_answers.py RUN [--near-misses FILE] [--save FILE]

The run is asked its own test questions, and those of corpora/trust.jsonl that belong to its
documents: yes/no questions, follow-ups, near misses and more, all model-labelled. `--near-misses`
adds people's, on the articles. `--save` writes every answer, for reading.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import factloom
from factloom.answer.predictor import Attempt
from factloom.benchmarks.documents.findings import mean_of
from factloom.evaluation.scores import grade, score_answer
from factloom.read.matching import YES_NO_OPENING
from factloom.reports.tables import measure_with_interval
from factloom.run.folder import RunFiles

OUR_QUESTIONS = Path(__file__).parent / "corpora/trust.jsonl"


@dataclass(frozen=True)
class Row:
    group: str
    question: str
    answers: tuple[str, ...] = ()
    after: str | None = None
    """The question before it, if it is a follow-up."""


def questions_of(run: Path, near_misses: Path | None) -> Iterator[Row]:
    taught = RunFiles(run).read_taught()
    ids = {each.id for each in taught.documents}
    for each in taught.questions:
        if each.answerable:
            yield Row(f"test, {each.doc_id.partition('/')[0]}", each.question, tuple(each.answers))
    for each in map(json.loads, OUR_QUESTIONS.read_bytes().splitlines()):
        if each["doc_id"] in ids:
            answers = tuple(each.get("answer", ()))
            yield Row(_group(each), each["question"], answers, each.get("after"))
    for each in map(json.loads, near_misses.read_bytes().splitlines() if near_misses else ()):
        if f"articles/{each['doc_id']}" in ids:
            yield Row("near misses, people's", each["question"])


def _group(row: dict) -> str:
    if "after" in row:
        return "follow-ups" if "answer" in row else "follow-ups with no answer"
    if row.get("other_subject"):
        return "other subjects"
    if "answer" not in row:
        return f"near misses, {row['doc_id'].partition('/')[0]}"
    return "yes or no" if YES_NO_OPENING.match(row["question"]) else "more questions"


def ask(predictor: factloom.Predictor, rows: list[Row]) -> list[Attempt]:
    def whole(row: Row) -> str:
        earlier = [(row.after, predictor.ask(row.after))] if row.after else []
        return predictor.standing_alone(row.question, earlier)

    return predictor.attempts(list(map(whole, rows)))


def mean(values: list[float]) -> str:
    return measure_with_interval(mean_of(np.array([values], float))) if values else "none"


def f1s(rows: list[Row], attempts: list[Attempt]) -> np.ndarray:
    pairs = zip(rows, attempts, strict=True)
    return np.array([score_answer(each.best.text, row.answers)["f1"] for row, each in pairs])


def summary(rows: list[Row], attempts: list[Attempt]) -> str:
    if not rows[0].answers:
        return f"refused {mean([100 * each.given.abstained for each in attempts])}"
    grades = [grade(a.given.text, row.answers) for row, a in zip(rows, attempts, strict=True)]
    counts = ", ".join(f"{grades.count(each)} {each}" for each in ("right", "wrong", "withheld"))
    precision = mean([100 * (each == "right") for each in grades if each != "withheld"])
    return f"{counts}; precision {precision}; F1 if made to answer {mean([*f1s(rows, attempts)])}"


def by_search(predictor: factloom.Predictor, row: Row) -> Attempt:
    """A follow-up comes to it with the question before."""
    question = f"{row.after or ''} {row.question}".strip()
    found = predictor.knowledge.search.find(question)
    return Attempt(found.answer, found.guess(question), found.given())


def main(run: Path, near_misses: Path | None, save: Path | None) -> None:
    rows, predictor = list(questions_of(run, near_misses)), factloom.load(run)
    checked, searched = ask(predictor, rows), [by_search(predictor, each) for each in rows]
    groups = defaultdict(list)
    for row, *attempts in zip(rows, checked, searched, strict=True):
        for group in {row.group, row.group.partition(",")[0]}:
            groups[group].append((row, *attempts))
    for group, members in sorted(groups.items()):
        own, ours, rivals = map(list, zip(*members, strict=True))
        print(f"{group} ({len(own)})")
        print(f"  checked: {summary(own, ours)}\n  search: {summary(own, rivals)}")
        if own[0].answers:
            print(f"  paired lead in F1: {mean([*(f1s(own, ours) - f1s(own, rivals))])}")
    print("Brackets hold 95% intervals, which resample the questions.")
    if save:
        lines = (
            vars(row) | {"said": a.said.text, "best": a.best.text, "chance": a.best.confidence}
            for row, a in zip(rows, checked, strict=True)
        )
        save.write_text("".join(f"{json.dumps(each)}\n" for each in lines))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--near-misses", type=Path)
    parser.add_argument("--save", type=Path)
    main(**vars(parser.parse_args()))
