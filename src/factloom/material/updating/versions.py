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

    id: str
    documents: Sequence[Document]
    origin: Origin | None
    file: Path | None
    """With links followed."""

    @property
    def title(self) -> str | None:
        return self.documents[0].title

    @property
    def texts(self) -> tuple[str, ...]:
        return tuple(each.text for each in self.documents)

    @property
    def is_named_by_file(self) -> bool:
        return bool(self.origin and Path(self.origin.file).name in self.id)


# What two versions of one document may have in common, the surest first.
_LIKENESSES: Sequence[Callable[[Version], Hashable]] = (
    lambda each: (each.id, each.texts),
    lambda each: (each.file, each.texts),
    lambda each: each.texts,
    lambda each: each.file if each.origin and len(each.origin.ids) == 1 else each,
    lambda each: each.id,
)


def versions_of(corpus: Corpus) -> list[Version]:
    files = {each.file: Path(each.file).resolve() for each in corpus.origins}
    places = {name: (each, files[each.file]) for each in corpus.origins for name in each.ids}
    groups = {str(group[0].id): group for group in group_paraphrases(corpus.documents)}
    return [Version(name, group, *places.get(name, (None, None))) for name, group in groups.items()]


def find_due(old: Sequence[Version], new: Sequence[Version]) -> set[Version]:
    """Those that would be among the new ones if they still existed.

    Where all of a folder's files are gone, it is more likely out of reach than emptied.
    """
    roots = {Path(root).resolve() for root in {each.origin.root for each in new if each.origin}}
    files_of: dict[str, set[Path]] = defaultdict(set)
    for each in old:
        if each.origin and each.file:
            files_of[each.origin.root].add(each.file)
    due = {each.file for each in new if each.file}
    for root, taught in files_of.items():
        if Path(root).resolve() in roots:
            due |= taught
        elif (gone := {each for each in taught if not each.exists()}) < taught:
            due |= gone
    return {each for each in old if each.file in due}


def find_successors(
    old: Sequence[Version], new: Sequence[Version], due: set[Version]
) -> dict[Version, Version]:
    """Pair each old one with what it has become. One that is not due must keep its name."""
    found: dict[Version, Version] = {}
    for likeness in _LIKENESSES:
        taken, waiting = set(found.values()), defaultdict[Hashable, deque[Version]](deque)
        for each in new:
            if each not in taken:
                waiting[likeness(each)].append(each)
        for each in old:
            alike = None if each in found else waiting.get(likeness(each))
            if alike and (each in due or _shares_a_name(each, alike[0])):
                found[each] = alike.popleft()
    return {each: found[each] for each in old if each in found}


def require_deleted(missing: Sequence[Version], given: Corpus) -> None:
    """A file that is there, and could not be read, is no deletion."""
    skipped = {Path(name).resolve(): reason for name, reason in given.skipped.items()}
    for each in missing:
        if each.file in skipped and not skipped[each.file].startswith("ignored by"):
            raise UserError(
                f"{each.file} was taught, and now gives no document: {skipped[each.file]}. "
                "Mend it, or delete it to have it forgotten."
            )


def _shares_a_name(old: Version, new: Version) -> bool:
    """An id that only gives a place, as "rows.jsonl:3" or another folder's README.md, is none."""
    is_a_name = not (old.is_named_by_file and new.is_named_by_file) and (
        bool(old.title and old.title == new.title) or not _POSITIONAL_ID.fullmatch(old.id)
    )
    return old.id == new.id and (is_a_name or old.texts == new.texts)
