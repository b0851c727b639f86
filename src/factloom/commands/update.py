"""Keep a run in step with its documents. No torch, until there is something to train."""

from ast import literal_eval
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from factloom.console import Progress
from factloom.errors import UserError
from factloom.material.updating.difference import Difference
from factloom.read.corpus import Corpus, Document
from factloom.read.files import PathLike
from factloom.read.reader import Reader
from factloom.read.sources import DocumentSource, QuestionSource, gather_corpus
from factloom.run.folder import Run, RunFiles
from factloom.run.migrations import is_removed
from factloom.run.records import Taught


def update(
    run: PathLike,
    documents: DocumentSource | None = None,
    *,
    questions: QuestionSource | None = None,
    examples: QuestionSource | None = None,
    writer: str = "auto",
    material: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    minutes: float | None = None,
    device: str = "auto",
    out: PathLike | None = None,
    resume: bool = False,
    quiet: bool = False,
) -> Run:
    """Teach what was added or changed, drop what was deleted, and return the new run.

    If nothing has changed, it makes no run and returns the old one. That is never written to.
    The recipe, its settings, the seed and the way of reading files are the old run's.

    Args:
        documents: All that the model should now know. By default, what the run read, read again.
        questions: Test questions to add to the run's own.
        examples: Question-answer pairs to add to the run's own.
        material: Your edited copy of the run's material.jsonl.
        settings: Changes on top of the run's own.

    The other arguments, and the errors, are those of `teach`.
    """
    files = RunFiles(Path(run).resolve())  # A link to it may be moved before this run ends.
    files.require_finished()
    if out is not None and Path(out).resolve().is_relative_to(files.path):
        raise UserError(f"An update leaves {run} as it is. Choose an --out outside it.")
    if (taught := files.read_taught()) is None:
        raise UserError(f"The run in {run} is too old to hold its documents. Teach them anew.")
    manifest = files.read_manifest()
    reading = manifest.reading
    documents = _own_documents(taught, run) if documents is None else documents
    # Each is read twice, which would use up an iterator.
    documents, questions, examples = map(_repeatable, (documents, questions, examples))
    given = gather_corpus(documents, questions, examples, Reader(reading.encoding, reading.columns))
    difference = Difference(Corpus(**dict(taught)), given, whole=True, last=manifest.update)
    if not (material or difference.changes.any):
        Progress(quiet).say(f"Nothing has changed, so {run} is up to date. No new run was made.")
        return Run(files.path)

    from factloom.commands.teach import teach

    own = {
        key: literal_eval(value) for key, value in manifest.settings.items() if not is_removed(key)
    }
    return teach(
        documents,
        questions=questions,
        examples=examples,
        writer=writer,
        material=material,
        encoding=reading.encoding,
        columns=reading.columns,
        model=files.path,
        recipe=manifest.recipe_name or reading.recipe_file or "default",
        settings={**own, **(settings or {})},
        minutes=minutes,
        device=device,
        seed=manifest.seed,
        out=out,
        resume=resume,
        whole=True,
        quiet=quiet,
    )


def _own_documents(taught: Taught, run: PathLike) -> list[Path | Document]:
    """Those that came from no file stay as they are."""
    if not taught.origins:
        raise UserError(f"{run} does not say where its documents are. Name them after the run.")
    here, read = Path.cwd(), {name for each in taught.origins for name in each.ids}
    roots = map(Path, dict.fromkeys(each.root for each in taught.origins))
    return [
        *(each.relative_to(here) if each.is_relative_to(here) else each for each in roots),
        *(each for each in taught.documents if each.id not in read),
    ]


def _repeatable(source: Any) -> Any:
    return list(source) if hasattr(source, "__next__") else source
