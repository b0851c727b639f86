"""Go on from a run: decide what is taught anew, and carry over the material that still holds."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from factloom.console import counted
from factloom.errors import UserError
from factloom.material.checks import first_misfit, read_checked
from factloom.material.files import read_numbered, read_stored
from factloom.material.items import USER, DocumentItems, Item, Key, example_item
from factloom.material.updating.difference import Difference
from factloom.read.corpus import Corpus, Document, Question
from factloom.read.files import PathLike
from factloom.read.matching import key_of
from factloom.run.folder import RunFiles
from factloom.run.lineage import base_of, run_of
from factloom.run.recipes import load_recipe


@dataclass(frozen=True)
class EarlierRun:
    files: RunFiles
    difference: Difference
    whole: bool
    """Whether the given documents are all that the model should know."""
    edited: Path | None
    """A user's copy of this run's material, which stands in for what it stored."""
    anew: bool
    """Whether the given documents are taught as if they were new, with none of their material."""

    @property
    def from_base(self) -> bool:
        """No training takes a text out of weights that have learned it."""
        return self.difference.changes.removes_text

    @property
    def model(self) -> str:
        return base_of(self.files).model if self.from_base else str(self.files.path)

    @cached_property
    def has_questions(self) -> bool:
        return self.files.material.exists() and load_recipe(self.files.recipe).reads_questions

    @cached_property
    def corpus(self) -> Corpus:
        """What the new run teaches, with what it only rehearses as `earlier`."""
        difference, given = self.difference, self.difference.given
        changes = difference.changes
        ids = {*changes.added, *changes.changed} or set(changes.moved)
        is_all = self.anew or self.from_base or not ids
        own = [each for each in given.documents if is_all or each.id in ids]
        kept = [*difference.untouched, *(d for d in given.documents if not (is_all or d.id in ids))]

        examples, asked = self._new_examples, difference.without_stale(given.questions)
        tests = _unless_asked(difference.still_true(difference.taught.questions), asked)
        trained = {key_of(each.question) for each in examples}
        tests = [each for each in tests if key_of(each.question) not in trained]
        known = _unless_asked(difference.still_true(difference.taught.examples), examples)
        if self.from_base:
            own, examples, kept, known = [*kept, *own], [*known, *examples], [], []
        if self.from_base or self.whole:
            asked, tests = [*tests, *asked], []
        earlier = Corpus(kept, known, tests) if kept or known or tests else None
        corpus = replace(given, origins=difference.origins, earlier=earlier)
        return replace(corpus, documents=own, examples=examples, questions=asked)

    def carry_over(
        self, documents: Mapping[Key, Document]
    ) -> tuple[dict[Key, list[Item]], dict[Key, Document]]:
        """Return the items that still hold, edits included, and the text to be written on."""
        difference, stored = self.difference, defaultdict(list)
        for each in self._stored:
            if each.key and each.doc_id in difference.new_ids:
                renamed = replace(each, doc_id=difference.new_id(each.doc_id))
                stored[renamed.key].append(renamed)
        staying = (
            {d.id for d in difference.untouched} if self.anew else {*difference.new_ids.values()}
        )
        rehearsed = {each.id for each in (self.corpus.earlier or Corpus(())).documents}
        has_stored = self.files.material.exists()
        kept, unwritten = {}, dict(documents)
        for key, document in documents.items():
            if document.id not in staying or not (has_stored or key in stored):
                continue
            items, revision = stored[key], None
            is_written = self.has_questions or any(each.question for each in items)
            if edit := difference.edits.get(key):
                items, revision = edit.carry_over(items)
            if document.id not in rehearsed:  # It is read again in full.
                items = [replace(e, earlier=False) if e.kind == "passage" else e for e in items]
            kept[key] = [replace(each, paraphrase=key[1]) for each in items]
            wanted = revision if is_written else DocumentItems.of(document.id, items).document
            if wanted and wanted.text:
                unwritten[key] = wanted
            else:
                del unwritten[key]
        return kept, unwritten

    def pairs(self) -> Iterator[Item]:
        """The items of no document: those that still hold, and the new examples."""
        difference, given = self.difference, {each.question for each in self._new_examples}
        for each in (each for each in self._stored if not (each.key or each.question in given)):
            if not difference.outdates(Question(each.question, each.answer, each.doc_id)):
                yield replace(each, doc_id=difference.new_id(each.doc_id))
        yield from map(example_item, self._new_examples)

    def account(self) -> Iterator[str]:
        """What differs, and what follows from it."""
        yield from self.difference.named()
        if self.from_base:
            yield (
                "Text was deleted, and weights cannot unlearn it. So training starts again from "
                f"{self.model}, on the material that is kept. {self.files.path}, its exports and "
                "the runs before it still hold that text: delete them once this run has ended."
            )

    def remarks(self) -> Iterator[str]:
        difference, taught = self.difference, self.difference.taught
        if kept := len(difference.new_ids):
            yield f"Keeping {counted(kept, 'document')} that {self.files.path} taught."
        given = difference.given
        pairs = {*taught.questions, *taught.examples, *given.questions, *given.examples}
        if stale := sum(map(difference.is_stale, pairs)):
            yield (
                f"Test questions and examples that rested on text which is gone: {stale:,}. "
                "They are left out. If one still holds, reword it."
            )
        trained = {key_of(each.question) for each in difference.given.examples}
        if leaked := sum(key_of(each.question) in trained for each in taught.questions):
            yield (
                f"The examples hold {counted(leaked, 'test question')} of {self.files.path}. "
                "They are trained on, so they are no longer asked as a test."
            )
        roots = {each.origin.root for each in difference.unread if each.origin}
        if lost := sorted(each for each in roots if not Path(each).exists()):
            yield f"{lost[0]} is gone, and its documents are kept. `factloom update` drops them."
        if difference.unread and self.files.read_manifest().format_version < 5:
            yield (
                "That run does not say where its files are, so any that were deleted are kept. "
                "`factloom update`, with all the documents named, drops them."
            )
        if self.files.read_manifest().material and not self.files.material.exists():
            yield f"{self.files.material} is missing, so those documents are prepared again."

    @cached_property
    def _new_examples(self) -> list[Question]:
        found = self.difference
        return found.without_stale(found.given.examples) if self.anew else found.new_examples

    @cached_property
    def _stored(self) -> list[Item]:
        """Its material. An edited copy stands in for the documents that it has rows for."""
        items = read_stored(self.files)
        if items is None:
            items = list(map(example_item, self.difference.taught.examples))
        items = [replace(each, earlier=True) for each in items]
        if self.edited:
            known, rows = set(items), read_checked(self.edited, self.difference.taught)
            own = [replace(e, earlier=replace(e, earlier=True) in known) for e in rows]
            covered = {(each.kind == "example", each.doc_id) for each in own} | {(False, None)}
            items = own + [e for e in items if (e.kind == "example", e.doc_id) not in covered]
        if self.from_base:  # The new run chooses its own test.
            items = [replace(each, held_back=each.held_back and each.by == USER) for each in items]
        return items


def find_earlier(
    corpus: Corpus, model: PathLike, material: PathLike | None = None, *, whole: bool = False
) -> tuple[EarlierRun | None, list[str]]:
    """If `model` is a run, or a run's model, find what it was taught. Also return remarks."""
    if not (files := run_of(model)):
        return None, []
    files.require_finished()
    if (stored := files.read_taught()) is None:
        return None, [
            f"The run in {files.path} is too old to hold its documents, so they may be forgotten. "
            "To keep them, give them again beside the new ones."
        ]
    taught = Corpus(**dict(stored))
    difference = Difference(taught, corpus, whole=whole, last=files.read_manifest().update)
    if difference.deleted and not difference.new_ids:
        raise UserError(
            f"None of the documents that {files.path} taught is left. Check the path. "
            "To begin again with these, use `factloom teach` with no earlier run."
        )
    file = None if material is None else Path(material)
    rows = list(read_numbered(file)) if file and not whole else []
    is_edited = whole or (first_misfit(rows, corpus) and not first_misfit(rows, taught))
    anew = not is_edited and bool(file or not difference.changes.any)
    earlier = EarlierRun(files, difference, whole, file if is_edited else None, anew)
    return earlier, list(earlier.remarks())


def _unless_asked(pairs: Sequence[Question], others: Sequence[Question]) -> list[Question]:
    asked = {each.question for each in others}
    return [each for each in pairs if each.question not in asked]
