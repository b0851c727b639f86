"""Go on from a run: decide what is taught anew, and carry over the material that still holds."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from factloom.console import counted
from factloom.errors import UserError
from factloom.material.checks import fits, read_checked
from factloom.material.files import read_stored
from factloom.material.items import USER, DocumentItems, Item, by_document
from factloom.material.preparing import example_item, passages_of
from factloom.material.updating.difference import Difference
from factloom.material.writer import Writer
from factloom.read.corpus import Corpus, Document, Question
from factloom.read.files import PathLike
from factloom.read.matching import key_of
from factloom.run.folder import RunFiles
from factloom.run.lineage import base_of, run_of
from factloom.run.recipes import load_recipe

_Key = tuple[str | None, int]
"""A document's id, and which of its paraphrases."""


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

    @property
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

        examples, asked = self._new_examples, difference.pairs(given.questions)
        tests = _unless_asked(difference.still_true(difference.taught.questions), asked)
        trained = {key_of(each.question) for each in examples}
        tests = [each for each in tests if key_of(each.question) not in trained]
        corpus = replace(given, origins=difference.origins)
        known = _unless_asked(difference.still_true(difference.taught.examples), examples)
        if self.from_base:
            own, examples, kept, known = [*kept, *own], [*known, *examples], [], []
        if self.from_base or self.whole:
            asked, tests = [*tests, *asked], []
        earlier = Corpus(kept, known, tests) if kept or known or tests else None
        return replace(corpus, documents=own, examples=examples, questions=asked, earlier=earlier)

    def items(self, writer: Writer | None, remarks: list[str]) -> Iterator[Item]:
        """Its material that still holds, edits included, and what `writer` adds to that.

        With `anew`, the given documents and examples are left to the caller.
        """
        stored, pairs = self._stored()
        documents = [
            (paraphrase, *self._carry(stored.get((old, paraphrase), []), old, paraphrase, each))
            for old, paraphrase, each in self._documents()
        ]
        wanted = [each for *_, each in documents if each]
        written = writer.write(wanted, remarks) if writer and wanted else iter(())
        rehearsed = {each.id for each in (self.corpus.earlier or Corpus(())).documents}
        for paraphrase, kept, unwritten in documents:
            for each in kept:
                is_read_again = each.kind == "passage" and each.doc_id not in rehearsed
                yield replace(each, earlier=False) if is_read_again else each
            for each in next(written, ()) if unwritten else ():
                yield replace(each, paraphrase=paraphrase, earlier=each.doc_id in rehearsed)
        yield from pairs
        yield from () if self.anew else map(example_item, self._new_examples)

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
        if outdated := sum(map(difference.outdates, [*taught.questions, *taught.examples])):
            yield (
                f"Test questions and examples that rested on text which is gone: {outdated:,}. "
                "They are left out. Take them out of your own files too."
            )
        trained = {key_of(each.question) for each in difference.given.examples}
        if leaked := sum(key_of(each.question) in trained for each in taught.questions):
            yield (
                f"The examples hold {counted(leaked, 'test question')} of {self.files.path}. "
                "They are trained on, so they are no longer asked as a test."
            )
        roots = {each.origin.root for each in difference.matching.untouched if each.origin}
        if lost := sorted(each for each in roots if not Path(each).exists()):
            yield f"{lost[0]} is gone, and its documents are kept. `factloom update` drops them."
        if difference.matching.untouched and self.files.read_manifest().format_version < 5:
            yield (
                "That run does not say where its files are, so any that were deleted are kept. "
                "`factloom update`, with all the documents named, drops them."
            )
        if self.files.read_manifest().material and not self.files.material.exists():
            yield f"{self.files.material} is missing, so those documents are prepared again."

    @cached_property
    def _new_examples(self) -> list[Question]:
        difference = self.difference
        known = () if self.anew else set(difference.still_true(difference.taught.examples))
        return [each for each in difference.pairs(difference.given.examples) if each not in known]

    def _documents(self) -> Iterator[tuple[str | None, int, Document]]:
        """Each with the id that it had, and its place among its paraphrases."""
        difference, found = self.difference, self.difference.matching
        for each in found.untouched:
            for paraphrase, document in enumerate(each.documents):
                yield each.id, paraphrase, replace(document, id=difference.new_ids[each.id])
        again = [(old.id, new) for old, new in found.successors.items()]
        for old, new in () if self.anew else (*again, *((None, each) for each in found.added)):
            for paraphrase, document in enumerate(new.documents):
                yield old, paraphrase, document

    def _carry(
        self, stored: list[Item], old: str | None, paraphrase: int, document: Document
    ) -> tuple[list[Item], Document | None]:
        """Return a document's items that stay, and as much of it as has still to be written on."""
        edit = self.difference.edits.get((str(old), paraphrase))
        is_unwritten = not (self.has_questions or any(each.question for each in stored))
        if old is None or not self.files.material.exists() or (edit and not edit.old.text):
            kept = [replace(each, earlier=True) for each in passages_of(document)]
            is_unwritten = True
        elif edit:
            (own, *_), *_ = by_document(stored) or [[DocumentItems(old)]]
            kept = edit.carry(own, (each for each in stored if each.held_back))
        else:
            kept = [replace(each, doc_id=document.id) for each in stored]
        kept = [replace(each, paraphrase=paraphrase) for each in kept]
        taught = DocumentItems(document.id, [each for each in kept if each.kind == "passage"])
        if is_unwritten:
            return kept, taught.document if taught.passages else None
        revision = edit and edit.revision(stored, kept)
        return kept, revision if revision and revision.starts else None

    def _stored(self) -> tuple[dict[_Key, list[Item]], list[Item]]:
        """The items of each document, and those pairs of no document that still hold."""
        difference, items = self.difference, read_stored(self.files)
        if items is None:
            items = list(map(example_item, difference.taught.examples))
        items = [replace(each, earlier=True) for each in items]
        if self.edited:
            known = set(items)
            own = [replace(e, earlier=True) for e in read_checked(self.edited, difference.taught)]
            own = [replace(each, earlier=each in known) for each in own]
            covered = {(each.kind == "example", each.doc_id) for each in own} | {(False, None)}
            items = own + [e for e in items if (e.kind == "example", e.doc_id) not in covered]
        if self.from_base:  # The new run chooses its own test.
            items = [replace(each, held_back=each.held_back and each.by == USER) for each in items]
        documents: dict[_Key, list[Item]] = defaultdict(list)
        pairs = []
        given = {each.question for each in self._new_examples}
        for each in items:
            if each.kind != "example" and each.doc_id is not None:
                documents[each.doc_id, each.paraphrase].append(each)
            elif not (
                each.question in given
                or difference.outdates(Question(each.question, each.answer, each.doc_id))
            ):
                pairs.append(replace(each, doc_id=difference.new_id(each.doc_id)))
        return documents, pairs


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
    difference = Difference(taught, corpus, whole=whole)
    if difference.matching.deleted and not difference.new_ids:
        raise UserError(
            f"None of the documents that {files.path} taught is left. Check the path. "
            "To begin again with these, use `factloom teach` with no earlier run."
        )
    file = None if material is None else Path(material)
    is_edited = file and (whole or (not fits(file, corpus) and fits(file, taught)))
    anew = not (whole or is_edited) and bool(file or not difference.changes.any)
    earlier = EarlierRun(files, difference, whole, file if is_edited else None, anew)
    return earlier, list(earlier.remarks())


def _unless_asked(pairs: Sequence[Question], others: Sequence[Question]) -> list[Question]:
    asked = {each.question for each in others}
    return [each for each in pairs if each.question not in asked]
