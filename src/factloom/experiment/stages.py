"""Train a plan's stages in order, logging each step and keeping a checkpoint."""

import time
from collections.abc import Iterator, Sequence

import torch

from factloom.console import Narrator
from factloom.errors import TrainingError
from factloom.evaluation.probe import read_probe
from factloom.experiment.plan import Plan
from factloom.experiment.preparing import prepare_courses
from factloom.models.language_model import LanguageModel
from factloom.runs.folder import RunFiles
from factloom.runs.records import StepRecord
from factloom.training.checkpoints import Checkpoint, save_checkpoint
from factloom.training.interrupts import deferred_interrupts
from factloom.training.loop import Course, make_optimizer, train


def train_stages(
    plan: Plan,
    model: LanguageModel,
    files: RunFiles,
    checkpoint: Checkpoint | None,
    narrator: Narrator,
) -> None:
    """Go on from `checkpoint`, or from the start. Ctrl-C saves before it interrupts."""
    files.rewind_steps(checkpoint.log_bytes if checkpoint else 0)
    probed_steps = _evenly_spaced(plan.recipe.evaluation.probes, plan.steps)
    # The exam after training gives the curve's last point.
    asked_steps = _evenly_spaced(plan.recipe.evaluation.curve, plan.steps) - {plan.steps}
    unfinished = (checkpoint.step if checkpoint else 0) < plan.steps
    courses = prepare_courses(plan, model, narrator) if unfinished else []
    if checkpoint:
        checkpoint.restore_weights(model)
    elif probed_steps:
        files.append_step(StepRecord(step=0, stage=0, probe=_probe(plan, model)))

    saved_at = time.monotonic()
    with (
        deferred_interrupts() as interrupted,
        narrator.track("Training", plan.steps, checkpoint.step if checkpoint else 0) as advance,
    ):
        for record, optimizer in _updates(courses, model, checkpoint):
            probe = _probe(plan, model) if record.step in probed_steps else None
            answers = _answers(plan, model, record.stage) if record.step in asked_steps else None
            files.append_step(record.model_copy(update={"probe": probe, "answers": answers}))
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
    courses: Sequence[Course], model: LanguageModel, checkpoint: Checkpoint | None
) -> Iterator[tuple[StepRecord, torch.optim.Optimizer | None]]:
    """Yield each step's record, with the optimizer if the next step will need its state."""
    done = checkpoint.step if checkpoint else 0
    first = 0
    for stage, course in enumerate(courses):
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


def _evenly_spaced(count: int, steps: int) -> set[int]:
    return {round(steps * reading / count) for reading in range(1, count + 1)}


def _probe(plan: Plan, model: LanguageModel) -> dict[str, float]:
    return read_probe(model, plan.formats[-1], plan.corpus)


def _answers(plan: Plan, model: LanguageModel, stage: int) -> list[str]:
    answers = plan.exam.answer(model, plan.formats[stage + 1], Narrator(quiet=True), "Asking")
    return [answer.text for answer in answers]
