"""How the documents that are given now differ from those that a run taught."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import zip_longest
from pathlib import Path

from factloom.material.updating.edits import Edit, statements_of
from factloom.material.updating.subjects import Subjects
from factloom.material.updating.versions import Version, match_documents
from factloom.read.corpus import Corpus, Document, Origin, Question
from factloom.read.excerpts import joined
from factloom.run.records import Changes

_MOST_NAMED = 20


class Difference:
    def __init__(self, taught: Corpus, given: Corpus, *, whole: bool) -> None:
        self.taught, self.given = taught, given
        self.matching = found = match_documents(taught, given, whole=whole)
        self.new_ids = {old.id: new.id for old, new in found.successors.items()}
        """For each document that stays. One whose id is now taken gets another."""
        ids = {each.id for each in given.documents}
        taken = ids | {each.id for each in found.untouched}
        for each in found.untouched:
            self.new_ids[each.id] = _free_id(each, taken) if each.id in ids else each.id
            taken.add(self.new_ids[each.id])
        self.edits = {
            (old.id, paraphrase): Edit(one or Document(""), other or Document(""))
            for old, new in found.successors.items()
            if not old.reads_as(new)
            for paraphrase, (one, other) in enumerate(zip_longest(old.documents, new.documents))
        }
        self._deleted = {each.id for each in found.deleted}

    @cached_property
    def changes(self) -> Changes:
        found = self.matching
        arrived = [
            *(each for edit in self.edits.values() for each in edit.fresh),
            *(s for each in found.added if self.edits for s in statements_of(each.documents[0])),
        ]
        elsewhere = {joined(each.lines) for each in arrived}
        removed = (text for each in self.edits.values() for text in each.removed())
        known = set(self.still_true(self.taught.examples))
        return Changes(
            added=[each.id for each in found.added],
            changed=[each.id for each in found.changed],
            moved=[each.id for each in found.moved.values()],
            deleted=len(found.deleted),
            removed_statements=sum(text not in elsewhere for text in removed),
            examples=sum(each not in known for each in self.pairs(self.given.examples)),
        )

    @property
    def untouched(self) -> list[Document]:
        versions = self.matching.untouched
        return [replace(d, id=self.new_ids[each.id]) for each in versions for d in each.documents]

    @property
    def origins(self) -> list[Origin]:
        """Those of all the documents that there now are."""
        kept = {each.id for each in self.matching.untouched}
        earlier = (
            replace(each, ids=tuple(self.new_ids[name] for name in each.ids if name in kept))
            for each in self.taught.origins
        )
        return [*(each for each in earlier if each.ids), *self.given.origins]

    def named(self) -> Iterator[str]:
        """For the terminal alone, since a deleted file's name is to be stored nowhere."""
        found = self.matching
        for label, names in (
            ("Added", self.changes.added),
            ("Changed", self.changes.changed),
            ("Moved", [f"{old.id} to {new.id}" for old, new in found.moved.items()]),
            ("Deleted", [each.id for each in found.deleted]),
        ):
            more = f", and {len(names) - _MOST_NAMED:,} more" if names[_MOST_NAMED:] else ""
            if names:
                yield f"{label}: {', '.join(names[:_MOST_NAMED])}{more}."

    def texts(self) -> tuple[list[str], list[str]]:
        """The lines of the documents that were deleted or edited, before and now."""
        gone = [document for each in self.matching.deleted for document in each.documents]
        edits = self.edits.values()
        return _lines([*gone, *(e.old for e in edits)]), _lines([each.new for each in edits])

    def still_true(self, earlier: Sequence[Question]) -> list[Question]:
        """The run's own pairs, under their documents' new ids."""
        kept = (each for each in earlier if not self.outdates(each))
        return [replace(each, doc_id=self.new_id(each.doc_id)) for each in kept]

    def pairs(self, given: Sequence[Question]) -> list[Question]:
        """Of those given now, all but the stale ones that a user's file may still hold."""
        known, ids = {*self.taught.examples, *self.taught.questions}, set(self.new_ids.values())
        ids |= {each.id for each in self.matching.added}

        def is_stale(pair: Question) -> bool:
            if pair in known:
                return self.outdates(pair)
            return pair.doc_id not in ids and self._subject(pair) in self._deleted

        moved = {old.id: new.id for old, new in self.matching.moved.items() if old.id not in ids}
        fresh = (each for each in given if not is_stale(each))
        return [replace(each, doc_id=moved.get(str(each.doc_id), each.doc_id)) for each in fresh]

    def new_id(self, doc_id: str | None) -> str | None:
        return self.new_ids.get(str(doc_id), doc_id)

    def outdates(self, pair: Question) -> bool:
        subject = self._subject(pair)
        edit = self.edits.get((str(subject), 0))
        return edit.outdates(pair) if edit else subject in self._deleted

    def _subject(self, pair: Question) -> str | None:
        if pair.doc_id in self.new_ids or pair.doc_id in self._deleted:
            return pair.doc_id
        found = self._subjects.of(pair) if self.edits or self._deleted else None
        return found.id if found else None

    @cached_property
    def _subjects(self) -> Subjects:
        """A pair that suits an intact document as well as any other is left alone."""
        added = (replace(d, id=None) for each in self.matching.added for d in each.documents)
        edited = {name for name, _ in self.edits}
        return Subjects(
            sorted(
                [*self.taught.documents, *added],
                key=lambda each: (each.id in self._deleted, each.id in edited),
            )
        )


def _free_id(version: Version, taken: set[str | None]) -> str:
    folder = version.origin and version.is_named_by_file and Path(version.origin.file).parent.name
    name = f"{folder}/{Path(version.id).name}" if folder else version.id
    while name in taken:
        name = f"earlier {name}"
    return name


def _lines(documents: Sequence[Document]) -> list[str]:
    statements = (each for document in documents for each in statements_of(document))
    lines = (line for each in statements for line in (*each.headings, joined(each.lines)))
    return [*(each.title or "" for each in documents), *lines]
