"""Take a very long text a part at a time, so that what is made of it need not be held at once."""

from collections.abc import Iterator

LONGEST_PART = 1 << 20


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
