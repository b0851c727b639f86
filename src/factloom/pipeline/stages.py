"""Train a model through a plan's stages in order, logging each step and keeping a checkpoint."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

import torch

from factloom.console import Progress
from factloom.errors import TrainingError
from factloom.evaluation.probe import read_probe
from factloom.model import processes
from factloom.model.adapters import copy_adapter
from factloom.model.language_model import LanguageModel
from factloom.pipeline.model_setup import prepare_schedules
from factloom.pipeline.phases import TRAINING
from factloom.pipeline.plan import Plan
from factloom.pipeline.tracking import tracking
from factloom.run.folder import RunFiles
from factloom.run.records import StepRecord
from factloom.train.checkpoints import Checkpoint, latest_checkpoint, save_checkpoint
from factloom.train.interrupts import deferred_interrupts
from factloom.train.loop import make_optimizer, train
from factloom.train.schedule import Schedule


def train_stages(
    plan: Plan, model: LanguageModel, files: RunFiles, progress: Progress, length: int | None = None
) -> None:
    """Go on from the last checkpoint, or from the start. Ctrl-C saves before it interrupts.

    With a `length`, this is the model for that length alone, and its steps follow the shorter's.
    """
    own_steps = sum(schedule.steps for schedule in plan.schedules)
    first = plan.separate_lengths.index(length) * own_steps if length else 0
    checkpoint = latest_checkpoint(files.checkpoints)
    done = checkpoint.step if checkpoint else 0
    schedules = prepare_schedules(plan, model, progress) if done < first + own_steps else []
    schedules = [_for_length(schedule, length) for schedule in schedules]
    probed_steps = _evenly_spaced(plan.recipe.evaluation.probes, plan.steps)
    # The test after training gives the curve's last point.
    asked_steps = _evenly_spaced(plan.recipe.evaluation.curve, plan.steps) - {plan.steps}
    if checkpoint and done > first:
        checkpoint.restore_weights(model)
    elif probed_steps:
        opening = StepRecord(step=0, stage=0, probe=_probe(plan, model))
        processes.on_first(files.append_step, opening)

    progress.begin(TRAINING)
    saved_at = time.monotonic()
    stopping = False
    with (
        tracking(plan.recipe, files) as track,
        deferred_interrupts() as interrupted,
        progress.track(TRAINING, plan.steps, done) as advance,
    ):
        for record, optimizer in _updates(plan, schedules, model, checkpoint, first):
            probe = _probe(plan, model) if record.step in probed_steps else None
            answers = _answers(plan, model, record.stage) if record.step in asked_steps else None
            record = record.model_copy(update={"probe": probe, "answers": answers})
            processes.on_first(files.append_step, record)
            track(record)
            advance(record.step, f"loss {record.loss:.3f}")
            due = time.monotonic() - saved_at >= plan.recipe.checkpoint_seconds
            stopping, due = map(
                any, zip(*processes.gather((interrupted.is_set(), due)), strict=True)
            )
            if stopping or due or record.step == first + own_steps:
                log = processes.on_first(files.read_log)
                save_checkpoint(files.checkpoints, model, optimizer, step=record.step, log=log)
                saved_at = time.monotonic()
            if stopping:
                break
    if stopping or interrupted.is_set():
        raise KeyboardInterrupt
    # One that was trained over another adapter would fit no model that peft can load.
    if plan.recipe.weights.lora and not plan.source.base:
        model.adapter = copy_adapter(model.network, plan.source.name)


def _for_length(schedule: Schedule, length: int | None) -> Schedule:
    if length is None or schedule.cascade is None:
        return schedule
    return replace(schedule, cascade=replace(schedule.cascade, lengths=[length]))


def _updates(
    plan: Plan,
    schedules: Sequence[Schedule],
    model: LanguageModel,
    checkpoint: Checkpoint | None,
    first: int,
) -> Iterator[tuple[StepRecord, torch.optim.Optimizer | None]]:
    """Yield each step's record, with the optimizer if the next step will need its state."""
    done = checkpoint.step if checkpoint else 0
    for stage, schedule in enumerate(schedules):
        start = max(0, done - first)
        optimizer = make_optimizer(model, schedule)
        if checkpoint and 0 < start < schedule.steps:
            checkpoint.restore_optimizer(model, optimizer)
        try:
            for step, update in enumerate(train(model, optimizer, schedule, start), start + 1):
                record = StepRecord(step=first + step, stage=stage, **vars(update))
                yield record, optimizer if step < schedule.steps else None
        except torch.OutOfMemoryError as error:
            raise TrainingError(
                "The device ran out of memory. Go on with --resume and a lower --set "
                f"micro_batch_tokens (now {schedule.micro_batch_tokens}), or start again with "
                "a lower --set window or with --set weights.lora=true."
            ) from error
        first += schedule.steps


def _evenly_spaced(count: int, steps: int) -> set[int]:
    return {round(steps * reading / count) for reading in range(1, count + 1)}


def _probe(plan: Plan, model: LanguageModel) -> dict[str, float]:
    return read_probe(model, plan.formats[-1], plan.corpus)


def _answers(plan: Plan, model: LanguageModel, stage: int) -> list[str]:
    answers = plan.evaluator.answer(model, plan.formats[stage + 1], Progress(quiet=True), "Asking")
    return [answer.text for answer in answers]
