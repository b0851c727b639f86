"""A writer makes the questions of the material."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from factloom.data.corpus import Document
from factloom.errors import UserError
from factloom.material.items import Item
from factloom.material.rules.writer import RulesWriter
from factloom.recipes.settings import Recipe


class Writer(Protocol):
    """Hashable, and equal to any other that would write the same."""

    def write(self, documents: Sequence[Document]) -> Iterator[list[Item]]:
        """Yield each document's questions in turn. It gets them all, so that it can work ahead."""


def open_writer(name: str, recipe: Recipe) -> Writer:
    if name not in ("auto", RulesWriter.name):
        raise UserError(f'Unknown --writer "{name}". Choose auto or rules.')
    styles = (stage.drill_style for stage in recipe.stages)
    return RulesWriter(tuple(dict.fromkeys(filter(None, styles))))
