"""Scores against compute, from the answers that runs stored while they trained."""

from collections.abc import Sequence
from itertools import accumulate

from factloom.evaluation.summary import summarise_seeds
from factloom.run.records import AnswerRecord, Scores, StepRecord
from factloom.run.settings import Scorer

Trace = tuple[Sequence[StepRecord], Sequence[AnswerRecord]]
"""A run's steps, and its answers at the end."""


def learning_curve(runs: Sequence[Trace], scorer: Scorer = "strict") -> list[tuple[int, Scores]]:
    """The mean tokens and the pooled scores at each reading, for runs on different documents."""
    curve = []
    for readings in zip(*map(_readings, runs), strict=True):
        tokens = sum(spent for spent, _ in readings) // len(readings)
        curve.append(
            (tokens, summarise_seeds({0: [a for _, part in readings for a in part]}, scorer))
        )
    return curve


def _readings(run: Trace) -> list[tuple[int, Sequence[AnswerRecord]]]:
    steps, last = run
    spent = list(accumulate(step.tokens for step in steps))

    def records(outputs: Sequence[str]) -> list[AnswerRecord]:
        pairs = zip(last, outputs, strict=True)
        return [record.model_copy(update={"after": output}) for record, output in pairs]

    during = [(n, records(s.answers)) for n, s in zip(spent, steps, strict=True) if s.answers]
    return [*during, (spent[-1], last)]
