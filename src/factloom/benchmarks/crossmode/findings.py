"""From each piece's log-probability to the benchmark's tables and plots."""

from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import zip_longest
from statistics import fmean

import numpy as np

from factloom.benchmarks.crossmode.knowledge import cell_name
from factloom.evaluation.intervals import bootstrap_intervals
from factloom.reports.findings import Findings, Runs
from factloom.run.records import Chart, CompletionRecord, Measure, StoredTable

BySeed = Mapping[int, Sequence[CompletionRecord]]

_CAPTION = "Mean log-probability of a piece's tokens after its query, in nats. 0 is perfect."


def judge(modes: Sequence[str], ratios: Mapping[str, int], runs: Runs) -> Findings:
    """`ratios` has the ratio of each arm that rewrites."""
    arms = {
        arm: {seed: files.read_completions() for seed, files in by_seed.items()}
        for arm, by_seed in runs.items()
    }
    within = [cell_name(mode, mode) for mode in modes]
    across = [cell_name(home, other) for home in modes for other in modes if home != other]
    groups = {"in_mode": within, "cross_mode": across} | {tag: [tag] for tag in within + across}
    measures = {
        arm: {name: _mean(records, tags) for name, tags in groups.items()}
        for arm, records in arms.items()
    }
    rows = [[arm, str(len(arms[arm])), *map(_cell, row.values())] for arm, row in measures.items()]
    caption = f"{_CAPTION} \"A in B\" is mode A's knowledge after mode B's text. Brackets hold 95% "
    caption += "intervals over pieces and seeds."
    tables = [StoredTable(header=["Arm", "Seeds", *groups], rows=rows, caption=caption)]
    ensembles = {arm: records for arm, records in arms.items() if _first(records)[0].without}
    if ensembles:
        tables.append(_lengths_left_out(ensembles, across))
    charts = [_weights_by_position(arm, _first(records)) for arm, records in ensembles.items()]
    if swept := sorted((ratios[arm], arm) for arm in arms if arm in ratios):
        charts.insert(0, _ratio_curve(swept, measures))
    return Findings(measures, tables, charts)


def _mean(
    by_seed: BySeed,
    tags: Collection[str],
    value: Callable[[CompletionRecord], float] = lambda record: record.log_probability,
) -> Measure:
    chosen = [(seed, each) for seed, run in by_seed.items() for each in run if each.tag in tags]
    values = np.array([[value(record)] for _, record in chosen])
    pieces = [(seed, record.id) for seed, record in chosen]  # Each seed has its own.
    (interval,) = bootstrap_intervals(values, pieces, [seed for seed, _ in chosen])
    return Measure(value=values.mean(), interval=interval, n=len(chosen))


def _cell(measure: Measure) -> str:
    return f"{measure.value:.2e} " + "[{:.1e}, {:.1e}]".format(*measure.interval or ())


def _first(by_seed: BySeed) -> Sequence[CompletionRecord]:
    return next(iter(by_seed.values()))


def _lengths_left_out(arms: Mapping[str, BySeed], across: Collection[str]) -> StoredTable:
    lengths = list(_first(next(iter(arms.values())))[0].without)

    def without(records: BySeed, length: int) -> str:
        return _cell(_mean(records, across, lambda record: record.without[length]))

    return StoredTable(
        header=["Arm", *(f"Without {length}" for length in lengths)],
        rows=[[arm, *(without(records, n) for n in lengths)] for arm, records in arms.items()],
        caption="cross_mode, with one window length left out of the ensemble.",
    )


def _weights_by_position(arm: str, records: Sequence[CompletionRecord]) -> Chart:
    def line(length: int) -> list[tuple[float, float]]:
        columns = enumerate(zip_longest(*(record.shares[length] for record in records)), start=1)
        return [(n, fmean(each for each in column if each is not None)) for n, column in columns]

    return Chart(
        title=f"Ensemble weights: {arm}",
        x="token after the query",
        y="share of the weight",
        lines={f"length {length}": line(length) for length in records[0].shares},
    )


def _ratio_curve(
    swept: Sequence[tuple[int, str]], measures: Mapping[str, Mapping[str, Measure]]
) -> Chart:
    return Chart(
        title="Rewriting",
        x="copies in its own mode for each in another",
        y="loss, in nats",
        lines={
            name: [(ratio, -(measures[arm][name].value or 0)) for ratio, arm in swept]
            for name in ("in_mode", "cross_mode")
        },
        logarithmic=True,
    )
