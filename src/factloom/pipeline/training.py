"""Train a model through a plan's stages, with a log and checkpoints, and save it."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import torch

from factloom.console import Progress
from factloom.errors import TrainingError
from factloom.evaluation.probes import read_probe
from factloom.model import processes
from factloom.model.adapters import copy_adapter
from factloom.model.ensemble import AnyModel
from factloom.model.language_model import LanguageModel
from factloom.model.loading import open_model
from factloom.model.processes import on_first
from factloom.model.prompts import PromptFormat
from factloom.model.saving import member_folder, save_model, save_prompt_format
from factloom.model.weights import merge_lora
from factloom.pipeline.model_setup import load_alone, load_for_training, prepare_schedules
from factloom.pipeline.plan import Plan
from factloom.pipeline.tracking import tracking
from factloom.run.folder import Run, RunFiles
from factloom.run.records import StepRecord
from factloom.train.checkpoints import Checkpoint, latest_checkpoint, save_checkpoint
from factloom.train.interrupts import deferred_interrupts
from factloom.train.loop import make_optimizer, train
from factloom.train.schedule import Schedule

TRAINING = "Training"


def train_model(
    plan: Plan, model: LanguageModel, files: RunFiles, progress: Progress, *, save: bool = True
) -> AnyModel:
    """Return the model that is to be tested, which is the one that is saved."""
    folder, asking = Run(files.path).model_path, plan.formats[-1]
    if not plan.separate_lengths:
        _train_stages(plan, model, files, progress)
        if save:
            on_first(_save, plan, model, files, asking, folder)
        return model
    on_first(folder.mkdir, exist_ok=True)
    for length in plan.separate_lengths:
        if not on_first((own := member_folder(folder, length)).exists):
            model = load_for_training(plan)
            _train_stages(plan, model, files, progress, length)
            on_first(_save, plan, model, files, asking.without_ensemble(), own)
    on_first(save_prompt_format, asking, folder)
    return open_model(folder).load_members(plan.device)


def _train_stages(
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
    if length:
        schedules = [
            replace(each, cascade=each.cascade and replace(each.cascade, lengths=[length]))
            for each in schedules
        ]
    probed_steps = _evenly_spaced(plan.recipe.evaluation.probes, plan.steps)
    # The test after training gives the curve's last point.
    asked_steps = _evenly_spaced(plan.recipe.evaluation.curve, plan.steps) - {plan.steps}
    if checkpoint and done > first:
        checkpoint.restore_weights(model)
    elif probed_steps:
        opening = StepRecord(
            step=0, stage=0, probe=read_probe(model, plan.formats[-1], plan.corpus)
        )
        on_first(files.append_step, opening)

    progress.begin(TRAINING)
    saved_at = time.monotonic()
    stopping = False
    with (
        tracking(plan.recipe, files) as track,
        deferred_interrupts() as interrupted,
        progress.track(TRAINING, plan.steps, done) as advance,
    ):
        for record, optimizer in _updates(plan, schedules, model, checkpoint, first):
            if record.step in probed_steps:
                probe = read_probe(model, plan.formats[-1], plan.corpus)
                record = record.model_copy(update={"probe": probe})
            if record.step in asked_steps:
                asking, silent = plan.formats[record.stage + 1], Progress(quiet=True)
                said = plan.evaluator.answer(model, asking, silent, "Asking")
                record = record.model_copy(update={"answers": [each.text for each in said]})
            on_first(files.append_step, record)
            track(record)
            if record.loss is not None:
                advance(record.step, f"loss {record.loss:.3f}")
            due = time.monotonic() - saved_at >= plan.recipe.checkpoint_seconds
            flags = processes.gather((interrupted.is_set(), due))
            stopping, due = map(any, zip(*flags, strict=True))
            if stopping or due or record.step == first + own_steps:
                log = on_first(files.read_log)
                save_checkpoint(files.checkpoints, model, optimizer, step=record.step, log=log)
                saved_at = time.monotonic()
            if stopping:
                break
    if stopping or interrupted.is_set():
        raise KeyboardInterrupt
    if (deadline := schedules and schedules[0].deadline) and deadline.skipped:
        progress.say(f"Steps that were skipped to end on time: {deadline.skipped:,}.")
    # One that was trained over another adapter would fit no model that peft can load.
    if plan.recipe.weights.lora and not plan.source.base:
        model.adapter = copy_adapter(model.network, plan.source.name)
    if plan.recipe.weights.lora:
        merge_lora(model.network)


def _save(
    plan: Plan, model: LanguageModel, files: RunFiles, asking: PromptFormat, folder: Path
) -> None:
    if model.sharded:  # The last checkpoint holds whole what the processes hold in parts.
        model = load_alone(plan, torch.device("cpu"))
        if checkpoint := latest_checkpoint(files.checkpoints):
            checkpoint.restore_weights(model)
    save_model(model, asking, folder)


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
