"""The prepare step: documents and examples in, items out. It never sees a test question."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from factloom.material.items import Item
from factloom.material.writer import Writer
from factloom.read.corpus import Document, Question, group_paraphrases, pair_text

_PASSAGE_CHARACTERS = 2000
_WHITE_SPACE, _WORD = re.compile(r"\s*"), re.compile(r"\S*")


def prepare_items(
    documents: Sequence[Document],
    examples: Sequence[Question],
    writer: Writer | None,
    remarks: list[str] | None = None,
) -> Iterator[Item]:
    """Yield each document's passages and written items, and then the examples. Add to `remarks`."""
    numbered = [
        (paraphrase, each if each.id else replace(each, id=f"document {place}"))
        for place, group in enumerate(group_paraphrases(documents), start=1)
        for paraphrase, each in enumerate(group)
    ]
    texts, remarks = [each for _, each in numbered], [] if remarks is None else remarks
    written: Iterator[list[Item]] = writer.write(texts, remarks) if writer else ([] for _ in texts)
    pairs = {pair_text(each.question, each.answers[0]): each.question for each in examples}
    for (paraphrase, document), questions in zip(numbered, written, strict=True):
        asked = pairs.get(document.text, "") if pairs else ""
        # The question of a row of a sheet states no fact.
        stated = (each for each in questions if not (each.source and each.source in asked))
        for item in chain(passages_of(document), stated):
            yield replace(item, paraphrase=paraphrase) if paraphrase else item
    yield from map(example_item, examples)


def passages_of(document: Document) -> Iterator[Item]:
    for text in _slices(document.text):
        yield Item("passage", document.id, text, "document", document.title, text)


def example_item(example: Question) -> Item:
    return Item("example", example.doc_id, question=example.question, answer=example.answers[0])


def _slices(text: str) -> Iterator[str]:
    """Pieces of a size to read and edit, which join to exactly `text`."""

    def past(pattern: re.Pattern[str], place: int) -> int:
        found = pattern.match(text, place)
        return found.end() if found else place

    start = 0
    while len(text) > (limit := (first := past(_WHITE_SPACE, start)) + _PASSAGE_CHARACTERS):
        breaks = (text.rfind(mark, first, limit) for mark in ("\n\n", "\n"))
        end = past(_WHITE_SPACE, next((at for at in breaks if at > 0), past(_WORD, limit)))
        yield text[start:end]
        start = end
    if start < len(text):
        yield text[start:]
