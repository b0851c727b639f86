"""How the documents that are given now differ from those that a run taught."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import zip_longest
from pathlib import Path

from factloom.material.items import Key
from factloom.material.updating import versions
from factloom.material.updating.edits import Edit, answers, statements_of, topic_of
from factloom.read.corpus import Corpus, Document, Origin, Question
from factloom.read.words import words
from factloom.run.records import Changes, Update

_MOST_NAMED = 20


class Difference:
    def __init__(
        self, taught: Corpus, given: Corpus, *, whole: bool, last: Update | None = None
    ) -> None:
        """With `whole`, whatever was taught and is not given has been deleted.

        `last` is the update that made the run, if one did.
        """
        self.taught, self.given, self._last = taught, given, last
        before, now = versions.versions_of(taught), versions.versions_of(given)
        due = set(before) if whole else versions.find_due(before, now)
        successors = versions.find_successors(before, now, due)
        left, paired = [e for e in before if e not in successors], set(successors.values())
        self._added = [each for each in now if each not in paired]
        self.deleted = {each.id: each for each in left if each in due}
        versions.require_deleted([*self.deleted.values()], given)
        self.unread = [each for each in left if each not in due]
        """They come from somewhere that was not read again, and stay as they were taught."""

        self.new_ids = {old.id: new.id for old, new in successors.items()}
        """For each document that stays. One whose id is now taken gets another."""
        self.new_ids |= _free_ids(self.unread, {each.id for each in now})
        self._moved: dict[str, str] = {}
        self._changed: list[str] = []
        self.edits: dict[Key, Edit] = {}
        for old, new in successors.items():
            if old.id != new.id and (old.file != new.file or not old.is_named_by_file):
                self._moved[old.id] = new.id
            if (old.title, old.texts) != (new.title, new.texts):
                pairs = zip_longest(old.documents, new.documents, fillvalue=Document(""))
                self.edits |= {(new.id, n): Edit(*each) for n, each in enumerate(pairs)}
                if (
                    old.texts != new.texts or old.id not in self._moved
                ):  # Its name may be its title.
                    self._changed.append(new.id)

    @cached_property
    def changes(self) -> Changes:
        edits = self.edits.values()
        arrived = {each.text for edit in edits for each in edit.fresh}
        for version in self._added if edits else ():
            arrived |= {each.text for each in statements_of(version.documents[0])}
        return Changes(
            added=[each.id for each in self._added],
            changed=self._changed,
            moved=list(self._moved.values()),
            deleted=len(self.deleted),
            removed_statements=sum(text not in arrived for e in edits for text in e.removed()),
            examples=len(self.new_examples),
        )

    @cached_property
    def new_examples(self) -> list[Question]:
        known = set(self.still_true(self.taught.examples))
        return [each for each in self.without_stale(self.given.examples) if each not in known]

    @property
    def untouched(self) -> list[Document]:
        """The unread documents, under their new ids."""
        return [
            replace(d, id=self.new_ids[each.id]) for each in self.unread for d in each.documents
        ]

    @property
    def origins(self) -> list[Origin]:
        """Those of all the documents that there now are."""
        kept = {each.id for each in self.unread}
        earlier = (
            replace(each, ids=tuple(self.new_ids[name] for name in each.ids if name in kept))
            for each in self.taught.origins
        )
        return [*(each for each in earlier if each.ids), *self.given.origins]

    def named(self) -> Iterator[str]:
        """For the terminal alone, since a deleted file's name is to be stored nowhere."""
        for label, names in (
            ("Added", self.changes.added),
            ("Changed", self.changes.changed),
            ("Moved", [f"{old} to {new}" for old, new in self._moved.items()]),
            ("Deleted", list(self.deleted)),
        ):
            more = f", and {len(names) - _MOST_NAMED:,} more" if names[_MOST_NAMED:] else ""
            if names:
                yield f"{label}: {', '.join(names[:_MOST_NAMED])}{more}."

    def texts(self) -> tuple[list[str], list[str]]:
        """The lines of the documents that were deleted or edited, before and now."""
        gone = [document for each in self.deleted.values() for document in each.documents]
        edits = self.edits.values()
        return _lines([*gone, *(e.old for e in edits)]), _lines([each.new for each in edits])

    def still_true(self, earlier: Sequence[Question]) -> list[Question]:
        """The run's own pairs, under their documents' new ids."""
        kept = (each for each in earlier if not self.outdates(each))
        return [replace(each, doc_id=self.new_id(each.doc_id)) for each in kept]

    def without_stale(self, given: Sequence[Question]) -> list[Question]:
        """Of the pairs that are given now, all but those that a user's file should have lost."""
        kept = (each for each in given if not self.is_stale(each))
        ids = self._ids
        return [e if e.doc_id in ids else replace(e, doc_id=self.new_id(e.doc_id)) for e in kept]

    def is_stale(self, pair: Question) -> bool:
        return _digest(pair.question, *pair.answers) in self.stale

    @cached_property
    def stale(self) -> dict[str, str]:
        """A digest of each pair that rested on text which is gone, and one of its old document.

        The next update could not tell such a pair from a new one. It is stale until that document
        comes back.
        """
        taught, given = self.taught, self.given
        pairs = list(filter(self.outdates, [*taught.examples, *taught.questions]))
        unplaced = (e for e in (*given.examples, *given.questions) if e.doc_id not in self._ids)
        pairs += (each for each in unplaced if self._subject(each) in self.deleted)
        texts = {each.id: each.text for each in reversed(taught.documents)}
        found = {_digest(e.question, *e.answers): _digest(texts[self._subject(e)]) for e in pairs}
        present = {_digest(each.text) for each in given.documents}
        before = self._last.stale if self._last else {}
        return found | {pair: text for pair, text in before.items() if text not in present}

    @cached_property
    def _ids(self) -> set[str]:
        return {*self.new_ids.values(), *(each.id for each in self._added)}

    def new_id(self, doc_id: str | None) -> str | None:
        return self.new_ids.get(str(doc_id), doc_id)

    def outdates(self, pair: Question) -> bool:
        """Whether the pair rested on text that is gone."""
        if (subject := self._subject(pair)) in self.deleted:
            return True
        edit = self.edits.get((self.new_id(subject), 0))
        return edit is not None and edit.outdates(pair)

    def _subject(self, pair: Question) -> str | None:
        """The taught document that it names, or else the one that has most of its rarer words."""
        if pair.doc_id in self.new_ids or pair.doc_id in self.deleted:
            return pair.doc_id
        weights: dict[int, list[float]] = defaultdict(list)
        for word in sorted(topic_of(pair)) if self.edits or self.deleted else ():
            for place in self._holders[word]:
                weights[place].append(1 / len(self._holders[word]))
        if not weights:
            return None
        best = max(sorted(weights), key=lambda place: sum(weights[place]))
        document = self._subjects[best]
        return document.id if weights[best][1:] or answers(document.text, pair) else None

    @cached_property
    def _subjects(self) -> list[Document]:
        """The intact ones come first, so that a pair which suits one as well is left alone."""
        added = (replace(d, id=None) for each in self._added for d in each.documents)
        return sorted(
            [*self.taught.documents, *added],
            key=lambda each: (each.id in self.deleted, (self.new_id(each.id), 0) in self.edits),
        )

    @cached_property
    def _holders(self) -> dict[str, list[int]]:
        holders = defaultdict(list)
        for place, each in enumerate(self._subjects):
            for word in set(words(f"{each.title or ''} {each.text}")):
                holders[word].append(place)
        return holders


def _digest(*texts: str) -> str:
    return hashlib.sha256(repr(texts).encode()).hexdigest()[:12]


def _free_ids(unread: Sequence[versions.Version], given: set[str]) -> dict[str, str]:
    ids = {each.id: each.id for each in unread}
    taken = given | ids.keys()
    for each in (each for each in unread if each.id in given):
        folder = each.origin and each.is_named_by_file and Path(each.origin.file).parent.name
        name = f"{folder}/{Path(each.id).name}" if folder else each.id
        while name in taken:
            name = f"earlier {name}"
        taken.add(name)
        ids[each.id] = name
    return ids


def _lines(documents: Sequence[Document]) -> list[str]:
    statements = (each for document in documents for each in statements_of(document))
    lines = (line for each in statements for line in (*each.headings, each.text))
    return [*(each.title or "" for each in documents), *lines]
