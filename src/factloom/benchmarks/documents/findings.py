"""The tables of `bench documents`: an arm in each row."""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from factloom.benchmarks.documents.arms import ABLATIONS, ARMS, DEFAULT, RIVAL
from factloom.benchmarks.documents.corpora import join_kinds
from factloom.evaluation.intervals import Cluster, bootstrap_intervals, clusters_of
from factloom.evaluation.scores import is_right
from factloom.evaluation.summary import COLUMNS, Moment, score_rows
from factloom.material.files import read_stored
from factloom.read.corpus import Corpus
from factloom.reports.findings import Findings, Runs
from factloom.reports.tables import ABSENT, REFUSAL_NAMES, measure_with_interval
from factloom.run.folder import Run, RunFiles
from factloom.run.records import AnswerRecord, Measure, StoredTable
from factloom.run.settings import Scorer

Values = NDArray[np.float64]
"""A row for each seed and a column for each question, with NaN where it does not count."""
Measures = Mapping[str, Measure]
Column = Callable[[str], str]
"""Gives an arm's cell."""

_SERVED_AND_BEST: dict[Moment, Moment] = {"served": "best_guess", "search_served": "after"}
"""For an arm that trains, and for search. A run of format 4 or earlier has neither."""


def find(
    kinds: Mapping[str, Corpus], sizes: Mapping[str, int], scorer: Scorer, runs: Runs
) -> Findings:
    """An arm's measures are over all questions, such as `f1`, and each kind's, as `f1/stories`."""
    kind_of = np.array([kind for kind, each in kinds.items() for _ in each.questions])
    documents = clusters_of([each.doc_id for each in join_kinds(kinds).questions])
    seeds = {arm: list(runs[arm].values()) for arm in ARMS if arm in runs}
    tests = {arm: _test_values(each, scorer) for arm, each in seeds.items()}
    measures: dict[str, dict[str, Measure]] = {}
    for arm, own in tests.items():
        others = [RIVAL] * (arm != RIVAL) + [DEFAULT] * (arm in ABLATIONS)
        gaps = {f"f1_less_{o}": _less(own["f1"], tests[o]["f1"]) for o in others if o in tests}
        if "served_f1" in own and RIVAL in others and RIVAL in tests:
            gaps["served_f1_less_search"] = _less(own["served_f1"], tests[RIVAL]["f1"])
        found = {f"{name}_by_document": mean_of(each, documents) for name, each in gaps.items()}
        for name, each in (own | gaps).items():
            found[name] = mean_of(each)
            found |= {f"{name}/{kind}": mean_of(each[:, kind_of == kind]) for kind in kinds}
        found |= _other_measures(seeds[arm], scorer, sum(sizes.values()))
        measures[arm] = {name: each for name, each in found.items() if each.n}
    writers = {arm: _writers(each[0]) for arm, each in seeds.items()}
    alone, *rest = _arm_tables(list(kinds), measures, writers)
    tables = [alone, _served_table(list(kinds), measures), *rest, _data(kinds, sizes, measures)]
    return Findings(measures, [each for each in tables if each.rows])


def mean_of(values: Values, clusters: Sequence[Cluster] | None = None) -> Measure:
    """The interval resamples the seeds, and the questions or else their `clusters`."""
    seeds, places = np.nonzero(~np.isnan(values))
    if not places.size:
        return Measure(value=None, n=0)
    counted = values[seeds, places]
    drawn = [clusters[each] for each in places.tolist()] if clusters else places.tolist()
    (interval,) = bootstrap_intervals(counted[:, None], drawn, seeds.tolist())
    return Measure(value=counted.mean(), interval=interval, n=len(counted))


def _less(these: Values, those: Values) -> Values:
    """Seed by seed where the arms have as many, and otherwise against the other's mean."""
    return these - (those if len(these) == len(those) else those.mean(axis=0))


def _scores(
    answers: Sequence[Sequence[AnswerRecord]], moment: Moment, scorer: Scorer
) -> dict[str, Values]:
    rows = np.array([score_rows(each, moment, scorer) for each in answers])
    return {name: rows[..., place] for place, name in enumerate(COLUMNS)}


def _test_values(seeds: Sequence[RunFiles], scorer: Scorer) -> dict[str, Values]:
    answers = [files.read_answers() for files in seeds]
    values = _scores(answers, "after", scorer)
    values["search_hits"] = 100 * np.array([[a.found for a in each] for each in answers], float)
    values["repeats"] = 100 * np.array([[bool(a.repeats) for a in e] for e in answers], float)
    values["f1_without_repeats"] = np.where(values["repeats"], np.nan, values["f1"])
    for given, best in _SERVED_AND_BEST.items():
        if all(getattr(each[0], given) is not None for each in answers):
            served = _scores(answers, given, scorer) | {"f1": _scores(answers, best, scorer)["f1"]}
            return values | {f"served_{name}": served[name] for name in (*REFUSAL_NAMES, "f1")}
    return values


def _other_measures(seeds: Sequence[RunFiles], scorer: Scorer, tokens: int) -> dict[str, Measure]:
    results = [Run(files.path).results for files in seeds]
    losses = [each.retention for each in results]
    values: dict[str, Values] = {}
    means = {
        "train_multiple": fmean(each.train_tokens / tokens for each in results),
        "train_seconds": fmean(each.train_seconds for each in results),
        "general_loss_rise": fmean(each.loss_after - each.loss_before for each in losses),
    }
    if all(held := [files.read_held_back_answers() for files in seeds]):
        values["held_back"] = _scores(held, "after", scorer)["f1"]
    if all(general := [files.read_general_answers() for files in seeds]):
        before = values["general_before"] = _general_right(general, "before")
        after = values["general_after"] = _general_right(general, "after")
        values["general_kept"] = np.where(before > 0, after, np.nan)
        means["general_right_before"] = (before > 0).sum() / len(seeds)
        means["general_right_after"] = (after > 0).sum() / len(seeds)
    measures = {name: Measure(value=mean, n=len(seeds)) for name, mean in means.items()}
    return measures | {name: mean_of(each) for name, each in values.items()}


def _general_right(seeds: Sequence[Sequence[AnswerRecord]], moment: Moment) -> Values:
    right = [
        [is_right(getattr(each, moment), each.answers, in_a_sentence=True) for each in records]
        for records in seeds
    ]
    return np.where(right, 100.0, 0.0)


def _writers(files: RunFiles) -> str:
    questions = (each for each in read_stored(files) or () if each.kind == "question")
    return ", ".join(dict.fromkeys(each.by for each in questions)) or ABSENT


def _arm_tables(
    kinds: Sequence[str], measures: Mapping[str, Measures], writers: Mapping[str, str]
) -> list[StoredTable]:
    def score(key: str) -> Column:
        return lambda arm: measure_with_interval(measures[arm].get(key))

    def number(key: str, spec: str) -> Column:
        return lambda arm: format(own[key].value, spec) if key in (own := measures[arm]) else ABSENT

    trained = [arm for arm, own in measures.items() if own["train_multiple"].value]
    f1 = [(kind, score(f"f1/{kind}")) for kind in kinds] + [
        ("All questions", score("f1")),
        ("Less search", score("f1_less_search")),
        ("Less default", score("f1_less_default")),
    ]
    costs = [
        ("General before", number("general_right_before", ".4g")),
        ("General after", number("general_right_after", ".4g")),
        ("Kept, %", score("general_kept")),
        ("Rise in general loss", number("general_loss_rise", "+.3f")),
        ("Times the tokens", number("train_multiple", ".1f")),
        ("Seconds", number("train_seconds", ",.0f")),
        ("Writer", writers.__getitem__),
    ]
    more = [
        ("EM", score("em")),
        ("Contains", score("contains")),
        ("Judged right", score("judged")),
        ("Unanswerable refused", score("refused_unanswerable")),
        ("F1, held back", score("held_back")),
        ("Repeats", score("repeats")),
        ("F1 without repeats", score("f1_without_repeats")),
        ("Less search, by document", score("f1_less_search_by_document")),
    ]
    return [
        _table(
            "F1",
            list(measures),
            f1,
            "The differences are paired. The 95% intervals resample questions and seeds, so they "
            "describe these documents and not others of their kind.",
        ),
        _table(
            "Training",
            trained,
            costs,
            "General counts the general-knowledge questions that were answered rightly. Kept is "
            "the share of those right before that are still right. The tokens trained on are a "
            "multiple of the documents' tokens, and the seconds are those of training alone.",
        ),
        _table(
            "Other scores",
            list(measures),
            more,
            "Repeats is the share of test questions that nearly repeat a trained one. By document, "
            "the interval resamples whole documents.",
        ),
    ]


def _served_table(kinds: Sequence[str], measures: Mapping[str, Measures]) -> StoredTable:
    names = REFUSAL_NAMES | {"f1": "F1, made to answer", "f1_less_search": "Less search"}
    parts = {f"/{kind}": kind for kind in kinds if kinds[1:]} | {"": "all"}
    return StoredTable(
        header=["Served", *names.values()],
        rows=[
            [
                f"{arm}, {kind}",
                *(measure_with_interval(own.get(f"served_{n}{part}")) for n in names),
            ]
            for arm, own in measures.items()
            if "served_f1" in own
            for part, kind in parts.items()
        ],
        caption="An arm that trains answers in the mode checked, and search in its own, each with "
        "its default threshold. Less search is the paired lead when both are made to answer.",
    )


def _table(
    title: str, arms: Sequence[str], columns: Sequence[tuple[str, Column]], caption: str
) -> StoredTable:
    filled = [(label, cell) for label, cell in columns if any(cell(arm) != ABSENT for arm in arms)]
    return StoredTable(
        header=[title, *(label for label, _ in filled)],
        rows=[[arm, *(cell(arm) for _, cell in filled)] for arm in arms],
        caption=caption,
    )


def _data(
    kinds: Mapping[str, Corpus], sizes: Mapping[str, int], measures: Mapping[str, Measures]
) -> StoredTable:
    def row(kind: str, corpus: Corpus) -> list[str]:
        answerable = sum(each.answerable for each in corpus.questions)
        counts = len(corpus.documents), sizes[kind], answerable, len(corpus.questions) - answerable
        hits = measures.get(RIVAL, {}).get(f"search_hits/{kind}")
        found = f"{measure_with_interval(hits)} of {hits.n}" if hits else ABSENT
        return [kind, *(f"{count:,}" for count in counts), found]

    return StoredTable(
        header=["Kind", "Documents", "Tokens", "Questions", "Unanswerable", "Search's hit rate"],
        rows=[row(kind, corpus) for kind, corpus in kinds.items()],
        caption="The hit rate is how often the passages found held the answer, among the questions "
        "whose answer some passage holds.",
    )
