"""What the documents give for a question: its own document, or what search answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from factloom.answer.answer import Answer
from factloom.answer.index import Index
from factloom.answer.passages import Passage, passages_of
from factloom.answer.search import Search
from factloom.console import Narrator
from factloom.data.corpus import Document, Question
from factloom.data.normalising import strict_words
from factloom.data.passages import heading_of
from factloom.errors import UserError
from factloom.run.records import SearchModels

_LIKELY_HOLDERS = 20
_HELD_SHARE = 0.8  # People's answers often differ from the text by a word or so.


@dataclass(frozen=True)
class Searched:
    answers: list[Answer]
    hits: list[bool | None]
    models: SearchModels


class Library:
    def __init__(self, documents: Sequence[Document]) -> None:
        self._documents = documents

    def book(self, question: Question) -> str | None:
        if document := self._by_id.get(question.doc_id):
            return heading_of(document) + document.text
        if question.answerable:
            raise UserError(
                f'An open-book test needs each question\'s document, but "{question.question}" '
                "has no doc_id that matches one. Give it the document's id."
            )
        return None

    def search(self, questions: Sequence[Question], count: int, narrator: Narrator) -> Searched:
        """Its models are let go afterwards, to leave their memory for training."""
        search, texts = Search(self._documents, narrator), [each.question for each in questions]
        with narrator.track("Asking search", len(texts)) as advance:
            found = search.find_all(texts, count, advance)
        pairs = list(zip(questions, found, strict=True))
        return Searched(
            [each.guess(question.question) for question, each in pairs],
            [self._hit(question, each.passages, search.index) for question, each in pairs],
            search.models,
        )

    def _hit(self, question: Question, found: Sequence[Passage], index: Index) -> bool | None:
        """Whether `found` holds the answer, or None if no passage does, as none holds a "yes".

        Where the question names its document, only that one's passages count.
        """
        answers = [set(strict_words(each)) for each in question.answers]
        answers = [each for each in answers if each not in ({"yes"}, {"no"})]
        doc_id = question.doc_id if question.doc_id in self._by_id else None

        def holds(passage: Passage) -> bool:
            held = set(strict_words(passage.text))
            enough = any(len(each & held) >= _HELD_SHARE * len(each) for each in answers)
            return enough and doc_id in (None, passage.document.id)

        if any(map(holds, found)):
            return True
        if doc_id:
            likely = passages_of(self._by_id[doc_id])
        else:
            likely = (h.passage for a in question.answers for h in index.best(a, _LIKELY_HOLDERS))
        return False if any(map(holds, likely)) else None

    @cached_property
    def _by_id(self) -> dict[str | None, Document]:
        return {each.id: each for each in self._documents}
