"""Read question-answer pairs, whether for measuring or for training."""

import ast
import json
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from factloom.errors import UserError
from factloom.read import chats
from factloom.read.corpus import Question
from factloom.read.reader import Omissions, Reader
from factloom.read.tables import squad
from factloom.read.tables.grids import Schema
from factloom.read.tables.opening import read_table
from factloom.read.tables.rows import Row, are_records, column_key

_NOT_A_LITERAL = ValueError, TypeError, SyntaxError, RecursionError, MemoryError
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
# Our name for each column, and then those of Alpaca, Dolly, TRL and others.
_QUESTIONS = ("question", "instruction", "prompt", "query", "problem", "questions", "q", "input")
_ANSWERS = ("answer", "answers", "output", "response", "completion", "chosen", "solution", "a")
_SEPARATOR = re.compile(r"(?:\n###| ->)$")
"""What OpenAI's older format puts after a prompt."""
_SPELLED_OUT = ('["', "['", "[{", '{"role"', '{"from"', "{'role'", "{'from'")
_NO_INPUT = ("<noinput>", "<no input>", "noinput")


def read_questions(path: Path, reader: Reader | None = None) -> list[Question]:
    """Read a table with `question`, `answer` and maybe `doc_id`, or another trainer's rows."""
    reader = reader or Reader()
    rows = read_table(path, question_columns(reader), reader)
    return [question for _, question in questions_of(rows, reader)]


def question_columns(reader: Reader) -> Schema:
    answers = [reader.column("answer"), *_ANSWERS]
    others = [*answers, reader.column("doc_id"), "answerable"]
    return Schema([reader.column("question"), *_QUESTIONS, *chats.COLUMNS], others, answers)


def questions_of(rows: Sequence[Row], reader: Reader) -> list[tuple[Row, Question]]:
    left_out, path = Omissions(), rows[0].path
    found = [
        (each, question)
        for row in rows
        for each in (squad.question_rows(row) if squad.is_article(row) else [row])
        if (question := _pair(each, reader, left_out))
    ]
    if not found:
        but = f" but what is left out: {left_out}" if str(left_out) else ""
        raise UserError(f"{path} has no question with an answer{but}. Fill it, or leave it out.")
    left_out.report(f"the rows of {path}", reader.skipped)
    return found


def holds_questions(row: Row, reader: Reader) -> bool:
    asks = row.has(reader.column("question", row)) or row.has("messages") or squad.is_article(row)
    if not (asks or "text" in reader.columns):
        asks = _has_pair(row, reader)
    return asks and not row.has(reader.column("text", row))


def is_sheet_of_pairs(row: Row, reader: Reader) -> bool:
    """SQuAD's questions are about a passage, which is the thing to teach."""
    has_passage = squad.is_article(row) or (row.has("question") and row.has("context"))
    has_text = row.has("text") or "text" in reader.columns
    return _has_pair(row, reader) and not (has_passage or has_text)


def _has_pair(row: Row, reader: Reader) -> bool:
    asked = (reader.column("question"), *_QUESTIONS)
    answers = (reader.column("answer"), *_ANSWERS)
    is_chat = any(are_records(_cell(row, each)) for each in chats.COLUMNS)
    return is_chat or (any(map(row.has, asked)) and any(map(row.has, answers)))


def _pair(row: Row, reader: Reader, left_out: Omissions) -> Question | None:
    doc_id = row.optional(reader.column("doc_id", row))
    asked = _first_of(row, reader.column("question"), *_QUESTIONS)
    column = _first_of(row, reader.column("answer"), *_ANSWERS)
    if (messages := _messages(row, asked, column)) is not None:
        reader.interpreted.add(Path(row.path))
        if chats.is_marked_bad(row.cells):
            left_out.add("rejected answer")
            return None
        if not (exchange := chats.first_exchange(row, messages, left_out)):
            return None
        question, texts = exchange[0], [exchange[1]]
    else:
        given = _input(row, asked, column)
        question = (row.optional(asked) or "") if given else row.required(asked)
        unfit = _why_unfit(row, column)
        if given or unfit:
            reader.interpreted.add(Path(row.path))
        if unfit:
            left_out.add(unfit, question)
            return None
        question = f"{question}\n{given}".strip()
        if not _is_answerable(row) or not (texts := _answers(row, column)):
            return Question(question, (), doc_id, answerable=False)
    if column_key(column) == "completion" and _SEPARATOR.search(question):
        question = _SEPARATOR.sub("", question).rstrip()
        texts = [each.removesuffix(" END").removesuffix("###").strip() for each in texts]
    texts = [said for each in texts if (said := chats.without_reasoning(each, left_out))]
    if not texts:
        left_out.add("unanswered question", question)
        return None
    return Question(question, texts, doc_id)


def _input(row: Row, asked: str, answer: str) -> str:
    """What an instruction is to be carried out on."""
    column = _first_of(row, "input", "context") if column_key(asked) == "instruction" else "input"
    given = "" if column in map(column_key, (asked, answer)) else row.optional(column) or ""
    return "" if given.lower() in _NO_INPUT else given


def _why_unfit(row: Row, answer: str) -> str | None:
    history = _cell(row, "history")
    if history and isinstance(history, list):
        return "follow-up question"
    is_bad = chats.is_marked_bad(
        row.cells, _cell(row, answer), may_name_a_class=not row.has("completion")
    )
    return "rejected answer" if is_bad else None


def _first_of(row: Row, *columns: str) -> str:
    """With none of them, the error will name the first."""
    return next(filter(row.has, columns), columns[0])


def _messages(row: Row, asked: str, answer: str) -> list[Any] | None:
    """A whole conversation, or one that is parted into a prompt and its completion."""
    chat = _first_of(row, *chats.COLUMNS)
    if row.has(chat) and not (row.has(asked) and row.has(answer)):
        if not are_records(messages := _cell(row, chat)):
            raise row.error(f'"{chat}" must be a list of objects with "role" and "content".')
        chosen = _cell(row, "chosen")
        return chats.with_reply(messages, chosen) if chosen else list(messages)
    reply = _cell(row, answer)
    if column_key(answer) == "chosen" and are_records(reply) and not row.has(asked):
        return list(reply)
    prompt = _cell(row, asked)
    reply = [reply] if isinstance(reply, dict) and not row.has("answers") else reply
    speaks = are_records(reply) and any("role" in each or "from" in each for each in reply)
    if not (speaks or are_records(prompt)):
        return None
    if speaks and len(reply) > 1 and not are_records(prompt):  # It repeats the prompt.
        return list(reply)
    return [
        *(prompt if are_records(prompt) else [{"role": "user", "content": prompt}]),
        *(reply if speaks else [{"role": "assistant", "content": row.required(answer)}]),
    ]


def _answers(row: Row, column: str) -> list[str]:
    """None at all for SQuAD's impossible questions."""
    row.present(column)  # It names a missing column.
    answers = _cell(row, column)
    if isinstance(answers, dict) and isinstance(answers.get("text"), list):
        answers, is_squad = answers["text"], True
    else:
        is_squad = row.cells.get("is_impossible") is True
    if is_squad and not answers:
        return []
    if answers and are_records(answers):
        answers, is_squad = [each.get("text") for each in answers], True
    listed = answers if isinstance(answers, list) else [answers]
    texts = [row.filled(column, each) for each in listed or [None]]
    return list(dict.fromkeys(texts)) if is_squad else texts


def _is_answerable(row: Row) -> bool:
    cell = _cell(row, "answerable")
    if not (said := "" if cell is None else str(cell).strip().casefold()):
        return True
    if said not in _TRUTH:
        raise row.error(f'"answerable" is true or false, not "{said[:40]}". Mend it.')
    return _TRUTH[said]


def _cell(row: Row, column: str) -> Any:
    """In CSV a list is spelled out, as JSON or as Python. "[1, 2]" and "[citation]" are texts."""
    value = row.present(column) if row.has(column) else None
    if row.flat and isinstance(value, str) and value.strip().startswith(_SPELLED_OUT):
        for parse in (json.loads, ast.literal_eval):
            with suppress(*_NOT_A_LITERAL), warnings.catch_warnings(action="ignore"):
                return parse(value.strip())
    return value
