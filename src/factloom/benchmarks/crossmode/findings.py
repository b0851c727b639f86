"""From each piece's log-probability to the benchmark's tables and plots."""

from collections.abc import Collection, Mapping, Sequence
from itertools import zip_longest
from statistics import fmean

from factloom.benchmarks.crossmode.knowledge import cell_name
from factloom.benchmarks.tables import Rows, mean, table
from factloom.reports.findings import Findings, Runs
from factloom.run.records import Chart, CompletionRecord, Measure

BySeed = Mapping[int, Sequence[CompletionRecord]]

_CAPTION = (
    "Mean log-probability of a piece's tokens after its query, in nats. 0 is perfect. "
    "\"A in B\" is mode A's knowledge after mode B's text. "
    "Brackets hold 95% intervals over pieces and seeds."
)


def find(modes: Sequence[str], ratios: Mapping[str, int], runs: Runs) -> Findings:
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
    rows: Rows = {arm: {"seeds": len(arms[arm]), **own} for arm, own in measures.items()}
    columns = [("Seeds", "seeds", "d"), *((name, name, ".2e") for name in groups)]
    tables = [table("Arm", rows, columns, _CAPTION)]
    firsts = {arm: next(iter(records.values())) for arm, records in arms.items()}
    ensembles = {arm: records for arm, records in firsts.items() if records[0].without}
    without = {
        arm: {f"Without {n}": _mean(arms[arm], across, without=n) for n in records[0].without}
        for arm, records in ensembles.items()
    }
    if without:
        columns = [(name, name, ".2e") for name in next(iter(without.values()))]
        caption = "cross_mode, with one window length left out of the ensemble."
        tables.append(table("Arm", without, columns, caption))
    charts = [_weights_by_position(arm, records) for arm, records in ensembles.items()]
    if swept := sorted((ratios[arm], arm) for arm in arms if arm in ratios):
        charts.insert(0, _ratio_curve(swept, measures))
    return Findings(measures, tables, charts)


def _mean(by_seed: BySeed, tags: Collection[str], without: int | None = None) -> Measure:
    chosen = [(seed, each) for seed, run in by_seed.items() for each in run if each.tag in tags]
    values = [each.without[without] if without else each.log_probability for _, each in chosen]
    pieces = [(seed, each.id) for seed, each in chosen]  # Each seed has its own.
    return mean(values, pieces, [seed for seed, _ in chosen])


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
