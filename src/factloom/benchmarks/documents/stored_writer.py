"""A writer whose work was done beforehand, so that a measurement needs no large model."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from factloom.benchmarks.documents.corpora import id_in_corpus
from factloom.errors import UserError
from factloom.material.items import Item
from factloom.read.corpus import Corpus, Document
from factloom.read.files import read_lines


class _Row(BaseModel):
    model_config = ConfigDict(str_min_length=1)
    doc_id: str


class _Fact(_Row):
    source: str
    answer: str
    questions: list[str] = Field(min_length=1)


class _Restatement(_Row):
    restated: str


_ROW: TypeAdapter[_Fact | _Restatement] = TypeAdapter(_Fact | _Restatement)


class StoredWriter:
    """Reads `KIND.jsonl` in a folder, for each kind. docs/benchmarks.md gives the rows."""

    def __init__(self, folder: Path, kinds: Mapping[str, Corpus]) -> None:
        self.name = f"stored:{folder.resolve().name}"
        self._items: dict[str | None, list[Item]] = {}
        for kind, corpus in kinds.items():
            for item in self._read(_file(folder, kind), kind, corpus):
                self._items.setdefault(item.doc_id, []).append(item)

    def write(self, documents: Sequence[Document], remarks: list[str]) -> Iterator[list[Item]]:
        if bare := [each.id for each in documents if each.id not in self._items]:
            remarks.append(
                f'Documents with no row in {self.name}: {len(bare):,}, the first "{bare[0]}".'
            )
        left = dict(self._items)  # Parts and paraphrases share an id, and the first gets the rows.
        return (left.pop(each.id, []) for each in documents)

    def _read(self, file: Path, kind: str, corpus: Corpus) -> Iterator[Item]:
        texts = {each.id: each.text for each in reversed(corpus.documents)}
        for number, line in enumerate(read_lines(file), start=1):
            if not line.strip():
                continue
            try:
                row = _ROW.validate_json(line)
            except ValidationError:
                raise UserError(
                    f"{file}, line {number}: a row has doc_id, and either restated or else "
                    "source, answer and a list of questions. Mend the row or remove it."
                ) from None
            source = row.source if isinstance(row, _Fact) else ""
            if row.doc_id not in texts or source not in texts[row.doc_id]:
                raise UserError(
                    f'{file}, line {number}: "{kind}" has no document "{row.doc_id}" that holds '
                    "this row's source. Give the documents that it was written from."
                )
            rests_on = id_in_corpus(kind, row.doc_id), source, self.name
            if isinstance(row, _Fact):
                for question in row.questions:
                    yield Item("question", *rests_on, question=question, answer=row.answer)
            else:
                yield Item("restatement", *rests_on, text=row.restated)


def find_stored_writer(name: str, kinds: Mapping[str, Corpus]) -> StoredWriter | None:
    """None if `name` is any other writer. A model's folder can be named as one too."""
    holds_rows = any(_file(Path(name), kind).is_file() for kind in kinds)
    return StoredWriter(Path(name), kinds) if holds_rows else None


def _file(folder: Path, kind: str) -> Path:
    return folder / f"{kind}.jsonl"
