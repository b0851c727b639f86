"""A run's folder from start to end: choose it, store the input, hold it, and write the report."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from factloom.console import Progress
from factloom.errors import Interrupted, UserError
from factloom.material.files import fingerprint_of, write_material
from factloom.model.processes import on_first
from factloom.pipeline.plan import Plan
from factloom.read.corpus import Corpus
from factloom.read.files import PathLike
from factloom.reports.run_page import write_run_report
from factloom.run import atomic, claims
from factloom.run.folder import Run, RunFiles, write_record
from factloom.run.migrations import remove_old_leftovers
from factloom.run.recipes import to_toml
from factloom.run.records import Manifest, Taught
from factloom.train.checkpoints import latest_checkpoint


def new_folder(kind: str) -> Path:
    """Where output goes when no folder is named."""
    return Path("runs") / f"{kind}-{time.strftime('%Y%m%d-%H%M%S')}"


def folder_for(out: PathLike | None, *, resume: bool) -> Path:
    if resume and out is None:
        raise UserError("--resume needs the run's folder. Name it with --out.")
    folder = new_folder("teach") if out is None else Path(out)
    require_available(folder, resume=resume)
    return folder


def require_available(folder: Path, *, resume: bool) -> None:
    """Refuse a folder that holds anything but a run which is to be resumed."""
    files = RunFiles(folder)
    if not files.is_run():
        claims.require_unused(folder)
    elif not resume:
        raise UserError(
            f"{folder} holds a run. Add --resume to go on with it, or choose a new --out."
        )


@contextmanager
def running(
    plan: Plan, files: RunFiles, manifest: Manifest, progress: Progress, *, resume: bool
) -> Iterator[None]:
    """Hold the folder of an unfinished run, as it starts or as its last checkpoint left it."""
    try:
        with ExitStack() as claim:
            on_first(lambda: claim.enter_context(claims.exclusive(files.path)))
            # Another process may have begun or finished it while the model was loading.
            on_first(require_available, files.path, resume=resume and not files.results.exists())
            on_first(_store_input, plan, files, manifest)
            on_first(_return_to_checkpoint, plan, files, progress)
            yield
    except KeyboardInterrupt:
        raise Interrupted(files.path) from None


def finish(files: RunFiles) -> Run:
    """Write the report of a run that has its results, and drop its checkpoints."""
    write_run_report(files.path)
    for leftover in files.checkpoints.glob("*"):
        atomic.remove(leftover)
    return Run(files.path)


def _store_input(plan: Plan, files: RunFiles, manifest: Manifest) -> None:
    """A start that was killed before the recipe was written is simply made again."""
    if not files.has_begun():
        write_record(files.manifest, manifest)
        stored = write_material(files.material, plan.material)
        write_record(files.manifest, manifest.model_copy(update={"material": stored}))
    elif not files.material.exists():
        if files.read_manifest().material not in (None, fingerprint_of(plan.material)):
            raise UserError(
                f"{files.material} is missing, and preparing the documents again gives other "
                "material. Put the file back, or choose a new --out."
            )
        write_material(files.material, plan.material)
    write_record(files.taught, _all_taught(plan.corpus))
    atomic.write_text(files.recipe, to_toml(plan.recipe))
    files.checkpoints.mkdir(exist_ok=True)


def _all_taught(corpus: Corpus) -> Taught:
    earlier = corpus.earlier or Corpus(documents=())
    return Taught(
        documents=[*earlier.documents, *corpus.documents],
        examples=[*earlier.examples, *corpus.examples],
        questions=[*earlier.questions, *corpus.questions],
        origins=list(corpus.origins),
    )


def _return_to_checkpoint(plan: Plan, files: RunFiles, progress: Progress) -> None:
    """Name any damage before training, and drop what was written after the last checkpoint."""
    if files.baseline.exists():
        files.read_baseline()
    if checkpoint := latest_checkpoint(files.checkpoints):
        checkpoint.require_intact()
        progress.say(f"Resuming after step {checkpoint.step:,} of {plan.steps:,}.")
        files.restore_log(checkpoint.log() or files.read_log(), checkpoint.step)
    else:
        files.restore_log(b"", 0)
    if checkpoint and (lost := checkpoint.step - sum(row.step > 0 for row in files.read_steps())):
        progress.say(
            f"Steps that are lost from {files.metrics}: {lost:,}. The model is not affected, but "
            "the run's count of tokens and seconds will leave them out."
        )
    remove_old_leftovers(files)
