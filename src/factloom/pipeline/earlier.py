"""Go on from a run: find what it taught, and what the new documents replace."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from factloom.console import counted
from factloom.data.corpus import Corpus, Document, Question
from factloom.data.files import PathLike
from factloom.runs.folder import Run, RunFiles

_POSITIONAL_ID = re.compile(r"document \d+|.*:\d+")


def with_earlier(corpus: Corpus, model: PathLike) -> tuple[Corpus, list[str]]:
    """If `model` is a run, or a run's model, add what it was taught. Also return remarks."""
    folder = Path(model)
    files = RunFiles(folder.parent if folder == Run(folder.parent).model_path else folder)
    if not files.is_run():
        return corpus, []
    files.require_finished()
    taught = files.read_taught()
    if taught is None:
        return corpus, [
            f"The run in {files.path} is too old to hold its documents, so they may be forgotten. "
            "To keep them, give them again beside the new ones."
        ]
    kept, replaced = _sort_out(taught.documents, corpus.documents)

    def still_true(pairs: Sequence[Question], again: Sequence[Question]) -> list[Question]:
        given = {each.question for each in again}
        fresh = (each for each in pairs if each.question not in given)
        return [each for each in fresh if not _is_outdated(each, replaced)]

    examples = still_true(taught.examples, corpus.examples)
    questions = still_true(taught.questions, corpus.questions)
    remarks = [f"Keeping {counted(len(kept), 'document')} that {files.path} taught."]
    if revised := [old.id for old, new in replaced if old.text != new.text]:
        remarks.append(
            f'Replaced by a new version: {len(revised):,}, the first "{revised[0]}". '
            "Earlier questions and examples whose answers it no longer holds are left out."
        )
    return replace(corpus, earlier=Corpus(kept, examples, questions)), remarks


def _sort_out(
    earlier: Sequence[Document], new: Sequence[Document]
) -> tuple[list[Document], list[tuple[Document, Document]]]:
    """Return the earlier documents that stay, and each of the others with its successor."""
    by_id = {document.id: document for document in new}
    taken = {document.id for document in (*earlier, *new)}
    kept, replaced = [], []
    for old in earlier:
        successor = by_id.get(old.id)
        if successor and _is_same_document(old, successor):
            replaced.append((old, successor))
            continue
        name = old.id
        while successor and name in taken:
            name = f"earlier {name}"
        kept.append(replace(old, id=name))
    return kept, replaced


def _is_same_document(old: Document, new: Document) -> bool:
    """An id that only gives a place, such as "rows.jsonl:3", does not show it."""
    same_title = old.title is not None and old.title == new.title
    return same_title or old.text == new.text or not _POSITIONAL_ID.fullmatch(str(old.id))


def _is_outdated(pair: Question, replaced: Sequence[tuple[Document, Document]]) -> bool:
    def holds(document: Document) -> bool:
        return any(answer.casefold() in document.text.casefold() for answer in pair.answers)

    return any(
        old.text != new.text
        and not holds(new)
        and (holds(old) if pair.doc_id is None else pair.doc_id == old.id)
        for old, new in replaced
    )
