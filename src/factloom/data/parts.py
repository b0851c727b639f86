"""Take a very long text a part at a time, so that what is made of it need not be held at once."""

import re
from collections.abc import Iterator
from dataclasses import replace

from factloom.data.corpus import Document

LONGEST_PART = 1 << 20
_HEADING = re.compile(r"^#{1,6} .*", re.MULTILINE)


def parts_of(text: str) -> Iterator[str]:
    """Yield parts that join to `text`. Each ends at the strongest break of its second half."""
    start = 0
    while len(text) > (limit := start + LONGEST_PART):
        earliest = start + LONGEST_PART // 2
        breaks = (text.rfind(mark, earliest, limit) for mark in ("\n#", "\n\n", "\n", ". ", " "))
        end = next((place + 1 for place in breaks if place >= 0), limit)
        yield text[start:end]
        start = end
    yield text[start:]


def document_parts(document: Document) -> list[Document]:
    """A part that starts within a section gets that section's heading again."""
    if len(document.text) <= LONGEST_PART:
        return [document]
    parts, heading = [], ""
    for text in parts_of(document.text):
        parts.append(replace(document, text=text if text[0] == "#" else heading + text))
        heading = next((f"{each}\n\n" for each in reversed(_HEADING.findall(text))), heading)
    return parts
