"""Statistics with their 95% intervals: means, the AUROC and correlations."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from factloom.run.records import Correlation, Interval, Separation

_RESAMPLES = 2000
_DRAWS_AT_ONCE = 1 << 20

Cluster = Hashable
Array = NDArray[np.float64]


def clusters_of(doc_ids: Sequence[str | None]) -> list[Cluster]:
    """Questions about one document succeed or fail together, so they are resampled together.

    A question with no document stands alone. So do all of them if there is just one document,
    which would give an interval of no width.
    """
    several = len(set(doc_ids)) > 1
    return [each if several and each is not None else n for n, each in enumerate(doc_ids)]


def bootstrap_intervals(
    values: Array,
    clusters: Sequence[Cluster],
    seeds: Sequence[int] | None = None,
    counts: Array | None = None,
) -> list[Interval]:
    """Return a 95% percentile interval for the mean of each column of `values`.

    With `counts`, each row is a sum over that many things, and the mean is over the things.

    Clusters and seeds are resampled independently, and a row counts as often as the product of
    their draws (Owen's pigeonhole bootstrap). That holds whether seeds share documents or not.
    """
    cluster_of, seed_of = _numbered(clusters), _numbered(seeds or [0] * len(clusters))
    sums = np.zeros((seed_of.max() + 1, cluster_of.max() + 1, values.shape[1] + 1))
    counts = np.ones(len(values)) if counts is None else counts
    np.add.at(sums, (seed_of, cluster_of), np.column_stack([values, counts]))
    draws = _resamples(*sums.shape[:2])
    totals = np.concatenate([np.einsum("rs,srm->rm", s, c @ sums) for s, c in draws])
    totals = totals[totals[:, -1] > 0]
    lows, highs = np.percentile(totals[:, :-1] / totals[:, -1:], [2.5, 97.5], axis=0)
    return [(float(low), float(high)) for low, high in zip(lows, highs, strict=True)]


def auroc(
    scores: Sequence[float], positive: NDArray[np.bool_], clusters: Sequence[Cluster]
) -> Separation:
    """The chance that a positive case outranks a negative one. A tie counts half."""
    levels, cluster_of = np.unique(scores, return_inverse=True)[1], _numbered(clusters)

    def weighted(counts: Array) -> float:
        hits, misses = (np.bincount(levels, counts * each) for each in (positive, ~positive))
        pairs = hits.sum() * misses.sum()
        return float(hits @ (misses.cumsum() - misses / 2) / pairs) if pairs else np.nan

    draws = (row for _, rows in _resamples(1, cluster_of.max() + 1) for row in rows)
    low, high = np.nanpercentile([weighted(each[cluster_of]) for each in draws], [2.5, 97.5])
    return Separation(auroc=weighted(np.ones(len(scores))), interval=(low, high), n=len(scores))


def correlate(pairs: Sequence[tuple[float, float]]) -> Correlation | None:
    """Pearson's r with Fisher's 95% interval, and Spearman's rho. None for under three pairs."""
    from scipy import stats  # A second to import, and a plain run never needs it.

    if len(pairs) < 3:
        return None
    first, second = zip(*pairs, strict=True)
    if len(set(first)) == 1 or len(set(second)) == 1:
        return Correlation(pearson=None, spearman=None, pearson_interval=None, n=len(pairs))
    pearson = stats.pearsonr(first, second)
    return Correlation(
        pearson=pearson.statistic,
        spearman=stats.spearmanr(first, second).statistic,
        pearson_interval=tuple(pearson.confidence_interval()),
        n=len(pairs),
    )


def _resamples(seeds: int, clusters: int) -> Iterator[tuple[Array, Array]]:
    """In batches, with a row for each resample: how often it drew each seed, and each cluster."""
    rng, bounds = np.random.default_rng(0), np.repeat([seeds, clusters], [seeds, clusters])
    at_once = max(1, _DRAWS_AT_ONCE // len(bounds))
    for done in range(0, _RESAMPLES, at_once):
        drawn = rng.integers(bounds, size=(min(at_once, _RESAMPLES - done), len(bounds)))
        yield _tallies(drawn[:, :seeds]), _tallies(drawn[:, seeds:])


def _tallies(drawn: NDArray[np.int64]) -> Array:
    """How often each row holds each number below its own length."""
    offsets = drawn.shape[1] * np.arange(len(drawn))[:, None]
    tallies = np.bincount((drawn + offsets).ravel(), minlength=drawn.size)
    return tallies.reshape(drawn.shape).astype(np.float64)


def _numbered(labels: Sequence[Hashable]) -> NDArray[np.int64]:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels])
