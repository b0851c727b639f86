"""A run's answers as CSV, for a spreadsheet."""

import csv
from collections.abc import Sequence
from pathlib import Path

from factloom.console import printable
from factloom.run import atomic
from factloom.run.records import AnswerRecord

_FORMULA_STARTS = ("=", "+", "-", "@")
_SERVED = ("served", "best_guess", "source", "search_served")


def write_answer_sheet(path: Path, answers: Sequence[AnswerRecord]) -> None:
    # Without a byte-order mark, Excel does not take the file for UTF-8.
    with atomic.replacing(path) as partial, partial.open("w", -1, "utf-8-sig", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerow(
            ["question", "accepted", "doc_id", "before", "after", "confidence", *_SERVED]
        )
        for each in answers:
            texts = each.question, " | ".join(each.answers), each.doc_id, each.before, each.after
            served = (getattr(each, name) for name in _SERVED)
            writer.writerow([*map(_as_text, texts), each.confidence, *map(_as_text, served)])


def _as_text(cell: str | None) -> str:
    """A spreadsheet would run "=SUM(A1)". An apostrophe before it keeps it text."""
    text = printable(cell or "")
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
