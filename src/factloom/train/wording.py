"""Word an epoch's entry for one step."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from factloom.material.items import Item
from factloom.run.settings import Stage
from factloom.train.epochs import Entry
from factloom.train.methods.eda import edit_words
from factloom.train.methods.formatting import kinds_of, reformat


@dataclass(frozen=True, slots=True)
class Text:
    """An item as one step words it: a passage, or a question if there is an answer."""

    text: str
    unaugmented: str
    answer: str | None = None
    title_lines: int = 0
    block: Sequence[int] = ()
    """Tokens in place of a text. The first half of them is only context."""


def text_of(entry: Entry, stage: Stage, rng: Random) -> Text:
    kinds = kinds_of(stage.formatting)
    if isinstance(entry, Item):
        return Text(reformat(entry.question, kinds, rng), entry.question, entry.answer)
    text = entry.draw(rng)
    edited = edit_words(text, rng) if stage.eda else text
    return Text(reformat(edited, kinds, rng), entry.text, title_lines=entry.heading_lines)
