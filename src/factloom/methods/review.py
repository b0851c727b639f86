"""Review: test the model between epochs, and spend the next one on what it still misses.

Some facts are learned at first sight, and others are still confused with their neighbours after
several epochs. The missed facts take the places of the surest, so the epoch costs what it did.
"""

from collections.abc import Hashable, Mapping, Sequence
from itertools import cycle
from typing import TypeVar

from factloom.run.records import Review

_E = TypeVar("_E")
_MOST_RESTED = 1 / 3


def choose(epoch: int, sureness: Mapping[int, float]) -> Review:
    """`sureness` is by fact: the model's confidence if it was right, and otherwise below zero."""
    ranked = sorted(sureness, key=sureness.__getitem__)
    missed = [fact for fact in ranked if sureness[fact] < 0]
    count = min(len(missed), len(ranked) - len(missed), int(_MOST_RESTED * len(ranked)))
    return Review(epoch=epoch, asked=len(ranked), missed=missed, rested=ranked[::-1][:count])


def places_by_fact(facts: Sequence[Hashable | None]) -> list[list[int]]:
    """A fact's number is its place in this list. None stands for an entry that asks no fact."""
    places: dict[Hashable, list[int]] = {}
    for place, fact in enumerate(facts):
        if fact is not None:
            places.setdefault(fact, []).append(place)
    return list(places.values())


def reviewed(entries: Sequence[_E], places: Sequence[Sequence[int]], review: Review) -> list[_E]:
    """Every missed fact gets one more turn before any gets two."""
    turns = sorted(
        (turn, rank, place)
        for rank, fact in enumerate(review.missed)
        for turn, place in enumerate(places[fact])
    )
    freed = (place for fact in review.rested for place in places[fact])
    changed = list(entries)
    for place, (_, _, wanted) in zip(freed, cycle(turns)):
        changed[place] = entries[wanted]
    return changed
