"""Rewrite parts of a text, and remember where each part of the result came from."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable

Span = tuple[int, int]


class Rewritten:
    def __init__(self, original: str, edits: Iterable[tuple[Span, str]]) -> None:
        """Each edit is a span of `original` and its replacement, in order and without overlap."""
        self._old: list[Span] = []
        self._new: list[Span] = []
        pieces, read, written = [], 0, 0
        for (start, end), replacement in edits:
            pieces += [original[read:start], replacement]
            written += start - read + len(replacement)
            self._old.append((start, end))
            self._new.append((written - len(replacement), written))
            read = end
        self.text = "".join([*pieces, original[read:]])

    def origin(self, span: Span) -> Span:
        """The span of the original that a span of `text` rests on. An edit is never split."""
        start, end = span
        first = bisect_right(self._new, start, key=lambda edit: edit[0]) - 1
        last = bisect_left(self._new, end, key=lambda edit: edit[0]) - 1
        return self._place(start, first, side=0), self._place(end, last, side=1)

    def _place(self, place: int, edit: int, side: int) -> int:
        if edit < 0:
            return place
        past = place - self._new[edit][1]
        return self._old[edit][side] if past < 0 else self._old[edit][1] + past
