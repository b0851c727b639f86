"""Read the dataset's own files."""

from dataclasses import dataclass
from pathlib import Path

from factloom.errors import UserError
from factloom.read.corpus import Document, Question
from factloom.read.questions import read_questions
from factloom.read.reader import Reader
from factloom.read.tables.json_files import read_json_lines


@dataclass(frozen=True)
class Split:
    articles: list[Document]
    questions: list[Question]

    def __getitem__(self, part: slice) -> "Split":
        """Some of the articles, with the questions about them."""
        ids = {article.id for article in self.articles[part]}
        return Split(self.articles[part], [each for each in self.questions if each.doc_id in ids])


def read_split(folder: Path, split: str) -> Split:
    """Read "train" or "test" from the folder that holds both."""
    files = folder / f"wiki2023_film_{split}"
    if not files.is_dir():
        raise UserError(
            f"{folder} has no folder {files.name}. --data is the folder that holds "
            "wiki2023_film_train and wiki2023_film_test, each with doc.jsonl and qa.jsonl."
        )
    articles = [
        Document(row.required("text"), row.required("title"), row.required("wiki_id"))
        for row in read_json_lines(files / "doc.jsonl")
    ]
    questions = read_questions(files / "qa.jsonl", Reader(columns={"doc_id": "wiki_id"}))
    ids = {article.id for article in articles}
    if stray := next((each for each in questions if each.doc_id not in ids), None):
        raise UserError(
            f'{files / "qa.jsonl"}: "{stray.question}" has no wiki_id that is in doc.jsonl. '
            "Mend the row or remove it."
        )
    return Split(articles, questions)
