"""Bootstrap intervals for a mean over questions that share documents and seeds."""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

from factloom.run.records import Interval

RESAMPLES = 2000
_DRAWS_AT_ONCE = 1 << 20

Cluster = Hashable


def clusters_of(doc_ids: Sequence[str | None]) -> list[Cluster]:
    """Questions about one document succeed or fail together, so they are resampled together.

    A question with no document stands alone. So do all of them if there is just one document,
    which would give an interval of no width.
    """
    several = len(set(doc_ids)) > 1
    return [each if several and each is not None else n for n, each in enumerate(doc_ids)]


def bootstrap_intervals(
    values: NDArray[np.float64],
    clusters: Sequence[Cluster],
    seeds: Sequence[int] | None = None,
    counts: NDArray[np.float64] | None = None,
) -> list[Interval]:
    """Return a 95% percentile interval for the mean of each column of `values`.

    With `counts`, each row is a sum over that many things, and the mean is over the things.

    Clusters and seeds are resampled independently, and a row counts as often as the product of
    their draws (Owen's pigeonhole bootstrap). That holds whether seeds share documents or not.
    """
    cluster_of, seed_of = numbered(clusters), numbered(seeds or [0] * len(clusters))
    sums = np.zeros((seed_of.max() + 1, cluster_of.max() + 1, values.shape[1] + 1))
    counts = np.ones(len(values)) if counts is None else counts
    np.add.at(sums, (seed_of, cluster_of), np.column_stack([values, counts]))
    rng, (seed_count, cluster_count, _) = np.random.default_rng(0), sums.shape
    bounds = np.repeat([seed_count, cluster_count], [seed_count, cluster_count])
    at_once = max(1, _DRAWS_AT_ONCE // len(bounds))
    parts = []
    for done in range(0, RESAMPLES, at_once):
        drawn = rng.integers(bounds, size=(min(at_once, RESAMPLES - done), len(bounds)))
        seed_draws, cluster_draws = map(_tallies, np.split(drawn, [seed_count], axis=1))
        parts.append(np.einsum("rs,srm->rm", seed_draws, cluster_draws @ sums))
    totals = np.concatenate(parts)
    totals = totals[totals[:, -1] > 0]
    lows, highs = np.percentile(totals[:, :-1] / totals[:, -1:], [2.5, 97.5], axis=0)
    return [(float(low), float(high)) for low, high in zip(lows, highs, strict=True)]


def _tallies(drawn: NDArray[np.int64]) -> NDArray[np.float64]:
    """How often each row holds each number below its own length."""
    offsets = drawn.shape[1] * np.arange(len(drawn))[:, None]
    tallies = np.bincount((drawn + offsets).ravel(), minlength=drawn.size)
    return tallies.reshape(drawn.shape).astype(np.float64)


def numbered(labels: Sequence[Hashable]) -> NDArray[np.int64]:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels])
