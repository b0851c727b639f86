"""Where a document's pages or slides begin. A reader marks them in its text, which may yet move."""

import re

_OPEN, _CLOSE = "\ufdd0", "\ufdd1"  # Unicode keeps these for a program's own use.
_MARK = re.compile(f"{_OPEN}([^{_CLOSE}]*){_CLOSE}")
_ALONE = re.compile(f"(?:\\A|(?<=\n\n))({_OPEN}[^{_CLOSE}]*{_CLOSE})(?:\n\n|\\Z)")


def place_mark(label: str) -> str:
    """It may stand within a paragraph, or as one."""
    return f"{_OPEN}{label}{_CLOSE}"


def take_places(marked: str) -> tuple[str, list[tuple[int, str]]]:
    """Return the text without its marks, and where each new label begins."""
    parts = _MARK.split(_ALONE.sub(r"\1", marked))
    places: list[tuple[int, str]] = []
    start = len(parts[0])
    for label, text in zip(parts[1::2], parts[2::2], strict=True):
        if text and not (places and places[-1][1] == label):
            places.append((start, label))
        start += len(text)
    return "".join(parts[::2]), places
