"""Say how long the whole command will take, and fit it into the time that it has."""

import math
import time
from bisect import bisect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from factloom.console import Progress, counted, duration
from factloom.errors import UserError
from factloom.material.small.writer import SmallWriter
from factloom.material.writer import ModelWriter, Writer
from factloom.model.language_model import LanguageModel
from factloom.model.processes import on_first
from factloom.model.speed import Speed, training_rate
from factloom.pipeline.estimates import seconds_by_phase
from factloom.pipeline.evaluating import AFTER, BEFORE
from factloom.pipeline.model_setup import QUIZ
from factloom.pipeline.plan import Plan, with_steps
from factloom.pipeline.training import TRAINING
from factloom.read.files import PathLike
from factloom.run.folder import RunFiles
from factloom.train.checkpoints import latest_checkpoint
from factloom.train.costs import seconds_per_token
from factloom.train.deadline import Deadline

_LENGTH_SETTINGS = ("epochs", "steps")
_USUAL_MINUTES = 30
_MARGIN = 0.97
_WRITING_SHARE, _TRAINING_SHARE = 1 / 3, 1 / 2  # The most that a larger model may take.
# Each is a share of the recipe's steps.
_SHORTEST, _SHORTEST_UNASKED, _LONGEST = 0.25, 0.5, 2.0


@dataclass(frozen=True)
class Budget:
    """Its clock starts when it is made."""

    minutes: float | None
    """What the user gave."""
    may_shorten: bool
    """Without `minutes`: whether a slow machine may train for fewer epochs."""
    progress: Progress
    done: int = 0
    """The steps that a resumed run has behind it."""
    started: float = field(default_factory=time.monotonic)

    @property
    def seconds(self) -> float:
        return 60 * (self.minutes or _USUAL_MINUTES)

    @property
    def for_writing(self) -> float:
        return _WRITING_SHARE * self.seconds

    @property
    def for_training(self) -> float:
        return _TRAINING_SHARE * self.seconds

    def announce_writing(
        self, writer: ModelWriter, plan_with: Callable[[Writer], Plan]
    ) -> ModelWriter:
        """Give the estimate from a forecast of the material, and return a writer that fits it."""
        plan = plan_with(writer.forecast)
        documents, rate = plan.corpus.documents, training_rate(plan.device)
        if self.minutes and writer.name == SmallWriter.name:
            writing = writer.seconds_for(documents, rate)
            if on_first(self._length, plan, _expected_speed(plan), writing) < _SHORTEST_UNASKED:
                self.progress.say("To save time, each fact gets one wording.")
                writer = SmallWriter(self.progress, wordings=1)
                plan = plan_with(writer.forecast)
        on_first(self.announce, plan, writer.seconds_for(documents, rate))
        return writer

    def announce(self, plan: Plan, writing: float = 0.0) -> None:
        """Give the one estimate, and refuse too few minutes."""
        if self.progress.quiet and not self.minutes:
            return
        speed = _expected_speed(plan)
        length = self._length(plan, speed, writing)
        phases = {"Writing questions": writing} | self._still_to_do(plan, speed, length)
        whole = self._spent + sum(phases.values())
        if self.minutes and whole > self.seconds:
            raise UserError(
                f"--minutes {self.minutes:g} is too few for this work on this machine. "
                f"The least that would do is --minutes {math.ceil(whole / _MARGIN / 60)}."
            )
        parts = {"writing questions": writing, "training": phases[TRAINING]}
        shares = " and ".join(f"{duration(n)} for {part}" for part, n in parts.items() if n)
        self.progress.say(
            f"This should take about {duration(whole)} in all, downloads apart"
            + (f", with {shares}." if shares else ".")
        )
        self.progress.expect({phase: n for phase, n in phases.items() if n})

    def settle(self, plan: Plan, model: LanguageModel) -> Plan:
        """Time the model on its real material, and fix the steps that the run will store."""
        if not plan.schedules or (self.progress.quiet and not (self.minutes or self.may_shorten)):
            return plan
        speed = _expected_speed(plan)
        slowness = seconds_per_token(model, plan.schedules[0]) / speed.training(1)
        speed = replace(speed, operations_per_second=speed.operations_per_second / slowness)
        usual, length = plan.steps, on_first(self._length, plan, speed)
        if length != 1:
            plan = with_steps(plan, [max(1, round(length * each.steps)) for each in plan.schedules])
        phases = self._still_to_do(plan, speed)
        if plan.steps != usual:
            fits = self._spent + sum(phases.values()) <= self.seconds
            why = f"to end within {duration(self.seconds)}" if fits else "the fewest that will do"
            self.progress.say(
                f"Training takes {counted(plan.steps, 'step')} in place of the recipe's {usual:,}, "
                f"{why}." + (" More --minutes would teach more." if length < 1 else "")
            )
        self.progress.expect(phases)
        if not self.minutes:
            return plan
        deadline = Deadline(self.started + _MARGIN * self.seconds - phases[AFTER], plan.steps)
        timed = [replace(each, deadline=deadline) for each in plan.schedules]
        return replace(plan, schedules=timed)

    @property
    def _spent(self) -> float:
        return time.monotonic() - self.started

    def _still_to_do(self, plan: Plan, speed: Speed, length: float = 1.0) -> dict[str, float]:
        phases = seconds_by_phase(plan, speed, length)
        if self.done:
            phases[BEFORE] = 0.0
            phases[QUIZ] *= self.done < plan.steps
            phases[TRAINING] *= 1 - self.done / plan.steps
        return phases

    def _length(self, plan: Plan, speed: Speed, writing: float = 0.0) -> float:
        """The greatest share of the recipe's steps that fits, or else the least that learns."""
        if not plan.schedules or not (self.minutes or self.may_shorten):
            return 1.0
        epoch = max(each.steps_per_epoch / each.steps for each in plan.curricula)
        if self.minutes:
            least = min(1.0, max(_SHORTEST, epoch))
            choices = [least + (_LONGEST - least) * n / 100 for n in range(101)]
        else:  # Whole epochs, so that noise in the measure seldom changes the run.
            epochs = round(1 / epoch)
            choices = [n / epochs for n in range(math.ceil(_SHORTEST_UNASKED * epochs), epochs + 1)]
        left = _MARGIN * self.seconds - self._spent - writing
        fitting = bisect(
            choices, left, key=lambda n: sum(seconds_by_phase(plan, speed, n).values())
        )
        return choices[max(0, fitting - 1)]


def budget_for(
    minutes: float | None,
    recipe: PathLike,
    settings: Mapping[str, Any],
    resumed: RunFiles | None,
    progress: Progress,
) -> Budget:
    """A run that has begun keeps the steps that it stored, and so does a length that was set."""
    if resumed:
        checkpoint = latest_checkpoint(resumed.checkpoints)
        return Budget(None, False, progress, checkpoint.step if checkpoint else 0)
    set_length = next((key for key in settings if key.split(".")[-1] in _LENGTH_SETTINGS), None)
    if minutes is not None and not 0 < minutes < math.inf:
        raise UserError(f"--minutes is a number above 0, not {minutes:g}.")
    if minutes and set_length:
        raise UserError(f"--minutes and --set {set_length} both say how long to train. Give one.")
    return Budget(minutes, str(recipe) == "default" and not set_length, progress)


def _expected_speed(plan: Plan) -> Speed:
    return Speed(plan.source.weights, plan.device, training_rate(plan.device))
