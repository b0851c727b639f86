"""Train a plan's stages in order, logging each step and keeping a checkpoint."""

import time
from collections.abc import Iterator

import torch

from factloom.console import Narrator
from factloom.errors import TrainingError
from factloom.evaluation.probe import read_probe
from factloom.experiment.plan import Plan
from factloom.models.language_model import LanguageModel
from factloom.runs.folder import RunFiles
from factloom.runs.records import StepRecord
from factloom.training.checkpoints import Checkpoint, save_checkpoint
from factloom.training.interrupts import deferred_interrupts
from factloom.training.loop import make_optimizer, train


def train_stages(
    plan: Plan,
    model: LanguageModel,
    files: RunFiles,
    checkpoint: Checkpoint | None,
    narrator: Narrator,
) -> None:
    """Go on from `checkpoint`, or from the start. Ctrl-C saves before it interrupts."""
    files.rewind_steps(checkpoint.log_bytes if checkpoint else 0)
    probes = plan.recipe.evaluation.probes
    probed_steps = {round(plan.steps * reading / probes) for reading in range(1, probes + 1)}
    if checkpoint:
        checkpoint.restore_weights(model)
    elif probes:
        files.append_step(StepRecord(step=0, stage=0, probe=_probe(plan, model)))

    saved_at = time.monotonic()
    with (
        deferred_interrupts() as interrupted,
        narrator.track("Training", plan.steps, checkpoint.step if checkpoint else 0) as advance,
    ):
        for record, optimizer in _updates(plan, model, checkpoint):
            probe = _probe(plan, model) if record.step in probed_steps else None
            files.append_step(record.model_copy(update={"probe": probe}))
            advance(record.step, f"loss {record.loss:.3f}")
            stopping = interrupted.is_set()
            due = time.monotonic() - saved_at >= plan.recipe.checkpoint_seconds
            if stopping or due or record.step == plan.steps:
                save_checkpoint(
                    files.checkpoints,
                    model,
                    optimizer,
                    step=record.step,
                    log_bytes=files.sync_steps(),
                )
                saved_at = time.monotonic()
            if stopping:
                break
    if interrupted.is_set():
        raise KeyboardInterrupt


def _updates(
    plan: Plan, model: LanguageModel, checkpoint: Checkpoint | None
) -> Iterator[tuple[StepRecord, torch.optim.Optimizer | None]]:
    """Yield each step's record, with the optimizer if the next step will need its state."""
    done = checkpoint.step if checkpoint else 0
    first = 0
    for stage, course in enumerate(plan.courses):
        start = max(0, done - first)
        optimizer = make_optimizer(model, course)
        if checkpoint and 0 < start < course.steps:
            checkpoint.restore_optimizer(model, optimizer)
        try:
            for step, update in enumerate(train(model, optimizer, course, start), start + 1):
                record = StepRecord(step=first + step, stage=stage, **vars(update))
                yield record, optimizer if step < course.steps else None
        except torch.OutOfMemoryError as error:
            raise TrainingError(
                "The device ran out of memory. Go on with --resume and a lower "
                f"--set micro_batch_tokens (now {course.micro_batch_tokens}), "
                "or start again with a smaller --model."
            ) from error
        first += course.steps


def _probe(plan: Plan, model: LanguageModel) -> dict[str, float]:
    return read_probe(model, plan.format_after, plan.corpus)
