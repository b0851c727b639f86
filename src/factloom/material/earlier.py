"""Go on from a run: find what it taught, and what the new documents replace."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from factloom.console import counted
from factloom.data.corpus import Corpus, Document, Question
from factloom.data.files import PathLike
from factloom.data.matching import key_of
from factloom.material.files import read_stored
from factloom.material.items import Item, by_document
from factloom.material.preparing import prepare_items
from factloom.material.writers import Writer
from factloom.run.folder import Run, RunFiles
from factloom.run.recipes import load_recipe

_POSITIONAL_ID = re.compile(r"document \d+|.*:\d+")


@dataclass(frozen=True)
class EarlierRun:
    """What a finished run taught, less what the new documents replace."""

    files: RunFiles
    kept: Corpus
    new_ids: dict[str | None, str | None]
    """For each document that stays. One whose id is now taken gets another."""
    replaced: Sequence[tuple[Document, Document]]

    @property
    def has_questions(self) -> bool:
        return self.files.material.exists() and load_recipe(self.files.recipe).reads_questions

    def items(self, writer: Writer | None, remarks: list[str]) -> Iterator[Item]:
        """Its stored material, edits included. `writer` makes only what it lacks."""
        stored = read_stored(self.files)
        if stored is None:
            items = list(prepare_items(self.kept.documents, self.kept.examples, writer, remarks))
        else:
            items = list(self._still_true(stored))
            if not self.has_questions:
                bare = (group for group in by_document(items) if not group[0].questions)
                documents = [each.document for group in bare for each in group]
                written = prepare_items(documents, (), writer, remarks)
                items += [each for each in written if each.kind != "passage"]
        return (replace(each, earlier=True) for each in items)

    def _still_true(self, items: Sequence[Item]) -> Iterator[Item]:
        for item in items:
            if item.kind == "example" or item.doc_id is None:
                pair = Question(item.question, item.answer, item.doc_id)
                if not _is_outdated(pair, self.replaced):
                    yield item
            elif item.doc_id in self.new_ids:
                yield replace(item, doc_id=self.new_ids[item.doc_id])


def find_earlier(corpus: Corpus, model: PathLike) -> tuple[EarlierRun | None, list[str]]:
    """If `model` is a run, or a run's model, find what it was taught. Also return remarks."""
    folder = Path(model)
    files = RunFiles(folder.parent if folder == Run(folder.parent).model_path else folder)
    if not files.is_run():
        return None, []
    files.require_finished()
    taught = files.read_taught()
    if taught is None:
        return None, [
            f"The run in {files.path} is too old to hold its documents, so they may be forgotten. "
            "To keep them, give them again beside the new ones."
        ]
    kept, replaced = _sort_out(taught.documents, corpus.documents)

    def still_true(pairs: Sequence[Question], again: Sequence[Question]) -> list[Question]:
        given = {each.question for each in again}
        fresh = (each for each in pairs if each.question not in given)
        return [each for each in fresh if not _is_outdated(each, replaced)]

    tests = still_true(taught.questions, corpus.questions)
    trained = {key_of(each.question) for each in corpus.examples}
    earlier = Corpus(
        documents=[new for _, new in kept],
        examples=still_true(taught.examples, corpus.examples),
        questions=[each for each in tests if key_of(each.question) not in trained],
    )
    remarks = [f"Keeping {counted(len(kept), 'document')} that {files.path} taught."]
    if revised := [old.id for old, new in replaced if old.text != new.text]:
        remarks.append(
            f'Replaced by a new version: {len(revised):,}, the first "{revised[0]}". '
            "Earlier questions and examples whose answers it no longer holds are left out."
        )
    if leaked := len(tests) - len(earlier.questions):
        remarks.append(
            f"The examples hold {counted(leaked, 'test question')} of {files.path}. "
            "They are trained on, so they are no longer asked as a test."
        )
    if files.read_manifest().material and not files.material.exists():
        remarks.append(f"{files.material} is missing, so those documents are prepared again.")
    return EarlierRun(files, earlier, {old.id: new.id for old, new in kept}, replaced), remarks


def _sort_out(
    earlier: Sequence[Document], new: Sequence[Document]
) -> tuple[list[tuple[Document, Document]], list[tuple[Document, Document]]]:
    """Pair each earlier document with itself under a free id, or else with its successor."""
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
        kept.append((old, replace(old, id=name)))
    return kept, replaced


def _is_same_document(old: Document, new: Document) -> bool:
    """An id that only gives a place, such as "rows.jsonl:3", does not show it."""
    same_title = old.title is not None and old.title == new.title
    return same_title or old.text == new.text or not _POSITIONAL_ID.fullmatch(str(old.id))


def _is_outdated(pair: Question, replaced: Sequence[tuple[Document, Document]]) -> bool:
    def holds(document: Document) -> bool:
        return any(answer.casefold() in document.text.casefold() for answer in pair.answers)

    return pair.answerable and any(
        old.text != new.text
        and not holds(new)
        and (holds(old) if pair.doc_id is None else pair.doc_id == old.id)
        for old, new in replaced
    )
