"""From stored answers to mean scores with intervals."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import accumulate, groupby
from typing import Any, Literal

import numpy as np

from factloom.evaluation.intervals import Array, Cluster, auroc, bootstrap_intervals, clusters_of
from factloom.evaluation.scores import METRICS, grade, is_right, score_answer
from factloom.read.matching import is_refusal
from factloom.run.records import (
    AnswerRecord,
    Counts,
    Grade,
    Interval,
    Measure,
    Scores,
    Separation,
    StepRecord,
)
from factloom.run.settings import Scorer

Moment = Literal["before", "after", "served", "best_guess", "search_served", "with_search"]
"""The fields of a record that hold an output."""
BySeed = Mapping[int, Sequence[AnswerRecord]]

COLUMNS = (*METRICS, "answered", "precision", "refused_unanswerable", "judged")
_FEWEST_TO_RESAMPLE_ALONE = 5


def summarise(
    records: Sequence[AnswerRecord], moment: Moment, scorer: Scorer = "strict"
) -> Scores | None:
    """Score one run's answers, or return None if it has none from that moment."""
    if not records or getattr(records[0], moment) is None:
        return None
    return _means({0: records}, [score_rows(records, moment, scorer)], scorer)


def summarise_change(
    records: Sequence[AnswerRecord],
    scorer: Scorer = "strict",
    since: Moment = "before",
    until: Moment = "after",
) -> Scores | None:
    """Question by question. By default, it is what training added."""
    if not records or getattr(records[0], since) is None:
        return None
    gaps = _gaps(score_rows(records, until, scorer), score_rows(records, since, scorer))
    return _means({0: records}, [gaps], scorer)


def summarise_seeds(runs: BySeed, scorer: Scorer = "strict") -> Scores:
    return _means(runs, [score_rows(each, "after", scorer) for each in runs.values()], scorer)


def summarise_difference(
    runs: BySeed, baseline: BySeed, scorer: Scorer = "strict"
) -> Scores | None:
    """The paired difference over the seeds in which both sides took the same questions."""
    paired = {
        seed: records
        for seed, records in runs.items()
        if records and _asked(records) == _asked(baseline.get(seed, ()))
    }
    gaps = [
        _gaps(score_rows(runs[seed], "after", scorer), score_rows(baseline[seed], "after", scorer))
        for seed in paired
    ]
    return _means(paired, gaps, scorer) if paired else None


def learning_curve(
    steps: Sequence[StepRecord], records: Sequence[AnswerRecord], scorer: Scorer = "strict"
) -> list[tuple[int, Scores]]:
    """The tokens trained and the scores, each time that a run was asked. `records` are the last."""
    spent, readings = list(accumulate(step.tokens for step in steps)), []
    for tokens, step in zip(spent, steps, strict=True):
        if step.answers:
            pairs = zip(records, step.answers, strict=True)
            readings.append((tokens, [r.model_copy(update={"after": said}) for r, said in pairs]))
    readings.append((spent[-1], list(records)))
    return [(tokens, summarise_seeds({0: each}, scorer)) for tokens, each in readings]


def count_grades(records: Sequence[AnswerRecord], moment: Moment) -> Counts:
    return Counts.model_validate(Counter(grade(getattr(r, moment), r.answers) for r in records))


def clear_lead(
    records: Sequence[AnswerRecord], ours: Moment, theirs: Moment, counted: Grade
) -> tuple[int, Interval] | None:
    """How many more of our answers than theirs get that grade, if that is beyond chance."""
    these, those = (
        np.array([grade(getattr(each, moment), each.answers) == counted for each in records], float)
        for moment in (ours, theirs)
    )
    gaps, clusters = these - those, clusters_of([each.doc_id for each in records])
    ((low, high),) = _intervals(len(gaps) * gaps[:, None], clusters, [0] * len(gaps))
    # An interval over a few documents is too narrow, so McNemar's test must agree with it.
    if low <= 0 <= high or abs(gaps.sum()) <= 1.96 * np.sqrt(np.abs(gaps).sum()):
        return None
    return round(gaps.sum()), (low, high)


def separation(records: Sequence[AnswerRecord]) -> Separation | None:
    """How well confidence tells right answers from wrong ones, if there are both."""
    rated = [each for each in records if each.confidence is not None]
    right = np.array([is_right(each.after, each.answers) for each in rated])
    if right.all() or not right.any():
        return None
    clusters = clusters_of([each.doc_id for each in rated])
    return auroc([each.confidence or 0.0 for each in rated], right, clusters)


def hit_rate(records: Sequence[AnswerRecord]) -> Measure | None:
    """How often search found the answer, or None if nothing was searched for."""
    if not (searched := [each for each in records if each.found is not None]):
        return None
    hits = np.array([[100.0 * bool(each.found)] for each in searched])
    clusters = clusters_of([each.doc_id for each in searched])
    (interval,) = _intervals(hits, clusters, [0] * len(hits))
    return Measure(value=hits.mean(), interval=interval, n=len(hits))


def score_rows(records: Sequence[AnswerRecord], moment: Moment, scorer: Scorer) -> Array:
    """A row of `COLUMNS` for each record, with NaN where a measure does not apply to it."""

    def row(record: AnswerRecord) -> dict[str, float]:
        output = getattr(record, moment)
        refused = is_refusal(output)
        if not record.answerable:
            return {"refused_unanswerable": 100 * refused}
        scores = score_answer(output, record.answers, scorer) | {"answered": 100 * (not refused)}
        if not refused:
            scores["precision"] = 100 * is_right(output, record.answers)
        if moment == "after" and record.judged is not None:
            scores["judged"] = 100 * record.judged
        return scores

    return np.array([[each.get(name, np.nan) for name in COLUMNS] for each in map(row, records)])


def _asked(records: Sequence[AnswerRecord]) -> list[tuple[str, list[str]]]:
    return [(record.question, record.answers) for record in records]


def _gaps(these: Array, those: Array) -> Array:
    gaps = these - those
    gaps[:, COLUMNS.index("precision")] = np.nan  # Each side's is over other questions.
    return gaps


def _intervals(values: Array, clusters: Sequence[Cluster], seeds: Sequence[int]) -> list[Interval]:
    """A few documents may score alike by chance, so the questions' own interval is kept too."""
    by_document = bootstrap_intervals(values, clusters, seeds)
    if len(set(clusters)) >= _FEWEST_TO_RESAMPLE_ALONE:
        return by_document
    places = [place for _, run in groupby(seeds) for place, _ in enumerate(run)]
    both = zip(by_document, bootstrap_intervals(values, places, seeds), strict=True)
    return [(min(one[0], other[0]), max(one[1], other[1])) for one, other in both]


def _means(runs: BySeed, scores: Sequence[Array], scorer: Scorer) -> Scores:
    values = np.concatenate(scores)
    rows = [(seed, record) for seed, records in runs.items() for record in records]
    clusters = [each for part in runs.values() for each in clusters_of([r.doc_id for r in part])]
    means: dict[str, Any] = dict.fromkeys(METRICS, 0.0)
    intervals: dict[str, Interval] = {}
    # Measures that count the same rows are resampled together.
    counted = ~np.isnan(values)
    for applies in np.unique(counted, axis=1).T:
        columns = np.flatnonzero((counted == applies[:, None]).all(axis=0))
        if (places := np.flatnonzero(applies)).size:
            part, names = values[np.ix_(places, columns)], [COLUMNS[each] for each in columns]
            ends = _intervals(
                part, [clusters[each] for each in places], [rows[each][0] for each in places]
            )
            means |= zip(names, part.mean(axis=0).tolist(), strict=True)
            intervals |= dict(zip(names, ends, strict=True))
    answerable = sum(record.answerable for _, record in rows)
    return Scores(
        **means,
        n=answerable,
        n_unanswerable=len(rows) - answerable,
        intervals={name: intervals[name] for name in COLUMNS if name in intervals},
        scorer=scorer,
    )
