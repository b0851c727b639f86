"""A slot: a span that a question could ask for, with the rest of its clause."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import regex

from factloom.material.rules import english
from factloom.material.rules.facts import Fact

Role = Literal[
    "subject", "complement", "definition", "kind", "origin", "year", "alias", "reason", "remedy"
]

_LIST_BREAK = regex.compile(r"\s*,\s*(?:and )?| and ")


@dataclass(frozen=True, slots=True)
class Slot:
    """The parts of a clause are kept apart, so that a question can reorder them."""

    fact: Fact
    role: Role
    subject: str = ""
    """Empty where the clause is about the document's own subject, or is an order."""
    verbs: tuple[str, ...] = ()
    link: str = ""
    """The preposition before the span."""
    noun: str = ""
    """What sort of thing the span is, if the sentence says: "poet" for "the poet Ann Lee"."""
    needed: tuple[str, ...] = ()
    """Complements without which a question would fit another slot too."""
    optional: tuple[str, ...] = ()
    transitive: bool = False
    heading: str = ""
    category: str = ""
    """What sort of thing the document is about, such as "film" or "pump"."""
    stands_alone: bool = False
    """Whether no other place in the corpus says the like, so that a question needs no title."""

    @property
    def items(self) -> list[str]:
        """The members of a list of names, or the one span."""
        text = self.fact.text
        return _LIST_BREAK.split(text) if self.fact.kind == "name" else [text]

    @property
    def answer(self) -> str:
        """The span itself. A long list of names is given with commas alone."""
        return ", ".join(self.items) if len(self.items) > 2 else self.fact.text


Drill = Slot | Fact
"""A bare fact stands in where no clause was found, as in most languages other than English."""


def tell_apart(drills: Sequence[Drill]) -> list[Drill]:
    """Of one document's slots that a short question would fit, all but the first say more."""
    seen: set[Hashable] = set()
    told: list[Drill] = []
    for drill in drills:
        if isinstance(drill, Slot):
            key = (_shape(drill), drill.heading, drill.noun)
            if key in seen and drill.optional:
                telling = min(drill.optional, key=len)
                rest = tuple(each for each in drill.optional if each != telling)
                drill = replace(drill, needed=(*drill.needed, telling), optional=rest)
            seen.add(key)
        told.append(drill)
    return told


def mark_unique(documents: Sequence[Sequence[Drill]]) -> list[list[Drill]]:
    """Find the slots that can be asked for without naming their document."""
    subjects = [
        {(d.heading, d.subject or d.needed) for d in drills if isinstance(d, Slot)}
        for drills in documents
    ]
    uses = Counter(subject for found in subjects for _, subject in found)

    def marked(slot: Slot) -> Slot:
        own = slot.subject or slot.needed
        return replace(slot, stands_alone=True) if own and uses[own] == 1 else slot

    return [[marked(d) if isinstance(d, Slot) else d for d in drills] for drills in documents]


def _shape(slot: Slot) -> Hashable:
    is_place = slot.link in english.PLACE_PREPOSITIONS and slot.fact.kind != "date"
    return slot.role, slot.subject, slot.verbs[-1:], slot.needed, slot.fact.kind, is_place
