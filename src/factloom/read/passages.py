"""Split a long document into passages that each fit the window, under the document's title."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import accumulate

import regex

from factloom.errors import UserError
from factloom.read.corpus import Document
from factloom.read.segments import spell_out_tables, split_sections, split_sentences

_FIRST_TRY = 2048
_BEFORE_WORD = r"[\s\x1c-\x1f](?=[^\s\x1c-\x1f])"  # White space as `str` knows it.
_GAP, _LAST_GAP = regex.compile(_BEFORE_WORD), regex.compile(f"(?r){_BEFORE_WORD}")


def heading_of(document: Document) -> str:
    """What stands above a document's text whenever a model reads it."""
    return f"{document.title}\n" if document.title else ""


def split_at_headings(document: Document, fits: Callable[[str], bool]) -> list[Document]:
    """Make each section of a long document a document, titled by all the headings above it."""
    if _fits(heading_of(document), document.text, fits):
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
    if _fits(heading, whole := text.strip(), fits):
        return [heading + whole]
    ends = list(accumulate(map(len, split_sentences(text))))

    def halve(start: int, end: int) -> Iterator[str]:
        piece = text[start:end].strip()
        if not piece:
            return
        if _fits(heading, piece, fits):
            yield heading + piece
            return
        if len(piece) == 1:
            raise UserError(
                f'The title of document "{document.id}" leaves no room for its text. '
                "Shorten the title, or raise the recipe's window."
            )
        middle = (start + end) // 2
        place = bisect_left(ends, middle)
        cuts = [cut for cut in ends[max(place - 1, 0) : place + 1] if start < cut < end]
        if not cuts:
            gaps = _LAST_GAP.search(text, start, middle + 1), _GAP.search(text, middle, end)
            cuts = [gap.end() for gap in gaps if gap]
        cut = min(cuts, key=lambda cut: abs(cut - middle), default=middle)
        yield from halve(start, cut)
        yield from halve(cut, end)

    return list(halve(0, len(text)))


def _fits(heading: str, text: str, fits: Callable[[str], bool]) -> bool:
    """Tokenising takes a hundred times a text's size, so a long one is tried by its start first."""
    length = _FIRST_TRY
    while 2 * length < len(text):
        if not fits(heading + text[:length]):
            return False
        length *= 2
    return fits(heading + text)
