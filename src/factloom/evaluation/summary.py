"""From stored answers to mean scores with intervals."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from factloom.evaluation.intervals import bootstrap_intervals, clusters_of
from factloom.evaluation.scores import METRICS, score_answer
from factloom.runs.records import AnswerRecord, Scores

Moment = Literal["before", "after"]
BySeed = Mapping[int, Sequence[AnswerRecord]]


def summarise(records: Sequence[AnswerRecord], moment: Moment) -> Scores | None:
    """Score one run's answers, or return None if it has none from that moment."""
    if not records or getattr(records[0], moment) is None:
        return None
    return _means({0: records}, [_scores(records, moment)])


def summarise_change(records: Sequence[AnswerRecord]) -> Scores | None:
    """What training added, question by question."""
    if not records or records[0].before is None:
        return None
    return _means({0: records}, [_scores(records, "after") - _scores(records, "before")])


def summarise_seeds(runs: BySeed) -> Scores:
    return _means(runs, [_scores(records, "after") for records in runs.values()])


def summarise_difference(runs: BySeed, baseline: BySeed) -> Scores | None:
    """The paired difference over the seeds in which both sides took the same questions."""
    paired = {
        seed: records
        for seed, records in runs.items()
        if records and _asked(records) == _asked(baseline.get(seed, ()))
    }
    gaps = [_scores(runs[seed], "after") - _scores(baseline[seed], "after") for seed in paired]
    return _means(paired, gaps) if paired else None


def _asked(records: Sequence[AnswerRecord]) -> list[tuple[str, list[str]]]:
    return [(record.question, record.answers) for record in records]


def _scores(records: Sequence[AnswerRecord], moment: Moment) -> NDArray[np.float64]:
    scored = (score_answer(getattr(record, moment), record.answers) for record in records)
    return np.array([[scores[metric] for metric in METRICS] for scores in scored])


def _means(runs: BySeed, scores: Sequence[NDArray[np.float64]]) -> Scores:
    values = np.concatenate(scores)
    clusters = [
        cluster
        for records in runs.values()
        for cluster in clusters_of([record.doc_id for record in records])
    ]
    seeds = [seed for seed, records in runs.items() for _ in records]
    intervals = bootstrap_intervals(values, clusters, seeds)
    return Scores(
        **dict(zip(METRICS, values.mean(axis=0).tolist(), strict=True)),
        n=len(values),
        intervals=dict(zip(METRICS, intervals, strict=True)),
    )
