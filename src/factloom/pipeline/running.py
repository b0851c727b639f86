"""Carry out a plan in a run folder: measure, train, measure again, and report."""

import time
from contextlib import ExitStack
from pathlib import Path

import torch

from factloom.console import Progress
from factloom.errors import Interrupted, UserError
from factloom.model.ensemble import AnyModel, Ensemble
from factloom.model.language_model import LanguageModel
from factloom.model.loading import member_folder, open_model, save_model, save_prompt_format
from factloom.model.processes import on_first
from factloom.model.prompts import PromptFormat
from factloom.model.weights import merge_lora
from factloom.pipeline.budget import Budget
from factloom.pipeline.identity import require_same_run
from factloom.pipeline.measuring import measure_after, measure_before
from factloom.pipeline.model_setup import load_alone, load_for_training
from factloom.pipeline.phases import AFTER
from factloom.pipeline.plan import Plan
from factloom.pipeline.recording import record_results, record_start
from factloom.pipeline.resuming import return_to_checkpoint
from factloom.pipeline.stages import train_stages
from factloom.reports.run_page import write_run_report
from factloom.run import atomic, claims
from factloom.run.folder import Run, RunFiles, write_record
from factloom.train.checkpoints import latest_checkpoint


def new_folder(kind: str) -> Path:
    """Where output goes when no folder is named."""
    return Path("runs") / f"{kind}-{time.strftime('%Y%m%d-%H%M%S')}"


def require_available(folder: Path, *, resume: bool) -> None:
    """Refuse a folder that holds anything but a run which is to be resumed."""
    files = RunFiles(folder)
    if not files.is_run():
        claims.require_unused(folder, files.manifest.name)
    elif not resume:
        raise UserError(
            f"{folder} holds a run. Add --resume to go on with it, or choose a new --out."
        )


def carry_out(
    plan: Plan,
    folder: Path,
    progress: Progress,
    *,
    resume: bool,
    budget: Budget | None = None,
    as_arm: bool = False,
    keep_model: bool = True,
    served: bool = True,
) -> Run:
    """Finish the run in `folder`, from wherever it stands.

    An arm of a comparison skips what the comparison does once for all: the estimate of its time,
    the questions before training, and search. `served` tests the mode `checked` too.
    """
    files = RunFiles(folder)
    if on_first(files.is_run):
        require_same_run(folder, plan)
    # Load first, so that a model which fails to load leaves no folder behind.
    models = [] if on_first(files.results.exists) else [load_for_training(plan)]
    if budget and models:
        plan = budget.settle(plan, models[0])
    try:
        with ExitStack() as claim:
            on_first(lambda: claim.enter_context(claims.exclusive(folder)))
            on_first(require_available, folder, resume=resume)
            if models and not on_first(files.results.exists):
                on_first(record_start, plan, files)
                on_first(return_to_checkpoint, files, progress)
                _measure_before(plan, models[0], files, progress, as_arm=as_arm)
                if plan.separate_lengths:
                    models.clear()
                    trained: AnyModel = _train_each_length(plan, files, progress)
                else:
                    trained = _train(plan, models[0], files, progress, keep=keep_model)
                progress.begin(AFTER)
                before = on_first(files.read_baseline)
                after = measure_after(plan, trained, before, progress, served=served, as_arm=as_arm)
                on_first(record_results, plan, files, after, progress)
                if not keep_model:
                    on_first(atomic.remove, Run(folder).model_path)
            on_first(_close, files)
    except KeyboardInterrupt:
        raise Interrupted(folder) from None
    return Run(folder)


def _measure_before(
    plan: Plan, model: LanguageModel, files: RunFiles, progress: Progress, *, as_arm: bool
) -> None:
    if not as_arm:
        _announce(plan, files, progress)
    if not on_first(files.baseline.exists):
        on_first(write_record, files.baseline, measure_before(plan, model, progress, as_arm=as_arm))


def _train(
    plan: Plan,
    model: LanguageModel,
    files: RunFiles,
    progress: Progress,
    *,
    keep: bool,
    length: int | None = None,
) -> LanguageModel:
    """LoRA is merged first, so that the model which is tested is the one that is kept."""
    train_stages(plan, model, files, progress, length)
    if plan.recipe.weights.lora:
        merge_lora(model.network)
    folder, asking = Run(files.path).model_path, plan.formats[-1]
    if length:
        folder, asking = member_folder(folder, length), asking.without_ensemble()
    if keep:
        on_first(_save, plan, model, files, asking, folder)
    return model


def _train_each_length(plan: Plan, files: RunFiles, progress: Progress) -> Ensemble:
    folder = Run(files.path).model_path
    on_first(folder.mkdir, exist_ok=True)
    for length in plan.separate_lengths:
        if not on_first(member_folder(folder, length).exists):
            _train(plan, load_for_training(plan), files, progress, keep=True, length=length)
    on_first(save_prompt_format, plan.formats[-1], folder)
    return open_model(folder).load_members(plan.device)


def _save(
    plan: Plan, model: LanguageModel, files: RunFiles, asking: PromptFormat, folder: Path
) -> None:
    if model.sharded:  # The last checkpoint holds whole what the processes hold in parts.
        model = load_alone(plan, torch.device("cpu"))
        if checkpoint := latest_checkpoint(files.checkpoints):
            checkpoint.restore_weights(model)
    save_model(model, asking, folder)


def _close(files: RunFiles) -> None:
    write_run_report(files.path)
    for leftover in files.checkpoints.glob("*"):
        atomic.remove(leftover)


def _announce(plan: Plan, files: RunFiles, progress: Progress) -> None:
    for number, curriculum in enumerate(plan.curricula):
        progress.say(f"Stage {number}: {curriculum.describe()}.")
    if checkpoint := latest_checkpoint(files.checkpoints):
        progress.say(f"Resuming after step {checkpoint.step:,} of {plan.steps:,}.")
