"""Find, on a run's held-back questions, how far each mode's answers can be trusted."""

from collections.abc import Sequence

from factloom.data.refusals import UNSURE, is_refusal
from factloom.evaluation.grading import is_right
from factloom.evaluation.summary import summarise_seeds
from factloom.run.records import AnswerRecord, Calibration, CurvePoint
from factloom.run.settings import Scorer

WANTED_PRECISION = 90
FEWEST_ANSWERS = 10
_THRESHOLDS = (*(step / 20 for step in range(20)), 0.98, 0.99)


def calibrate(records: Sequence[AnswerRecord], scorer: Scorer) -> Calibration:
    """Suggest the lowest threshold that leaves enough answers, and few enough wrong ones."""
    asked = [each for each in records if each.answerable]
    given = [
        (r.confidence or 0.0, is_right(r.after, r.answers))
        for r in asked
        if not is_refusal(r.after)
    ]
    curve, suggested = [], None
    for threshold in _THRESHOLDS:
        if not (kept := [right for confidence, right in given if confidence >= threshold]):
            break
        answered, precision = 100 * len(kept) / len(asked), 100 * sum(kept) / len(kept)
        curve.append(CurvePoint(threshold=threshold, answered=answered, precision=precision))
        if suggested is None and precision >= WANTED_PRECISION and len(kept) >= FEWEST_ANSWERS:
            suggested = threshold
    return Calibration(
        scores=summarise_seeds({0: records}, scorer),
        curve=curve,
        threshold=suggested,
        at_threshold=None
        if suggested is None
        else summarise_seeds({0: withheld_below(records, suggested)}, scorer),
    )


def withheld_below(records: Sequence[AnswerRecord], threshold: float) -> list[AnswerRecord]:
    return [
        each if (each.confidence or 0.0) >= threshold else each.model_copy(update={"after": UNSURE})
        for each in records
    ]
