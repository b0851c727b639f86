"""Train a plan's model with one of the race's arms, and time each step."""

import gc
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.util import find_spec

import torch

from factloom.benchmarks.tables import mean
from factloom.console import Progress
from factloom.errors import UserError
from factloom.evaluation.asking import answer_records
from factloom.model import processes
from factloom.model.language_model import LanguageModel
from factloom.pipeline.model_setup import load_for_training, prepare_schedules
from factloom.pipeline.plan import Plan
from factloom.run.records import AnswerRecord, Measure
from factloom.train.loop import make_optimizer, train

DEFAULT = "default"
ARMS = {
    DEFAULT: {},
    "like-trl": {"weights.trained": "all", "weights.pinned": 0.0, "replay.share": 0.0},
    "trl": {},
    "trl-sorted": {},
    "trl-compiled": {},
}
"""Each arm's changes to the default recipe. TRL takes only its texts, epochs and size of step."""
_WARM_UP_STEPS = 3

AfterStep = Callable[[LanguageModel, int, float], None]
"""Takes the model, the number of steps that there will be in all, and this one's tokens."""


@dataclass
class Timing:
    """The clock runs from the loading of the model, and stands still while questions are asked."""

    steps: list[tuple[float, float]] = field(default_factory=list)
    """The tokens and the seconds of each. The first has the seconds of all the setting up."""
    readings: list[tuple[float, list[AnswerRecord]]] = field(default_factory=list)
    """The seconds so far, and the answers to the test questions then."""

    @property
    def seconds(self) -> float:
        return sum(seconds for _, seconds in self.steps)

    @property
    def steady_steps(self) -> list[tuple[float, float]]:
        return self.steps[min(_WARM_UP_STEPS, len(self.steps) // 2) :]


def is_trl(arm: str) -> bool:
    return arm.startswith("trl")


def require_trainers(arms: list[str]) -> None:
    if processes.count() > 1:
        raise UserError("bench race runs in one process. Start it without a launcher.")
    if any(map(is_trl, arms)) and not find_spec("trl"):
        raise UserError("bench race needs TRL. Install it with: pip install 'factloom[race]'")


def time_training(arm: str, plan: Plan, readings: int, progress: Progress) -> Timing:
    """Ask the plan's questions `readings` times, at even steps, and last at the end."""
    trainer: Callable[[Plan, AfterStep], None] = _train
    if is_trl(arm):
        from factloom.benchmarks.race import rival  # TRL is optional, and slow to import.

        trainer = rival.TRAINERS[arm]
    gc.collect()  # The last arm's model would crowd this one's.
    timing, began = Timing(), clock()

    def after_step(model: LanguageModel, steps: int, tokens: float) -> None:
        nonlocal began
        timing.steps.append((tokens, clock() - began))
        step = len(timing.steps)
        if step * readings // steps > (step - 1) * readings // steps:
            said = plan.evaluator.answer(model, plan.formats[-1], Progress(quiet=True), "Asking")
            answers = answer_records(plan.corpus.questions, [each.text for each in said])
            timing.readings.append((timing.seconds, answers))
        advance(100 * step // steps, "")
        began = clock()

    with progress.track(f"{arm}, seed {plan.seed}", 100) as advance:
        trainer(plan, after_step)
    return timing


def tokens_a_second(timings: list[Timing]) -> Measure:
    """Those that pass through the model, with replay and without padding."""
    tokens, seconds = zip(*(step for each in timings for step in each.steady_steps), strict=True)
    return mean(tokens, counts=seconds).model_copy(update={"n": len(tokens)})


def clock() -> float:
    if torch.accelerator.is_available():
        torch.accelerator.synchronize()
    return time.perf_counter()


def _train(plan: Plan, after_step: AfterStep) -> None:
    model = load_for_training(plan)
    (schedule,) = prepare_schedules(plan, model, Progress(quiet=True))
    for update in train(model, make_optimizer(model, schedule), schedule):
        after_step(model, schedule.steps, update.tokens)
