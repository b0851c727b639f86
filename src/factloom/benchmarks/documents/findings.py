"""The tables of `bench documents`: an arm in each row."""

from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from factloom.benchmarks.documents.arms import ABLATIONS, ARMS, DEFAULT, RIVAL
from factloom.benchmarks.documents.corpora import join_kinds
from factloom.benchmarks.tables import Column, Rows, mean, shown, table
from factloom.evaluation.intervals import Cluster, clusters_of
from factloom.evaluation.scores import is_right
from factloom.evaluation.summary import COLUMNS, Moment, score_rows
from factloom.material.files import read_stored
from factloom.read.corpus import Corpus
from factloom.reports.findings import Findings, Runs
from factloom.reports.tables import ABSENT, REFUSAL_NAMES
from factloom.run.folder import Run, RunFiles
from factloom.run.records import AnswerRecord, Measure, StoredTable
from factloom.run.settings import Scorer

Values = NDArray[np.float64]
"""A row for each seed and a column for each question, with NaN where it does not count."""
Measures = Mapping[str, Measure]

_SERVED_AND_BEST: dict[Moment, Moment] = {"served": "best_guess", "search_served": "after"}
"""The fields of the served answer and of the best guess: for an arm that trains, and for search."""
_F1_COLUMNS = (
    ("All questions", "f1"),
    ("Less search", "f1_less_search"),
    ("Less default", "f1_less_default"),
)
_F1_CAPTION = (
    "The differences are paired. The 95% intervals resample questions and seeds, so they "
    "describe these documents and not others of their kind."
)
_SERVED_CAPTION = (
    "An arm that trains answers in the mode checked, and search in its own, each with its "
    "default threshold. Less search is the paired lead when both are made to answer."
)
_TRAINING_COLUMNS: Sequence[Column] = (
    ("General before", "general_right_before", ".4g"),
    ("General after", "general_right_after", ".4g"),
    ("Kept, %", "general_kept"),
    ("Rise in general loss", "general_loss_rise", "+.3f"),
    ("Times the tokens", "train_multiple"),
    ("Seconds", "train_seconds", ",.0f"),
    ("Writer", "writer"),
)
_TRAINING_CAPTION = (
    "General counts the general-knowledge questions that were answered rightly. Kept is the "
    "share of those right before that are still right. The tokens trained on are a multiple of "
    "the documents' tokens, and the seconds are those of training alone."
)
_OTHER_COLUMNS = (
    ("EM", "em"),
    ("Contains", "contains"),
    ("Judged right", "judged"),
    ("Unanswerable refused", "refused_unanswerable"),
    ("F1, held back", "held_back"),
    ("Repeats", "repeats"),
    ("F1 without repeats", "f1_without_repeats"),
    ("Less search, by document", "f1_less_search_by_document"),
)
_OTHER_CAPTION = (
    "Repeats is the share of test questions that nearly repeat a trained one. By document, the "
    "interval resamples whole documents."
)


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
    trained: Rows = {
        arm: {**own, "writer": _writers(seeds[arm][0])}
        for arm, own in measures.items()
        if own["train_multiple"].value
    }
    by_kind = [(kind, f"f1/{kind}") for kind in kinds]
    tables = [
        table("F1", measures, [*by_kind, *_F1_COLUMNS], _F1_CAPTION),
        _served_table(list(kinds), measures),
        table("Training", trained, _TRAINING_COLUMNS, _TRAINING_CAPTION),
        table("Other scores", measures, _OTHER_COLUMNS, _OTHER_CAPTION),
        _data_table(kinds, sizes, measures.get(RIVAL, {})),
    ]
    return Findings(measures, [each for each in tables if each.rows])


def mean_of(values: Values, clusters: Sequence[Cluster] | None = None) -> Measure:
    """The interval resamples the seeds, and the questions or else their `clusters`."""
    seeds, places = np.nonzero(~np.isnan(values))
    drawn = [clusters[each] for each in places.tolist()] if clusters else places.tolist()
    return mean(values[seeds, places].tolist(), drawn, seeds.tolist())


def _less(these: Values, those: Values) -> Values:
    """Seed by seed where the arms have as many, and otherwise against the other's mean."""
    return these - (those if len(these) == len(those) else those.mean(axis=0))


def scores_of(
    answers: Sequence[Sequence[AnswerRecord]], moment: Moment, scorer: Scorer
) -> dict[str, Values]:
    rows = np.array([score_rows(each, moment, scorer) for each in answers])
    return {name: rows[..., place] for place, name in enumerate(COLUMNS)}


def _test_values(seeds: Sequence[RunFiles], scorer: Scorer) -> dict[str, Values]:
    answers = [files.read_answers() for files in seeds]
    values = scores_of(answers, "after", scorer)
    values["search_hits"] = 100 * np.array([[a.found for a in each] for each in answers], float)
    values["repeats"] = 100 * np.array([[bool(a.repeats) for a in e] for e in answers], float)
    values["f1_without_repeats"] = np.where(values["repeats"], np.nan, values["f1"])
    for given, best in _SERVED_AND_BEST.items():
        if all(getattr(each[0], given) is not None for each in answers):
            served = scores_of(answers, given, scorer) | {
                "f1": scores_of(answers, best, scorer)["f1"]
            }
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
        values["held_back"] = scores_of(held, "after", scorer)["f1"]
    if all(general := [files.read_general_answers() for files in seeds]):
        before = values["general_before"] = _general_right(general, "before")
        after = values["general_after"] = _general_right(general, "after")
        values["general_kept"] = np.where(before > 0, after, np.nan)
        means["general_right_before"] = (before > 0).sum() / len(seeds)
        means["general_right_after"] = (after > 0).sum() / len(seeds)
    measures = {name: Measure(value=value, n=len(seeds)) for name, value in means.items()}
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


def _served_table(kinds: Sequence[str], measures: Mapping[str, Measures]) -> StoredTable:
    names = REFUSAL_NAMES | {"f1": "F1, made to answer", "f1_less_search": "Less search"}
    parts = {f"/{kind}": kind for kind in kinds if kinds[1:]} | {"": "all"}
    rows = {
        f"{arm}, {kind}": {name: own.get(f"served_{name}{part}") for name in names}
        for arm, own in measures.items()
        if "served_f1" in own
        for part, kind in parts.items()
    }
    return table("Served", rows, [(label, name) for name, label in names.items()], _SERVED_CAPTION)


def _data_table(
    kinds: Mapping[str, Corpus], sizes: Mapping[str, int], search: Measures
) -> StoredTable:
    def row(kind: str, corpus: Corpus) -> list[str]:
        answerable = sum(each.answerable for each in corpus.questions)
        counts = len(corpus.documents), sizes[kind], answerable, len(corpus.questions) - answerable
        hits = search.get(f"search_hits/{kind}")
        found = f"{shown(hits)} of {hits.n}" if hits else ABSENT
        return [kind, *(f"{count:,}" for count in counts), found]

    return StoredTable(
        header=["Kind", "Documents", "Tokens", "Questions", "Unanswerable", "Search's hit rate"],
        rows=[row(kind, corpus) for kind, corpus in kinds.items()],
        caption="The hit rate is how often the passages found held the answer, among the questions "
        "whose answer some passage holds.",
    )
