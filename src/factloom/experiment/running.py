"""Carry out a plan in a run folder: measure, train, measure again, and report."""

import time
from pathlib import Path

from factloom.console import Narrator, counted, duration
from factloom.data.corpus import Corpus
from factloom.errors import Interrupted, UserError
from factloom.evaluation.confidence import separation
from factloom.evaluation.summary import summarise, summarise_change
from factloom.experiment.costs import estimated_tokens, seconds_per_token
from factloom.experiment.identity import describe_run, require_same_run
from factloom.experiment.plan import Plan
from factloom.experiment.preparing import load_for_training
from factloom.experiment.recipe_files import to_toml
from factloom.experiment.stages import train_stages
from factloom.models.language_model import LanguageModel
from factloom.models.loading import save_model
from factloom.reports.run_page import write_run_report
from factloom.runs import atomic, claims
from factloom.runs.folder import Run, RunFiles, read_record, write_lines, write_record
from factloom.runs.records import Earlier, Reading, Results, Retention, Taught
from factloom.training.checkpoints import latest_checkpoint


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
    narrator: Narrator,
    *,
    resume: bool,
    as_arm: bool = False,
    keep_model: bool = True,
) -> Run:
    """Finish the run in `folder`, from wherever it stands.

    An arm of a comparison skips what the comparison does once for all: the estimate of its time,
    and the questions before training.
    """
    files = RunFiles(folder)
    if files.is_run():
        require_same_run(folder, plan)
    # Load first, so that a model which fails to load leaves no folder behind.
    model = None if files.results.exists() else load_for_training(plan)
    try:
        with claims.exclusive(folder):
            require_available(folder, resume=resume)
            if model and not files.results.exists():
                _open(plan, files)
                _train(plan, model, files, narrator, as_arm=as_arm)
                after = plan.exam.take(model, plan.formats[-1], narrator, "after training")
                if keep_model:
                    save_model(model, plan.formats[-1], Run(folder).model_path)
                _record_results(plan, files, after)
            write_run_report(folder)
            for leftover in files.checkpoints.glob("*"):
                atomic.remove(leftover)
    except KeyboardInterrupt:
        raise Interrupted(folder) from None
    return Run(folder)


def _open(plan: Plan, files: RunFiles) -> None:
    if not files.manifest.exists():
        write_record(files.manifest, describe_run(plan))
    atomic.write_text(files.recipe, to_toml(plan.recipe))
    write_record(files.taught, _all_taught(plan.corpus))
    files.checkpoints.mkdir(exist_ok=True)


def _all_taught(corpus: Corpus) -> Taught:
    earlier = corpus.earlier or Corpus(documents=())
    return Taught(
        documents=[*earlier.documents, *corpus.documents],
        examples=[*earlier.examples, *corpus.examples],
        questions=[*earlier.questions, *corpus.questions],
    )


def _train(
    plan: Plan, model: LanguageModel, files: RunFiles, narrator: Narrator, *, as_arm: bool
) -> None:
    checkpoint = latest_checkpoint(files.checkpoints)
    if not as_arm:
        _announce(plan, model, checkpoint.step if checkpoint else 0, narrator)
    if not files.first_reading.exists():
        exam = plan.exam.retention_only() if as_arm else plan.exam
        reading = exam.take(model, plan.formats[0], narrator, "before training")
        write_record(files.first_reading, reading)
    train_stages(plan, model, files, checkpoint, narrator)


def _announce(plan: Plan, model: LanguageModel, done: int, narrator: Narrator) -> None:
    for number, curriculum in enumerate(plan.curricula):
        narrator.say(f"Stage {number}: {curriculum.describe()}.")
    if done:
        narrator.say(f"Resuming after step {done:,} of {plan.steps:,}.")
    if done < plan.steps and not narrator.quiet:
        tokens = sum(map(estimated_tokens, plan.courses)) * (plan.steps - done) // plan.steps
        seconds = tokens * seconds_per_token(model, plan.courses[0])
        layout = "packed" if model.packs else "padded, since this model cannot be packed"
        narrator.say(
            f"Estimated training time: {duration(seconds)}, "
            f"for about {counted(tokens, 'token')} ({layout})."
        )


def _record_results(plan: Plan, files: RunFiles, after: Reading) -> None:
    before = read_record(files.first_reading, Reading)
    answers = plan.exam.answer_records(before, after)
    facts = plan.exam.fact_records(before, after)
    write_lines(files.answers, answers)
    if facts:
        write_lines(files.facts, facts)
    earlier = None
    if plan.corpus.earlier and (kept := plan.exam.earlier_records(before, after)):
        write_lines(files.earlier_answers, kept)
        earlier = Earlier(
            before=summarise(kept, "before"),
            after=summarise(kept, "after"),
            change=summarise_change(kept),
            proxy=not plan.corpus.earlier.questions,
        )
    steps = files.read_steps()
    results = Results(
        before=summarise(answers, "before"),
        after=summarise(answers, "after"),
        change=summarise_change(answers),
        proxy_before=summarise(facts, "before"),
        proxy_after=summarise(facts, "after"),
        proxy_change=summarise_change(facts),
        confidence=separation(answers),
        earlier=earlier,
        retention=Retention(
            loss_before=before.general_loss,
            loss_after=after.general_loss,
            tokens=after.general_tokens,
        ),
        train_steps=plan.steps,
        train_tokens=sum(step.tokens for step in steps),
        train_seconds=sum(step.seconds for step in steps),
    )
    write_record(files.results, results)
