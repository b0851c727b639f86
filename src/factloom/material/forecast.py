"""Stand-ins for what a writer will write, so that a run can be planned before it has."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from factloom.material.items import Item
from factloom.read.corpus import Document
from factloom.read.excerpts import bytes_to_write_on

_BYTES_A_FACT, _BYTES_A_RESTATEMENT = 32, 68
_QUESTION, _ANSWER, _RESTATEMENT = " of" * 8, " of" * 4, " of" * 20  # Each word is a token.


@dataclass(frozen=True)
class Forecast:
    """As many items as a writer usually makes, of the usual length."""

    wordings: int
    restates: bool

    def write(self, documents: Sequence[Document], remarks: list[str]) -> Iterator[list[Item]]:
        numbers = count()  # Or they would be left out as repeats.
        for each in documents:
            size, by = bytes_to_write_on(each), "forecast"
            questions = [
                Item(
                    "question",
                    each.id,
                    f"fact {fact}",
                    by,
                    question=f"{next(numbers)}{_QUESTION}",
                    answer=_ANSWER,
                )
                for fact in range(size // _BYTES_A_FACT)
                for _ in range(self.wordings)
            ]
            yield questions + [
                Item("restatement", each.id, by=by, text=f"{number}{_RESTATEMENT}")
                for number in range(self.restates * size // _BYTES_A_RESTATEMENT)
            ]
