"""The rules as a writer of material."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

from factloom.data.corpus import Document
from factloom.material.items import Item
from factloom.material.rules.facts import find_facts_and_sources
from factloom.material.rules.slot_finding import find_drills
from factloom.material.rules.slots import Drill
from factloom.run.settings import DrillStyle


@dataclass(frozen=True)
class RulesWriter:
    name: ClassVar[str] = "rules"
    styles: tuple[DrillStyle, ...]
    """One for most recipes, and none for a recipe without drills."""

    def write(self, documents: Sequence[Document], remarks: list[str]) -> Iterator[list[Item]]:
        for document in documents:
            yield [
                Item("question", document.id, source, self.name, drill=drill, style=style)
                for style in self.styles
                for drill, source in _drills(document, style)
            ]


def _drills(document: Document, style: DrillStyle) -> Sequence[tuple[Drill, str]]:
    if style == "rough":
        return list(find_facts_and_sources(document.text, document.title))
    return find_drills(document, headings=style != "varied", careful=style == "careful")
