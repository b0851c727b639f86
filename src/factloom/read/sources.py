"""Gather a corpus from what a caller passes: paths, or objects made in Python."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from factloom.console import counted
from factloom.errors import UserError
from factloom.read.corpus import Corpus, Document, Question
from factloom.read.documents import documents_of, read_documents
from factloom.read.files import PathLike
from factloom.read.questions import questions_of, read_questions
from factloom.read.reader import Reader
from factloom.read.tables.rows import typed_rows

DocumentSource = PathLike | Document | Iterable[PathLike | Document | Mapping[str, Any]]
QuestionSource = PathLike | Iterable[Question | Mapping[str, Any]]

_QUESTION_ROWS = "The questions"
_SHIPPED = Path(__file__).parent / "shipped"
SAMPLE_DOCUMENTS = _SHIPPED / "sample"
SAMPLE_QUESTIONS = _SHIPPED / "sample_questions.jsonl"
GENERAL_TEXT = _SHIPPED / "general_text.txt"
GENERAL_QUESTIONS = _SHIPPED / "general_questions.jsonl"
"""Shown in a prompt, as the form of an answer."""
GENERAL_KNOWLEDGE = _SHIPPED / "general_knowledge.jsonl"
"""Asked before and after training."""


def gather_corpus(
    documents: DocumentSource,
    questions: QuestionSource | None = None,
    examples: QuestionSource | None = None,
    reader: Reader | None = None,
) -> Corpus:
    """Read and check everything, so that a mistake shows before any model is loaded."""
    reader = reader or Reader()
    sources = (
        [documents] if isinstance(documents, str | os.PathLike | Document) else _listed(documents)
    )
    read = read_documents(_paths(sources), reader, _paths([questions]), _paths([examples]))
    given = [each for each in sources if isinstance(each, Document)]
    for number, document in enumerate(given, start=1):
        if not document.text.strip():
            raise UserError(f"Document {document.id or number} has no text. Fill it or remove it.")
        read.append(document if document.id else replace(document, id=f"document {number}"))
    records = [each for each in sources if isinstance(each, Mapping)]
    if len(_paths(sources)) + len(given) + len(records) < len(sources):
        raise UserError("A document is a path, a Document, or a row such as {'text': '...'}.")
    if rows := list(typed_rows("The documents", records)):
        read += documents_of(rows, "rows", reader)
    if not read:
        raise UserError("No documents were given. Name a file or a folder.")
    taught = [] if examples is None else _gather_examples(examples, reader)
    known = {each.question for each in taught}
    asked = () if questions is None else gather_questions(questions, reader)
    for name, source in (("examples", examples), ("questions", questions)):
        # Rows that were made in Python go by this name.
        path = Path(source if isinstance(source, str | os.PathLike) else _QUESTION_ROWS)
        if source is not None and path in reader.interpreted:
            reader.open_to_reading.add(name)
    return Corpus(
        documents=read,
        examples=[*taught, *(each for each in reader.pairs if each.question not in known)] or (),
        questions=asked,
        files=reader.read,
        skipped=reader.skipped,
        origins=reader.origins,
    )


def gather_questions(source: QuestionSource, reader: Reader) -> list[Question]:
    if isinstance(source, str | os.PathLike):
        return read_questions(Path(source), reader)
    given = _listed(source)
    questions = [each for each in given if not isinstance(each, Mapping)]
    if rows := list(typed_rows(_QUESTION_ROWS, (e for e in given if isinstance(e, Mapping)))):
        questions += (question for _, question in questions_of(rows, reader))
    if not questions:
        raise UserError("The list of questions is empty. Fill it, or leave it out.")
    for number, each in enumerate(questions, start=1):
        if (each.answerable and not each.answers) or not all(
            text.strip() for text in (each.question, *each.answers)
        ):
            raise UserError(f"Question {number} lacks its text or an answer. Fill it or remove it.")
    return questions


def _gather_examples(source: QuestionSource, reader: Reader) -> list[Question]:
    pairs = gather_questions(source, reader)
    if not (examples := [each for each in pairs if each.answerable]):
        raise UserError("None of the examples has an answer. Fill them, or leave them out.")
    if unanswered := len(pairs) - len(examples):
        reader.skipped[counted(unanswered, "example")] = "marked as having no answer"
    return examples


def _listed(source: Iterable[Any]) -> list[Any]:
    if isinstance(source, Mapping):  # Its keys would pass for paths.
        raise UserError("Give a list of rows, or one split of a dataset, and not a mapping.")
    return list(source)


def _paths(sources: Iterable[object]) -> list[Path]:
    return [Path(each) for each in sources if isinstance(each, str | os.PathLike)]
