"""Fit the weights of the mode `checked`, on a run of `bench documents --preset tuning`.

    python scripts/fit_decision.py RUN [--near-misses FILE]

The questions are those of measure_answers.py. Each is also put to a poor copy of the run, so that
the weights suit a weak writer too: it has a third of the written facts, and its model gives a
neighbour's answer wherever the nearest written question is gone.
"""

import argparse
import json
import os
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from measure_answers import Row, questions_of

import factloom
from factloom.answer.candidates import Candidate
from factloom.answer.checked import candidates_for
from factloom.answer.decision import BIAS, WEIGHTS, choose
from factloom.answer.knowledge import KnowledgeBase, open_knowledge
from factloom.evaluation.scores import is_right, score_answer
from factloom.model import encoders

PENALTY = 0.3
POOR_CONFIDENCE, POOR_WEIGHT = 0.7, 1 / 3
WEIGHT_OF_A_GROUP = 50


def is_kept(answer: str) -> bool:
    return zlib.crc32(answer.encode()) % 3 == 0


def gather(
    run: Path, rows: list[Row], said: list[factloom.Answer]
) -> Iterator[tuple[str, Row, list[Candidate]]]:
    whole = open_knowledge(run)
    poor = KnowledgeBase(whole.documents, [each for each in whole.material if is_kept(each.answer)])
    for row, own in zip(rows, said, strict=True):
        case, candidates = candidates_for(whole, row.question, own)
        yield case, row, candidates
        nearest = [each.written.best(row.question, 1) for each in (whole, poor)]
        if all(nearest) and not is_kept(nearest[0][0].entry.answer):
            own = factloom.Answer(nearest[1][0].entry.answer, POOR_CONFIDENCE * own.confidence)
        case, candidates = candidates_for(poor, row.question, own)
        yield case, replace(row, group=f"poor {row.group}"), candidates


def fit(asked: list[tuple[Row, list[Candidate]]]) -> dict[str, dict[str, float]]:
    """The choice is fitted to F1 where there is an answer, and the trust to what it chose."""
    sizes = Counter(row.group for row, _ in asked)

    def weight(row: Row) -> float:
        """The articles are the most, and suit the reader best, so large groups count for less."""
        share = min(1, WEIGHT_OF_A_GROUP / sizes[row.group])
        return share * (POOR_WEIGHT if row.group.startswith("poor") else 1)

    choice = regression(
        (each, score_answer(each.text, row.answers)["f1"] / 100, weight(row))
        for row, candidates in asked
        if row.answers
        for each in candidates
    )
    chosen = ((row, choose(candidates, choice)) for row, candidates in asked)
    trust = regression((e, is_right(e.text, row.answers), weight(row)) for row, e in chosen)
    return {"choice": choice, "trust": trust}


def regression(examples: Iterable[tuple[Candidate, float, float]]) -> dict[str, float]:
    """Logistic, by Newton's method, from candidates with their targets and their weights."""
    candidates, *columns = zip(*examples, strict=True)
    targets, counts = np.array(columns, float)
    inputs = np.array([[*each.evidence.values(), 1] for each in candidates], float)
    weights, penalty = np.zeros(inputs.shape[1]), PENALTY * np.eye(inputs.shape[1])
    for _ in range(20):
        chances = 1 / (1 + np.exp(-inputs @ weights))
        slope = inputs.T @ (counts * (chances - targets)) + penalty @ weights
        curvature = inputs.T * (counts * chances * (1 - chances)) @ inputs + penalty
        weights -= np.linalg.solve(curvature, slope)
    return dict(zip([*candidates[0].evidence, BIAS], weights.round(2).tolist(), strict=True))


def main(run: Path, near_misses: Path | None) -> None:
    rows = [each for each in questions_of(run, near_misses) if not each.after]
    said = factloom.load(run, mode="memory").answers([each.question for each in rows])
    found = list(gather(run, rows, said))
    for variable in ("EMBEDDER", "READER", "ENTAILER"):
        os.environ[getattr(encoders, f"{variable}_VARIABLE")] = "none"
    cases = defaultdict(list)
    for case, row, candidates in [*found, *gather(run, rows, said)]:
        if candidates:
            cases[case].append((row, candidates))
    weights = {case: fit(each) for case, each in cases.items()}
    WEIGHTS.write_text(f"{json.dumps(weights, indent=2)}\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--near-misses", type=Path)
    main(**vars(parser.parse_args()))
