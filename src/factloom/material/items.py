"""Material: all that a run trains on, as items. docs/material.md describes them for users."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from factloom.read.corpus import Document, Question

Kind = Literal["passage", "restatement", "question", "example"]
USER = "user"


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
    paraphrase: int = 0
    """Which of the documents with this id it comes from."""
    earlier: bool = False
    """Whether an earlier run taught it, so that this one only rehearses it."""
    held_back: bool = False
    """Whether it is kept out of training, because it serves as a test."""


Material = Sequence[Item]


@dataclass(slots=True)
class DocumentItems:
    doc_id: str | None
    passages: list[Item] = field(default_factory=list)
    restatements: list[Item] = field(default_factory=list)
    questions: list[Item] = field(default_factory=list)

    @property
    def document(self) -> Document:
        """The passages as one text again, so that training can cut it to suit its model."""
        texts = [each.text for each in self.passages]
        # A passage ends with its own white space, unless a user wrote it.
        spaced = [text if text[-1].isspace() else f"{text}\n\n" for text in texts[:-1]]
        title = next((each.title for each in self.passages if each.title), None)
        return Document("".join([*spaced, *texts[-1:]]), title, self.doc_id)


def by_document(items: Iterable[Item]) -> list[list[DocumentItems]]:
    """For each id, in order of first appearance, the items of each of its paraphrases."""
    groups: dict[str | None, dict[int, DocumentItems]] = {}
    for item in items:
        if item.kind != "example" and not item.held_back:
            group = groups.setdefault(item.doc_id, {})
            own = group.get(item.paraphrase) or DocumentItems(item.doc_id)
            group[item.paraphrase] = own
            lists = {"passage": own.passages, "restatement": own.restatements}
            lists.get(item.kind, own.questions).append(item)
    return [[group[number] for number in sorted(group)] for group in groups.values()]


def wordings_by_fact(items: Iterable[Item]) -> list[list[Item]]:
    """The questions of one document that share a source and an answer."""
    facts: dict[tuple[str, str], list[Item]] = {}
    for item in items:
        if item.question:
            facts.setdefault((item.source or item.question, item.answer), []).append(item)
    return list(facts.values())


def examples_in(items: Iterable[Item], *, earlier: bool = False) -> list[Item]:
    examples = (each for each in items if each.kind == "example" and not each.held_back)
    return [each for each in examples if each.earlier == earlier]


def held_back_in(items: Iterable[Item]) -> list[Question]:
    held = (each for each in items if each.held_back and not (each.earlier and each.by == USER))
    return [Question(each.question, each.answer, each.doc_id) for each in held]
