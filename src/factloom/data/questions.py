"""Read question-answer pairs, whether for measuring or for training."""

from pathlib import Path

from factloom.data.corpus import Question
from factloom.data.files import Row, read_rows


def read_questions(path: Path, doc_id_column: str = "doc_id") -> list[Question]:
    """Read JSON Lines with `question`, `answer` and optionally `doc_id`."""
    return [
        Question(row.required("question"), _answers(row), row.optional(doc_id_column))
        for row in read_rows(path)
    ]


def _answers(row: Row) -> list[str]:
    # factloom's own output says "answers", and should be readable as input.
    return row.one_or_more("answers" if row.has("answers") and not row.has("answer") else "answer")
