"""Mark each answer for a page: right, partly right or wrong."""

from collections.abc import Sequence
from dataclasses import dataclass

from factloom.data.refusals import is_refusal
from factloom.evaluation.scores import score_answer
from factloom.run.records import AnswerRecord
from factloom.run.settings import Scorer


@dataclass(frozen=True)
class GradedAnswer:
    record: AnswerRecord
    f1: float
    mark: str


def graded(records: Sequence[AnswerRecord], scorer: Scorer) -> list[GradedAnswer]:
    """Failures first."""
    return sorted((_grade(each, scorer) for each in records), key=lambda each: each.f1)


def _grade(record: AnswerRecord, scorer: Scorer) -> GradedAnswer:
    if not record.answerable:
        refused = is_refusal(record.after)
        return GradedAnswer(record, 100 * refused, "right" if refused else "wrong")
    scores = score_answer(record.after, record.answers, scorer)
    mark = "right" if scores["em"] else "partly" if scores["f1"] else "wrong"
    return GradedAnswer(record, scores["f1"], mark)
