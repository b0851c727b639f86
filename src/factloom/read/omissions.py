"""The parts of one file that are left out, told in one line."""

from collections import Counter

from factloom.console import counted

STRUCK, HIDDEN, COMMENT, PICTURE = "crossed-out passage", "hidden passage", "comment", "picture"
_LONGEST_QUOTE = 40


class Omissions:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._quotes: dict[str, str] = {}

    def add(self, kind: str, text: str = "", count: int = 1) -> None:
        """`kind` is a noun that says why. The first text of each kind is quoted."""
        self._counts[kind] += count
        if kind not in self._quotes and (quote := " ".join(text.split(None, 30)[:30])):
            self._quotes[kind] = quote[:_LONGEST_QUOTE] + "…" * (len(quote) > _LONGEST_QUOTE)

    def add_text(self, kind: str, text: str) -> None:
        """A part that holds no text is no loss."""
        if text.strip():
            self.add(kind, text)

    def report(self, path: object, skipped: dict[str, str]) -> None:
        if told := str(self):
            skipped[f"parts of {path}"] = told

    def __str__(self) -> str:
        return "; ".join(self._tell(kind, count) for kind, count in self._counts.items() if count)

    def _tell(self, kind: str, count: int) -> str:
        if kind not in self._quotes:
            return counted(count, kind)
        return f'{counted(count, kind)} ({"the first " * (count > 1)}"{self._quotes[kind]}")'
