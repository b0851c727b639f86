"""Split a long document into passages that each fit the window, under the document's title."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import accumulate

from factloom.data.corpus import Document
from factloom.data.sections import split_sections
from factloom.data.sentences import split_sentences
from factloom.data.statements import spell_out_tables
from factloom.errors import UserError


def heading_of(document: Document) -> str:
    """What stands above a document's text whenever a model reads it."""
    return f"{document.title}\n" if document.title else ""


def split_at_headings(document: Document, fits: Callable[[str], bool]) -> list[Document]:
    """Make each section of a long document a document, titled by all the headings above it."""
    if fits(heading_of(document) + document.text):
        return [document]
    parts = []
    for section in split_sections(spell_out_tables(document.text)):
        above = [name for name in (document.title, *section.headings) if name]
        text = section.text or above.pop()
        parts.append(replace(document, text=text, title=" > ".join(above) or None))
    return parts


def split_document(document: Document, fits: Callable[[str], bool]) -> list[str]:
    """Return texts to train on. Together they hold all of the document, in order.

    A piece that is too long is halved: at a sentence's end if it has one, else between words,
    else between characters. Halving leaves no scrap at the end, as filling each window would.
    """
    text = document.text
    heading = heading_of(document)
    if fits(whole := heading + text.strip()):
        return [whole]

    def halve(start: int, end: int, sentence_ends: list[int]) -> Iterator[str]:
        piece = text[start:end].strip()
        if not piece:
            return
        if fits(heading + piece):
            yield heading + piece
            return
        if len(piece) == 1:
            raise UserError(
                f'The title of document "{document.id}" leaves no room for its text. '
                "Shorten the title, or raise the recipe's window."
            )
        inner = [cut for cut in sentence_ends if start < cut < end]
        words = (start + gap.end() for gap in re.finditer(r"\s(?=\S)", text[start:end]))
        middle = (start + end) // 2
        cut = min(inner or words, key=lambda cut: abs(cut - middle), default=middle)
        yield from halve(start, cut, inner)
        yield from halve(cut, end, inner)

    return list(halve(0, len(text), list(accumulate(map(len, split_sentences(text))))))
