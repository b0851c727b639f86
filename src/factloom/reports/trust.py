"""How far a run's answers can be trusted, in each mode."""

from collections.abc import Mapping

from factloom.console import counted
from factloom.evaluation.calibration import FEWEST_ANSWERS, WANTED_PRECISION
from factloom.reports.tables import ABSENT, Table, with_interval
from factloom.run.records import Calibration, Mode, Results


def trust_summary(results: Results) -> str:
    if not results.calibration:
        if results.held_back:
            return "No threshold is suggested: this run was not calibrated."
        return (
            "No threshold is suggested, since this run has no held-back questions to calibrate "
            "on. A model as --writer makes some."
        )
    usable = {
        mode: (each.threshold, each.at_threshold)
        for mode, each in results.calibration.items()
        if each.at_threshold
    }
    if not usable:
        return (
            f"No threshold is suggested: in no mode does one leave {FEWEST_ANSWERS} answers to "
            f"the held-back questions with {WANTED_PRECISION}% of them right."
        )
    mode = max(usable, key=lambda mode: (usable[mode][1].answered, mode != "memory"))
    threshold, scores = usable[mode]
    return (
        f"With --mode {mode} --min-confidence {threshold:g}, it answers {scores.answered:.0f}% of "
        f"{counted(scores.n, 'held-back question')}, and {scores.precision:.0f}% of those answers "
        "are right. Expect less on people's questions."
    )


def trust_table(calibration: Mapping[Mode, Calibration]) -> Table:
    rows = [
        [
            mode,
            f"{each.scores.n:,}",
            *(with_interval(each.scores, name) for name in ("answered", "precision")),
            ABSENT if each.threshold is None else f"{each.threshold:g}",
            *(with_interval(each.at_threshold, name) for name in ("answered", "precision")),
        ]
        for mode, each in calibration.items()
    ]
    return Table(
        [
            "Mode",
            "Questions",
            "Answered",
            "Precision",
            "Threshold",
            "Answered at it",
            "Precision at it",
        ],
        rows,
        f"The threshold is the lowest --min-confidence that leaves {FEWEST_ANSWERS} answers or "
        f"more, with {WANTED_PRECISION}% of them right. It was chosen on these same questions, "
        "which flatters it. Brackets hold 95% intervals.",
    )
