"""SQuAD's nested form: articles hold paragraphs, and paragraphs hold questions."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from factloom.read.tables.rows import Row, are_records


def is_article(row: Row) -> bool:
    paragraphs = row.cells.get("paragraphs")
    return are_records(paragraphs) and not (row.has("text") or row.has("question"))


def paragraph_rows(article: Row) -> Iterator[Row]:
    """A row for each paragraph, with `text`, `title`, `id` and `qas`."""
    title = article.optional("title")
    paragraphs: Any = article.cells["paragraphs"]
    for number, paragraph in enumerate(paragraphs, start=1):
        cells = {
            "text": paragraph.get("context"),
            "title": title and title.replace("_", " "),
            "id": f"{title or 'article'} {article.line}.{number}",
            "qas": paragraph.get("qas") or [],
        }
        yield replace(article, cells=cells)


def question_rows(article: Row) -> Iterator[Row]:
    for paragraph in paragraph_rows(article):
        questions: Any = paragraph.cells["qas"]
        if not are_records(questions):
            raise article.error('"qas" must be a list of objects. Mend it.')
        for question in questions:
            yield replace(article, cells={**question, "doc_id": paragraph.cells["id"]})
