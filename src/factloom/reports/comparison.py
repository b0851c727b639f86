"""Pool arms over their seeds, and lay the result out as tables."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from factloom.evaluation.intervals import correlate
from factloom.evaluation.scores import METRICS, score_answer
from factloom.evaluation.summary import hit_rate, summarise_difference, summarise_seeds
from factloom.reports.tables import (
    ABSENT,
    SCORER_NAMES,
    Table,
    bracketed,
    measure_with_interval,
    shown_metrics,
    with_interval,
)
from factloom.run.folder import Run, RunFiles
from factloom.run.records import (
    AnswerRecord,
    ArmSummary,
    Comparison,
    Correlation,
    Results,
    StepRecord,
)
from factloom.run.settings import Scorer


@dataclass(frozen=True)
class Outcome:
    """What one arm gave with one seed. An arm that uses no model has only answers."""

    answers: Sequence[AnswerRecord]
    results: Results | None = None
    steps: Sequence[StepRecord] = ()
    facts: Sequence[AnswerRecord] = ()

    @classmethod
    def of_run(cls, folder: Path) -> "Outcome":
        files, results = RunFiles(folder), Run(folder).results
        return cls(files.read_answers(), results, files.read_steps(), files.read_facts())


@dataclass(frozen=True)
class ArmOutcomes:
    by_seed: Mapping[int, Outcome]
    against: str | None = None
    published_em: float | None = None

    @property
    def first(self) -> Outcome:
        return next(iter(self.by_seed.values()))

    @property
    def answers(self) -> dict[int, Sequence[AnswerRecord]]:
        return {seed: outcome.answers for seed, outcome in self.by_seed.items()}

    def proxy_pairs(self, scorer: Scorer) -> list[tuple[float, float]]:
        """Fact recall and F1, for each document that has both, in each seed."""
        pairs = []
        for run in self.by_seed.values():
            recall = _mean_by_document(run.facts, "contains", scorer)
            f1 = _mean_by_document(run.answers, "f1", scorer)
            pairs += [(recall[doc_id], f1[doc_id]) for doc_id in recall if doc_id in f1]
        return pairs


def pool(
    title: str, notes: Sequence[str], arms: Mapping[str, ArmOutcomes], scorer: Scorer
) -> Comparison:
    return Comparison(
        title=title,
        notes=list(notes),
        arms={name: _summarise_arm(arm, arms, scorer) for name, arm in arms.items()},
        proxy=correlate([pair for arm in arms.values() for pair in arm.proxy_pairs(scorer)]),
        scorer=scorer,
    )


def comparison_tables(comparison: Comparison) -> list[Table]:
    """The table of arms, then one for each correlation that was measured."""
    if comparison.tables:
        return [Table(**dict(table)) for table in comparison.tables]
    arms = comparison.arms
    probes = {name: arm.probe for name, arm in arms.items() if arm.probe}
    proxies = {name: arm.proxy for name, arm in arms.items() if arm.proxy}
    tables = [_arms_table(arms, comparison.scorer)]
    if probes:
        about = "First-token accuracy in unseen paraphrases against that after questions."
        tables.append(_correlation_table("Probe", "Readings", probes, about))
    if comparison.proxy:
        about = "The proxy's fact recall against F1, a point for each document and arm."
        proxies["all arms"] = comparison.proxy
        tables.append(_correlation_table("Proxy", "Documents", proxies, about))
    return tables


def _summarise_arm(arm: ArmOutcomes, arms: Mapping[str, ArmOutcomes], scorer: Scorer) -> ArmSummary:
    scores = summarise_seeds(arm.answers, scorer)
    baseline = arms.get(arm.against or "")
    difference = summarise_difference(arm.answers, baseline.answers, scorer) if baseline else None
    readings = (each.probe for each in arm.first.steps if each.probe)
    probe = correlate([(r["paraphrases"], r["questions"]) for r in readings if "paraphrases" in r])
    means = {metric: getattr(scores, metric) for metric in (*METRICS, *scores.intervals)}
    hits = hit_rate(arm.first.answers)
    means |= {"search_hits": hits.value} if hits else {}
    means |= mean_costs([each.results for each in arm.by_seed.values() if each.results])
    if probe and probe.pearson is not None and probe.spearman is not None:
        means |= {"probe_pearson": probe.pearson, "probe_spearman": probe.spearman}
    return ArmSummary(
        seeds=list(arm.by_seed),
        scores=scores,
        measures={"search_hits": hits} if hits else {},
        against=arm.against if difference else None,
        difference=difference,
        means=means,
        probe=probe,
        proxy=correlate(arm.proxy_pairs(scorer)),
        published_em=arm.published_em,
    )


def _mean_by_document(
    records: Sequence[AnswerRecord], metric: str, scorer: Scorer
) -> dict[str | None, float]:
    scores = defaultdict(list)
    for each in records:
        if each.answerable:
            scores[each.doc_id].append(score_answer(each.after, each.answers, scorer)[metric])
    return {doc_id: fmean(values) for doc_id, values in scores.items()}


def mean_costs(results: Sequence[Results]) -> dict[str, float]:
    runs = list(map(_costs, results))
    shared = [key for key in (runs[0] if runs else ()) if all(key in run for run in runs)]
    return {key: fmean(run[key] for run in runs) for key in shared}


def _costs(results: Results) -> dict[str, float]:
    general, leaks = results.general_knowledge, results.leaks
    measured = {
        "proxy": results.proxy_after.contains if results.proxy_after else None,
        "general_knowledge": general.after.contains if general else None,
        "repeats": leaks.share if leaks and results.train_steps else None,
    }
    return {
        "general_loss": results.retention.loss_after,
        "train_steps": results.train_steps,
        "train_tokens": results.train_tokens,
        "train_seconds": results.train_seconds,
    } | {name: value for name, value in measured.items() if value is not None}


def _arms_table(arms: Mapping[str, ArmSummary], scorer: Scorer) -> Table:
    metrics = shown_metrics(*(arm.scores for arm in arms.values()))

    def mean(arm: ArmSummary, key: str, spec: str) -> str:
        return format(arm.means[key], spec) if key in arm.means else ABSENT

    rows = [
        {
            "Arm": name,
            "Seeds": str(len(arm.seeds)),
            "Answers": f"{arm.scores.n:,}" if arm.scores else ABSENT,
            **{label: with_interval(arm.scores, key) for key, label in metrics.items()},
            "Against": arm.against or ABSENT,
            "Δ EM": with_interval(arm.difference, "em", "+"),
            "Δ F1": with_interval(arm.difference, "f1", "+"),
            "Search hits": measure_with_interval(arm.measures.get("search_hits")),
            "Repeats": mean(arm, "repeats", ".1f"),
            "General knowledge": mean(arm, "general_knowledge", ".1f"),
            "Proxy": mean(arm, "proxy", ".1f"),
            "General loss": mean(arm, "general_loss", ".2f"),
            "Steps": mean(arm, "train_steps", ",.0f"),
            "Tokens": mean(arm, "train_tokens", ",.0f"),
            "Seconds": mean(arm, "train_seconds", ",.0f"),
            "Paper's EM": ABSENT if arm.published_em is None else f"{arm.published_em:.1f}",
        }
        for name, arm in arms.items()
    ]
    header = [column for column in rows[0] if any(row[column] != ABSENT for row in rows)]
    return Table(
        header,
        [[row[column] for column in header] for row in rows],
        f"Scores by {SCORER_NAMES[scorer]}. "
        "Means over seeds, with 95% intervals that resample seeds and documents. "
        "Δ is the paired difference, on the seeds that both arms have.",
    )


def _correlation_table(kind: str, unit: str, rows: Mapping[str, Correlation], about: str) -> Table:
    def cells(each: Correlation) -> list[str]:
        if each.pearson_interval is None:
            return ["undefined", "undefined"]
        return [bracketed(each.pearson, each.pearson_interval, ".2f"), f"{each.spearman:.2f}"]

    lines = [[name, str(each.n), *cells(each)] for name, each in rows.items()]
    return Table([kind, unit, "Pearson", "Spearman"], lines, about)
