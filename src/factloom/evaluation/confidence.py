"""How well confidence tells right answers from wrong ones."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from factloom.evaluation.grading import is_right
from factloom.evaluation.intervals import RESAMPLES, clusters_of, numbered
from factloom.run.records import AnswerRecord, Separation


def separation(records: Sequence[AnswerRecord]) -> Separation | None:
    """The AUROC of confidence, or None unless there are both right and wrong answers."""
    rated = [record for record in records if record.confidence is not None]
    right = np.array([is_right(record.after, record.answers) for record in rated])
    if right.all() or not right.any():
        return None
    levels = np.unique([record.confidence or 0.0 for record in rated], return_inverse=True)[1]
    clusters = numbered(clusters_of([record.doc_id for record in rated]))
    count, rng = clusters.max() + 1, np.random.default_rng(0)
    draws = (
        np.bincount(rng.integers(count, size=count), minlength=count) for _ in range(RESAMPLES)
    )
    low, high = np.nanpercentile([_auroc(levels, right, n[clusters]) for n in draws], [2.5, 97.5])
    auroc = _auroc(levels, right, np.ones(len(rated), dtype=np.int64))
    return Separation(auroc=auroc, interval=(low, high), n=len(rated))


def _auroc(levels: NDArray[np.intp], right: NDArray[np.bool_], counts: NDArray[np.int64]) -> float:
    """The chance that a right answer outranks a wrong one. A tie counts half."""
    rights, wrongs = np.bincount(levels, counts * right), np.bincount(levels, counts * ~right)
    pairs = rights.sum() * wrongs.sum()
    return float(rights @ (wrongs.cumsum() - wrongs / 2) / pairs) if pairs else np.nan
