"""The rules as a writer of material."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

from factloom.data.corpus import Document
from factloom.material.items import Item
from factloom.material.rules.slot_finding import find_drills


@dataclass(frozen=True)
class RulesWriter:
    name: ClassVar[str] = "rules"
    is_wanted: bool = True
    """False for a recipe that trains on no questions."""

    def write(self, documents: Sequence[Document], remarks: list[str]) -> Iterator[list[Item]]:
        for document in documents:
            drills = find_drills(document) if self.is_wanted else []
            yield [
                Item("question", document.id, source, self.name, drill=drill)
                for drill, source in drills
            ]
