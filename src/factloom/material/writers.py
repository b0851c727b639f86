"""A writer makes the questions and restatements of the material."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from factloom.material.items import Item
from factloom.read.corpus import Document


class Writer(Protocol):
    """Hashable, and equal only to one that would write the same."""

    def write(self, documents: Sequence[Document], remarks: list[str]) -> Iterator[list[Item]]:
        """Yield each document's items in turn, and add to `remarks` what users should know."""
