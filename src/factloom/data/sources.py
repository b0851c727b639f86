"""Gather a corpus from what a caller passes: paths, or objects made in Python."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from factloom.data.corpus import Corpus, Document, Question, group_paraphrases
from factloom.data.documents import read_documents
from factloom.data.files import PathLike
from factloom.data.questions import read_questions
from factloom.errors import UserError

DocumentSource = PathLike | Document | Iterable[PathLike | Document]
QuestionSource = PathLike | Iterable[Question]

_SHIPPED = Path(__file__).parent / "shipped"
SAMPLE_DOCUMENTS = _SHIPPED / "sample"
SAMPLE_QUESTIONS = _SHIPPED / "sample_questions.jsonl"
GENERAL_TEXT = _SHIPPED / "general_text.txt"
GENERAL_QUESTIONS = _SHIPPED / "general_questions.jsonl"


def gather_corpus(
    documents: DocumentSource,
    questions: QuestionSource | None = None,
    examples: QuestionSource | None = None,
) -> Corpus:
    """Read and check everything, so that a mistake shows before any model is loaded."""
    sources = [documents] if isinstance(documents, str | os.PathLike | Document) else [*documents]
    read, skipped = read_documents(Path(each) for each in sources if not isinstance(each, Document))
    given = [each for each in sources if isinstance(each, Document)]
    for number, document in enumerate(given, start=1):
        if not document.text.strip():
            raise UserError(f"Document {document.id or number} has no text. Fill it or remove it.")
        read.append(document if document.id else replace(document, id=f"document {number}"))
    if not read:
        raise UserError("No documents were given. Name a file or a folder.")
    return Corpus(
        documents=read,
        examples=() if examples is None else gather_questions(examples),
        questions=() if questions is None else gather_questions(questions),
        skipped=skipped,
    )


def gather_questions(source: QuestionSource) -> list[Question]:
    if isinstance(source, str | os.PathLike):
        return read_questions(Path(source))
    questions = list(source)
    if not questions:
        raise UserError("The list of questions is empty. Fill it, or leave it out.")
    for number, each in enumerate(questions, start=1):
        if not each.answers or not all(text.strip() for text in (each.question, *each.answers)):
            raise UserError(f"Question {number} lacks its text or an answer. Fill it or remove it.")
    return questions


def remarks_on(corpus: Corpus) -> list[str]:
    """What a user should know about their data before trusting a result."""
    remarks = [f"Skipped {path}: {reason}." for path, reason in corpus.skipped.items()]
    if shared := [group for group in group_paraphrases(corpus.documents) if len(group) > 1]:
        remarks.append(
            "Rows that share an id count as paraphrases of one document. Ids so shared: "
            f'{len(shared):,}, the first "{shared[0][0].id}".'
        )
    taught = {example.question.casefold() for example in corpus.examples}
    if leaked := [each for each in corpus.questions if each.question.casefold() in taught]:
        remarks.append(
            f"The scores will be too high: {len(leaked):,} of the questions are also examples, "
            f'the first "{leaked[0].question}".'
        )
    return remarks
