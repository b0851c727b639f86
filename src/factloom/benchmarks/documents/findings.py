"""The tables of `bench documents`: each kind, and the mean over kinds."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from factloom.data.corpus import Corpus
from factloom.evaluation.intervals import mean_of_means
from factloom.evaluation.summary import COLUMNS, Moment, score_rows
from factloom.reports.findings import Findings, Runs
from factloom.reports.tables import ABSENT, measure_with_interval
from factloom.run.folder import Run, RunFiles
from factloom.run.records import Measure, StoredTable
from factloom.run.settings import Scorer

Values = NDArray[np.float64]
"""A row for each seed and a column for each question, with NaN where it does not count."""

_RIVAL = "search"
_MEAN = "mean over kinds"
_OVERALL = {
    "em": "EM",
    "contains": "Contains",
    "judged": "Judged right",
    "f1_less_search": "F1 less search's",
    "refused_unanswerable": "Unanswerable refused",
    "general_before": "General before",
    "general_after": "General after",
    "held_back": "F1, held back",
    "repeats": "Repeats",
}


def find(
    kinds: Mapping[str, Corpus], sizes: Mapping[str, int], scorer: Scorer, runs: Runs
) -> Findings:
    """An arm's measures are means over kinds, such as `f1`, and each kind's, as `f1/stories`."""
    values: dict[str, dict[str, dict[str, Values]]] = defaultdict(lambda: defaultdict(dict))
    costs: dict[str, list[Run]] = defaultdict(list)
    for label, by_seed in runs.items():
        kind, arm = label.split("/")
        costs[arm] += [Run(files.path) for files in by_seed.values()]
        for name, each in _values(list(by_seed.values()), scorer).items():
            values[arm][name][kind] = each
    for arm, own in values.items():
        if _RIVAL in values and arm != _RIVAL:
            own["f1_less_search"] = {k: own["f1"][k] - values[_RIVAL]["f1"][k] for k in kinds}

    measures: dict[str, dict[str, Measure]] = {arm: {} for arm in values}
    for arm, own in values.items():
        for name, by_kind in own.items():
            # The general questions are the same for every kind, so they are resampled just once.
            shared = [np.mean(list(by_kind.values()), axis=0)] if "general" in name else []
            measures[arm][name] = mean_of_means(shared or list(by_kind.values()))
            measures[arm] |= {f"{name}/{k}": mean_of_means([v]) for k, v in by_kind.items()}
        results = [run.results for run in costs[arm]]
        means = {
            "train_tokens": fmean(each.train_tokens for each in results),
            "train_seconds": fmean(each.train_seconds for each in results),
            "general_loss_rise": fmean(
                each.retention.loss_after - each.retention.loss_before for each in results
            ),
        }
        measures[arm] |= {name: Measure(value=mean, n=len(results)) for name, mean in means.items()}
    return Findings(
        measures, [_by_kind(kinds, measures), _overall(measures), _data(kinds, sizes, measures)]
    )


def _values(seeds: list[RunFiles], scorer: Scorer) -> dict[str, Values]:
    answers = [files.read_answers() for files in seeds]
    scores = np.array([score_rows(each, "after", scorer) for each in answers])
    values = {name: scores[..., place] for place, name in enumerate(COLUMNS)}
    values["search_hits"] = 100 * np.array([[a.found for a in each] for each in answers], float)
    values["repeats"] = 100 * np.array([[bool(a.repeats) for a in e] for e in answers], float)
    values["f1_without_repeats"] = np.where(values["repeats"], np.nan, values["f1"])
    if all(held := [files.read_held_back_answers() for files in seeds]):
        rows = np.array([score_rows(each, "after", scorer) for each in held])
        values["held_back"] = rows[..., COLUMNS.index("f1")]
    general = [files.read_general_answers() for files in seeds]
    moments: tuple[Moment, ...] = ("before", "after") if all(general) else ()
    for moment in moments:
        rows = np.array([score_rows(each, moment, scorer) for each in general])
        values[f"general_{moment}"] = rows[..., COLUMNS.index("contains")]
    return {name: each for name, each in values.items() if not np.isnan(each).all()}


def _by_kind(
    kinds: Mapping[str, Corpus], measures: Mapping[str, Mapping[str, Measure]]
) -> StoredTable:
    keys = {kind: f"f1/{kind}" for kind in kinds} | {_MEAN: "f1"}
    return StoredTable(
        header=["F1", *measures],
        rows=[
            [label, *(measure_with_interval(own[key]) for own in measures.values())]
            for label, key in keys.items()
        ],
        caption="Each kind counts the same in the mean. The 95% intervals resample questions and "
        "seeds, so they describe these documents and not others of their kind.",
    )


def _overall(measures: Mapping[str, Mapping[str, Measure]]) -> StoredTable:
    def row(label: str, key: str, show: Callable[[Measure], str]) -> list[str]:
        return [label, *(show(own[key]) if key in own else ABSENT for own in measures.values())]

    rows = [row(label, key, measure_with_interval) for key, label in _OVERALL.items()]
    rows += [
        row("F1 without repeats", "f1_without_repeats", measure_with_interval),
        row("Rise in general loss", "general_loss_rise", lambda each: f"{each.value:+.3f}"),
        row("Tokens trained", "train_tokens", lambda each: f"{each.value:,.0f}"),
    ]
    return StoredTable(
        header=[_MEAN.capitalize(), *measures],
        rows=[each for each in rows if set(each[1:]) != {ABSENT}],
        caption="General is the share of general-knowledge questions answered rightly. Repeats is "
        "the share of test questions that nearly repeat a trained one.",
    )


def _data(
    kinds: Mapping[str, Corpus],
    sizes: Mapping[str, int],
    measures: Mapping[str, Mapping[str, Measure]],
) -> StoredTable:
    def row(kind: str, corpus: Corpus) -> list[str]:
        answerable = sum(each.answerable for each in corpus.questions)
        counts = len(corpus.documents), sizes[kind], answerable, len(corpus.questions) - answerable
        hits = measures.get(_RIVAL, {}).get(f"search_hits/{kind}")
        found = f"{measure_with_interval(hits)} of {hits.n}" if hits else ABSENT
        return [kind, *(f"{count:,}" for count in counts), found]

    return StoredTable(
        header=["Kind", "Documents", "Tokens", "Questions", "Unanswerable", "Search's hit rate"],
        rows=[row(kind, corpus) for kind, corpus in kinds.items()],
        caption="The hit rate is how often the passages found held the answer, among the questions "
        "whose answer some passage holds.",
    )
