"""How the user wants files read, and an account of what was read and what was not."""

import io
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from factloom.console import counted
from factloom.errors import UserError
from factloom.read.corpus import Document, Origin, Question
from factloom.read.tables.rows import Row

STRUCK, HIDDEN, COMMENT, PICTURE = "crossed-out passage", "hidden passage", "comment", "picture"
_LONGEST_QUOTE = 40
_COLUMNS = ("text", "title", "id", "question", "answer", "doc_id")


@dataclass(frozen=True)
class Reader:
    encoding: str = "utf-8"
    columns: Mapping[str, str] = field(default_factory=dict)
    """The user's names for our columns."""
    read: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    """Each file, or part of one, that was left out, with the reason."""
    interpreted: set[Path] = field(default_factory=set)
    """The files that were not taken as typed, which another release may read otherwise."""
    open_to_reading: set[str] = field(default_factory=set)
    """Which of "documents", "examples" and "questions" came from such a file."""
    as_typed: list[Document] = field(default_factory=list)
    """Beside such documents, those of the other files."""
    pairs: list[Question] = field(default_factory=list)
    """From sheets of questions and answers that were given as documents."""
    origins: list[Origin] = field(default_factory=list)

    def __post_init__(self) -> None:
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding)
        except LookupError:
            raise UserError(
                f'--encoding "{self.encoding}" is unknown. Try cp1252, utf-16 or shift_jis.'
            ) from None
        for ours, theirs in self.columns.items():
            if ours not in _COLUMNS or not theirs.strip():
                raise UserError(
                    f'--column takes OURS=YOURS, such as text=body, not "{ours}={theirs}". '
                    f"Ours are: {', '.join(_COLUMNS)}."
                )

    def column(self, ours: str, row: Row | None = None) -> str:
        """The user's name for a column. Some of their tables may use ours all the same."""
        theirs = self.columns.get(ours, ours)
        return ours if row and row.has(ours) and not row.has(theirs) else theirs


class Omissions:
    """The parts of one file that are left out, told in one line."""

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
