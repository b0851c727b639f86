"""Tell which of the documents that are given now is which of those that a run taught."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path

from factloom.errors import UserError
from factloom.read.corpus import Corpus, Document, Origin, group_paraphrases

_POSITIONAL_ID = re.compile(r"document \d+|.*:\d+")


@dataclass(frozen=True, eq=False)
class Version:
    """A document with its paraphrases, and where it was read."""

    documents: Sequence[Document]
    origin: Origin | None
    file: Path | None
    """With links followed."""

    @property
    def id(self) -> str:
        return str(self.documents[0].id)

    @property
    def texts(self) -> tuple[str, ...]:
        return tuple(each.text for each in self.documents)

    @property
    def is_named_by_file(self) -> bool:
        return bool(self.origin and Path(self.origin.file).name in self.id)

    def reads_as(self, other: "Version") -> bool:
        return self.texts == other.texts and self.documents[0].title == other.documents[0].title


@dataclass(frozen=True)
class Matching:
    successors: dict[Version, Version]
    added: list[Version]
    deleted: list[Version]
    untouched: list[Version]
    """They come from somewhere that was not read again, and stay as they were taught."""

    @property
    def changed(self) -> list[Version]:
        return [
            new
            for old, new in self.successors.items()
            if old.texts != new.texts or not (old.reads_as(new) or _has_moved(old, new))
        ]

    @property
    def moved(self) -> dict[Version, Version]:
        return {old: new for old, new in self.successors.items() if _has_moved(old, new)}


def match_documents(taught: Corpus, given: Corpus, *, whole: bool) -> Matching:
    """With `whole`, whatever was taught and is not given has been deleted."""
    old, new = _versions(taught), _versions(given)
    due = set(old) if whole else _due(old, new)

    def is_due(earlier: Version, _: Version) -> bool:
        return earlier in due

    def is_renewed(earlier: Version, later: Version) -> bool:
        return earlier in due or _shares_a_name(earlier, later)

    successors: dict[Version, Version] = {}
    _pair(old, new, successors, lambda each: (each.id, each.texts), lambda *_: True)
    _pair(old, new, successors, lambda each: (each.file, each.texts), is_due)
    _pair(old, new, successors, lambda each: each.texts, is_due)
    _pair(old, new, successors, _sole_file, is_due)
    _pair(old, new, successors, lambda each: each.id, is_renewed)
    left, paired = [each for each in old if each not in successors], set(successors.values())
    deleted = [each for each in left if each in due]
    _require_deleted(deleted, given)
    return Matching(
        successors={each: successors[each] for each in old if each in successors},
        added=[each for each in new if each not in paired],
        deleted=deleted,
        untouched=[each for each in left if each not in due],
    )


def _versions(corpus: Corpus) -> list[Version]:
    files = {each.file: Path(each.file).resolve() for each in corpus.origins}
    origins = {name: each for each in corpus.origins for name in each.ids}
    return [
        Version(group, origin, files[origin.file] if origin else None)
        for group in group_paraphrases(corpus.documents)
        for origin in [origins.get(str(group[0].id))]
    ]


def _due(old: Sequence[Version], new: Sequence[Version]) -> set[Version]:
    """Those that would be among the given ones if they still existed.

    Where all of a folder's files are gone, it is more likely out of reach than emptied.
    """
    roots = {Path(root).resolve() for root in {each.origin.root for each in new if each.origin}}
    files = {each.file for each in new}
    by_root: dict[str, list[Version]] = defaultdict(list)
    for each in old:
        if each.origin:
            by_root[each.origin.root].append(each)
    due = set()
    for root, versions in by_root.items():
        taught = {each.file for each in versions if each.file}
        gone = {each for each in taught if not each.exists()}
        gone = taught if Path(root).resolve() in roots else gone if gone < taught else set()
        due |= {each for each in versions if each.file in gone or each.file in files}
    return due


def _pair(
    old: Sequence[Version],
    new: Sequence[Version],
    successors: dict[Version, Version],
    key: Callable[[Version], Hashable],
    may_follow: Callable[[Version, Version], bool],
) -> None:
    """Add the pairs that share a key, from those that have no partner yet."""
    waiting: dict[Hashable, deque[Version]] = defaultdict(deque)
    taken = set(successors.values())
    for each in new:
        if each not in taken:
            waiting[key(each)].append(each)
    for each in old:
        alike = waiting.get(key(each))
        if alike and each not in successors and may_follow(each, alike[0]):
            successors[each] = alike.popleft()


def _sole_file(version: Version) -> Hashable:
    return version.file if version.origin and len(version.origin.ids) == 1 else version


def _shares_a_name(old: Version, new: Version) -> bool:
    """An id that only gives a place, as "rows.jsonl:3" or another folder's README.md, is none."""
    if old.is_named_by_file and new.is_named_by_file:
        return False
    title = old.documents[0].title
    return bool(title and title == new.documents[0].title) or not _POSITIONAL_ID.fullmatch(old.id)


def _has_moved(old: Version, new: Version) -> bool:
    return old.id != new.id and (old.file != new.file or not old.is_named_by_file)


def _require_deleted(missing: Sequence[Version], given: Corpus) -> None:
    """A file that is there, and could not be read, is no deletion."""
    skipped = {Path(name).resolve(): reason for name, reason in given.skipped.items()}
    for each in missing:
        if each.file in skipped and not skipped[each.file].startswith("ignored by"):
            raise UserError(
                f"{each.file} was taught, and now gives no document: {skipped[each.file]}. "
                "Mend it, or delete it to have it forgotten."
            )
