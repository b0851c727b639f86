"""Material: all that a run trains on, as items. docs/material.md describes them for users."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import ConfigDict, NonNegativeInt, with_config

from factloom.read.corpus import Corpus, Document, Question, group_paraphrases

Kind = Literal["passage", "restatement", "question", "example"]
Key = tuple[str | None, int]
"""A document's id, and which of its paraphrases it is."""
USER = "user"

_PASSAGE_CHARACTERS = 2000
_NOT_SPACE, _SPACE = re.compile(r"\S|\Z"), re.compile(r"\s|\Z")


@with_config(ConfigDict(extra="forbid", coerce_numbers_to_str=True))
@dataclass(frozen=True, slots=True)
class Item:
    """A passage or a restatement has `text`. A question or an example has the other two."""

    kind: Kind
    doc_id: str | None = None
    source: str = ""
    """The words of the document that it rests on, exactly as they stand there."""
    by: str = USER
    title: str | None = None
    text: str = ""
    question: str = ""
    answer: str = ""
    paraphrase: NonNegativeInt = 0
    """Which of the documents with this id it comes from."""
    earlier: bool = False
    """Whether an earlier run taught it, so that this one only rehearses it."""
    held_back: bool = False
    """Whether it is kept out of training, because it serves as a test."""

    @property
    def key(self) -> Key | None:
        """None for an example, and for a user's question that names no document."""
        is_apart = self.kind == "example" or self.doc_id is None
        return None if is_apart else (self.doc_id, self.paraphrase)


Material = Sequence[Item]


@dataclass(slots=True)
class DocumentItems:
    doc_id: str | None
    passages: list[Item]
    restatements: list[Item]
    questions: list[Item]

    @classmethod
    def of(cls, doc_id: str | None, items: Material) -> "DocumentItems":
        kinds = "passage", "restatement", "question"
        return cls(doc_id, *([each for each in items if each.kind == kind] for kind in kinds))

    @property
    def document(self) -> Document:
        """The passages as one text again, so that training can cut it to suit its model."""
        texts = [each.text for each in self.passages]
        # A passage ends with its own white space, unless a user wrote it.
        spaced = [text if text[-1].isspace() else f"{text}\n\n" for text in texts[:-1]]
        title = next((each.title for each in self.passages if each.title), None)
        return Document("".join([*spaced, *texts[-1:]]), title, self.doc_id)


def documents_by_key(corpus: Corpus) -> dict[Key, Document]:
    """Those that are only rehearsed come first. One without an id is named by its place."""
    rehearsed = corpus.earlier.documents if corpus.earlier else ()
    return {
        (doc_id, paraphrase): each if each.id else replace(each, id=doc_id)
        for place, group in enumerate(group_paraphrases([*rehearsed, *corpus.documents]), start=1)
        for doc_id in [group[0].id or f"document {place}"]
        for paraphrase, each in enumerate(group)
    }


def passages_of(document: Document) -> Iterator[Item]:
    """Pieces of a size to read and edit, which join to exactly the document's text."""
    text, start = document.text, 0

    def next_at(pattern: re.Pattern[str], place: int) -> int:
        return next(pattern.finditer(text, place)).start()

    while start < len(text):
        first = next_at(_NOT_SPACE, start)
        limit = first + _PASSAGE_CHARACTERS
        breaks = (text.rfind(mark, first, limit) for mark in ("\n\n", "\n") if limit < len(text))
        end = next_at(_NOT_SPACE, next((at for at in breaks if at > 0), next_at(_SPACE, limit)))
        piece, start = text[start:end], end
        yield Item("passage", document.id, piece, "document", document.title, piece)


def example_item(example: Question) -> Item:
    return Item("example", example.doc_id, question=example.question, answer=example.answers[0])


def by_document(items: Iterable[Item]) -> list[list[DocumentItems]]:
    """For each id, in order of first appearance, the items of each of its paraphrases."""
    groups: dict[str | None, dict[int, list[Item]]] = defaultdict(lambda: defaultdict(list))
    for item in items:
        if item.kind != "example" and not item.held_back:
            groups[item.doc_id][item.paraphrase].append(item)
    return [[DocumentItems.of(i, group[n]) for n in sorted(group)] for i, group in groups.items()]


def wordings_by_fact(items: Iterable[Item]) -> list[list[Item]]:
    """The questions that share a document, a source and an answer."""
    facts = defaultdict(list)
    for item in items:
        if item.question:
            facts[item.doc_id, item.source or item.question, item.answer].append(item)
    return list(facts.values())


def examples_in(items: Iterable[Item], *, earlier: bool = False) -> list[Item]:
    examples = (each for each in items if each.kind == "example" and not each.held_back)
    return [each for each in examples if each.earlier == earlier]


def held_back_in(items: Iterable[Item]) -> list[Question]:
    held = (each for each in items if each.held_back and not (each.earlier and each.by == USER))
    return [Question(each.question, each.answer, each.doc_id) for each in held]
