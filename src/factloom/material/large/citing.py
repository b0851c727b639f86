"""Find the statements that an entry of a quiz rests on. What the writer cites may be wrong."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from factloom.material import grounding
from factloom.material.large.replies import Entry
from factloom.read.excerpts import Excerpt, joined
from factloom.read.matching import is_in
from factloom.read.words import words


@dataclass(frozen=True, slots=True)
class Basis:
    places: range
    """Those of its statements, in their batch."""
    excerpt: Excerpt
    source: str


def find_basis(entry: Entry, batch: Sequence[Excerpt]) -> Basis | None:
    """None if no statement holds the answer."""
    for places in _candidates(entry, batch):
        lines = [line for n in places for line in batch[n].lines]
        excerpt = replace(batch[places.start], lines=lines)
        text, own = next(excerpt.spans())
        if entry.answer is None or is_in(" ".join([*excerpt.headings, text]), entry.answer):
            return Basis(places, excerpt, own)
        if source := grounding.source_of(entry.answer, excerpt):
            return Basis(places, excerpt, source)
    return None


def _candidates(entry: Entry, batch: Sequence[Excerpt]) -> Iterator[range]:
    """What it cites, if that is in one section. Then each statement, the likest first."""
    cited = entry.cited
    is_in_batch = cited and cited.start >= 0 and cited.stop <= len(batch)
    if is_in_batch and all(batch[n].follows(batch[n - 1]) for n in cited[1:]):
        yield cited
    said = set(words(f"{entry.text} {entry.answer or ''}"))

    def likeness(place: int) -> tuple[int, int]:
        own = said.intersection(words(joined(batch[place].lines)))
        return len(own.union(said.intersection(words(" ".join(batch[place].headings))))), len(own)

    yield from (range(n, n + 1) for n in sorted(range(len(batch)), key=likeness, reverse=True))
