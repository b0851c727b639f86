"""Whether a probe or a proxy moves with question accuracy."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from factloom.evaluation.scores import score_answer
from factloom.run.records import AnswerRecord, Correlation, StepRecord
from factloom.run.settings import Scorer

Pair = tuple[float, float]


def correlate(pairs: Sequence[Pair]) -> Correlation | None:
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


def probe_pairs(steps: Sequence[StepRecord]) -> list[Pair]:
    """The two first-token accuracies at each reading."""
    readings = (step.probe for step in steps if step.probe and "paraphrases" in step.probe)
    return [(reading["paraphrases"], reading["questions"]) for reading in readings]


def proxy_pairs(
    facts: Sequence[AnswerRecord], answers: Sequence[AnswerRecord], scorer: Scorer
) -> list[Pair]:
    """Fact recall and F1, for each document that has both."""
    recall, f1 = (
        mean_by_document(facts, "contains", scorer),
        mean_by_document(answers, "f1", scorer),
    )
    return [(recall[doc_id], f1[doc_id]) for doc_id in recall if doc_id in f1]


def mean_by_document(
    records: Sequence[AnswerRecord], metric: str, scorer: Scorer
) -> dict[str | None, float]:
    scores = defaultdict(list)
    for record in records:
        if record.answerable:
            scores[record.doc_id].append(score_answer(record.after, record.answers, scorer)[metric])
    return {doc_id: fmean(values) for doc_id, values in scores.items()}
