"""Read question-answer pairs, whether for measuring or for training."""

import ast
import json
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from factloom.console import counted
from factloom.data.corpus import Question
from factloom.data.reader import Reader
from factloom.data.tables import squad
from factloom.data.tables.grids import Wanted
from factloom.data.tables.opening import read_table
from factloom.data.tables.rows import Row
from factloom.errors import UserError

_NOT_A_LITERAL = ValueError, TypeError, SyntaxError, RecursionError, MemoryError
_NO_ANSWER = "question", "marked as having no answer"
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_OTHER_TURN = "message", "only a user's turn and the reply to it make a pair"


def read_questions(path: Path, reader: Reader | None = None) -> list[Question]:
    """Read a table with `question`, `answer` and maybe `doc_id`, or chat rows, or SQuAD."""
    reader = reader or Reader()
    others = [reader.column("answer"), "answers", reader.column("doc_id"), "answerable"]
    rows = read_table(
        path, Wanted([reader.column("question"), "question", "messages"], others), reader
    )
    return questions_of(rows, reader)


def questions_of(rows: Sequence[Row], reader: Reader) -> list[Question]:
    left_out: Counter[tuple[str, str]] = Counter()
    questions: list[Question] = []
    for row in rows:
        for each in squad.question_rows(row) if squad.is_article(row) else [row]:
            questions += _pairs(each, reader, left_out)
    for (noun, reason), count in left_out.items():
        reader.skipped[f"{counted(count, noun)} of {rows[0].path}"] = reason
    if not questions:
        raise UserError(f"{rows[0].path} has no question with an answer. Fill it, or leave it out.")
    return questions


def holds_questions(row: Row, reader: Reader) -> bool:
    asks = any(map(row.has, (reader.column("question", row), "messages"))) or squad.is_article(row)
    return asks and not row.has(reader.column("text", row))


def _pairs(row: Row, reader: Reader, left_out: Counter[tuple[str, str]]) -> Iterator[Question]:
    named = partial(reader.column, row=row)
    doc_id = row.optional(named("doc_id"))
    if row.has("messages") and not row.has(named("question")):
        turns = _turns(row)
        pairs = [(a, b) for a, b in pairwise(turns) if (a[0], b[0]) == ("user", "assistant")]
        if not pairs:
            raise row.error('"messages" has no user turn with a reply. Mend it, or remove the row.')
        if others := len(turns) - 2 * len(pairs):
            left_out[_OTHER_TURN] += others
        for (_, question), (_, answer) in pairs:
            yield Question(row.filled("content", question), row.filled("content", answer), doc_id)
        return
    question = row.required(named("question"))
    if not (reader.as_format_2 or _is_answerable(row)):
        yield Question(question, (), doc_id, answerable=False)
        return
    # SQuAD and factloom's own output say "answers".
    column = "answers" if row.has("answers") and not row.has(named("answer")) else named("answer")
    answers = _listed(row, row.present(column))
    if isinstance(answers, dict) and isinstance(answers.get("text"), list):
        answers, is_squad = answers["text"], True
    else:
        is_squad = row.cells.get("is_impossible") is True
    if is_squad and not answers:
        if reader.as_format_2:
            left_out[_NO_ANSWER] += 1
        else:
            yield Question(question, (), doc_id, answerable=False)
        return
    if isinstance(answers, list) and answers and all(isinstance(each, dict) for each in answers):
        answers, is_squad = [each.get("text") for each in answers], True
    listed = answers if isinstance(answers, list) else [answers]
    texts = [row.filled(column, each) for each in listed or [None]]
    yield Question(question, list(dict.fromkeys(texts)) if is_squad else texts, doc_id)


def _is_answerable(row: Row) -> bool:
    cell = row.present("answerable") if row.has("answerable") else None
    if not (said := "" if cell is None else str(cell).strip().casefold()):
        return True
    if said not in _TRUTH:
        raise row.error(f'"answerable" is true or false, not "{said[:40]}". Mend it.')
    return _TRUTH[said]


def _turns(row: Row) -> list[tuple[object, object]]:
    messages = _listed(row, row.present("messages"))
    if not isinstance(messages, list) or not all(isinstance(each, dict) for each in messages):
        raise row.error('"messages" must be a list of objects with "role" and "content". Mend it.')

    def text(content: Any) -> object:
        parts = content if isinstance(content, list) else []
        texts = [part.get("text") if isinstance(part, dict) else None for part in parts]
        all_text = texts and all(isinstance(each, str) for each in texts)
        return "\n".join(map(str, texts)) if all_text else content

    return [(each.get("role"), text(each.get("content"))) for each in messages]


def _listed(row: Row, value: object) -> Any:
    """In CSV a list is spelled out, as JSON or as Python. "[1, 2]" and "[citation]" are texts."""
    if row.flat and isinstance(value, str) and value.strip().startswith(('["', "['", "[{")):
        for parse in (json.loads, ast.literal_eval):
            with suppress(*_NOT_A_LITERAL), warnings.catch_warnings(action="ignore"):
                return parse(value.strip())
    return value
