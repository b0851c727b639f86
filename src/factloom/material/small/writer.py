"""The small writer. Its models are loaded only when there is something new to write."""

from collections.abc import Sequence

from factloom.console import Narrator
from factloom.data.corpus import Document
from factloom.material.items import Item
from factloom.material.small.speaker import QuizSpeaker
from factloom.material.written.excerpts import Excerpt
from factloom.material.written.writer import ModelWriter

_OPERATIONS_A_BYTE, _OPERATIONS_A_BYTE_AND_WORDING = 0.3e9, 0.25e9


class SmallWriter(ModelWriter):
    name = "small"
    _shortest_excerpt = 170

    def __init__(self, narrator: Narrator, wordings: int = 5) -> None:
        """`wordings` is from 1 to 5."""
        super().__init__(QuizSpeaker(), narrator)
        self._wordings = wordings

    def seconds_for(self, documents: Sequence[Document], operations_per_second: float) -> float:
        """At the rate that `training_rate` gives, if nothing was written before."""
        size = sum(len(each.text.encode()) for each in documents)
        a_byte = _OPERATIONS_A_BYTE + self._wordings * _OPERATIONS_A_BYTE_AND_WORDING
        return size * a_byte / operations_per_second

    def _items(self, excerpts: Sequence[Excerpt]) -> list[list[Item]]:
        raise NotImplementedError("The small writer has no adapter yet.")
