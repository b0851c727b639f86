"""How the user wants files read, and an account of what was read and what was not."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, field

from factloom.data.tables.rows import Row
from factloom.errors import UserError

DOCUMENT_COLUMNS = ("text", "title", "id")
QUESTION_COLUMNS = ("question", "answer", "doc_id")


@dataclass(frozen=True)
class Reader:
    encoding: str = "utf-8"
    columns: Mapping[str, str] = field(default_factory=dict)
    """The user's names for our columns."""
    as_format_2: bool = False
    """For a run that such a release began: it must get the same documents and questions again."""
    read: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    """Each file, or part of one, that was left out, with the reason."""

    def __post_init__(self) -> None:
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding)
        except LookupError:
            raise UserError(
                f'--encoding "{self.encoding}" is unknown. Try cp1252, utf-16 or shift_jis.'
            ) from None
        known = (*DOCUMENT_COLUMNS, *QUESTION_COLUMNS)
        for ours, theirs in self.columns.items():
            if ours not in known or not theirs.strip():
                raise UserError(
                    f'--column takes OURS=YOURS, such as text=body, not "{ours}={theirs}". '
                    f"Ours are: {', '.join(known)}."
                )

    def column(self, ours: str, row: Row | None = None) -> str:
        """The user's name for a column. Some of their tables may use ours all the same."""
        theirs = self.columns.get(ours, ours)
        return ours if row and row.has(ours) and not row.has(theirs) else theirs
