"""What a model is given to read beside a question: its document, or what search finds."""

from collections.abc import Sequence
from functools import cached_property

from factloom.answer.search import Found, SearchIndex
from factloom.data.corpus import Document, Question
from factloom.data.normalising import strict_words
from factloom.data.passages import heading_of
from factloom.errors import UserError
from factloom.models.encoding import Codec
from factloom.models.prompts import PromptFormat

_LIKELY_HOLDERS = 20
_HELD_SHARE = 0.8  # People's answers often differ from the text by a word or so.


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

    def search(
        self, question: Question, count: int, codec: Codec, prompt_format: PromptFormat
    ) -> list[Found]:
        return self._index.to_read(question.question, count, codec, prompt_format)

    def hit(self, question: Question, found: Sequence[Found]) -> bool | None:
        """Whether `found` holds the answer, or None if no passage does, as none holds a "yes".

        Where the question names its document, only that one's passages count.
        """
        answers = [set(strict_words(each)) for each in question.answers]
        answers = [each for each in answers if each not in ({"yes"}, {"no"})]
        doc_id = question.doc_id if question.doc_id in self._by_id else None

        def holds(passage: Found) -> bool:
            held = set(strict_words(passage.text))
            enough = any(len(each & held) >= _HELD_SHARE * len(each) for each in answers)
            return enough and doc_id in (None, passage.doc_id)

        if any(map(holds, found)):
            return True
        likely = (p for each in question.answers for p in self._index.search(each, _LIKELY_HOLDERS))
        return (
            False if any(map(holds, self._index.passages[doc_id] if doc_id else likely)) else None
        )

    @cached_property
    def _by_id(self) -> dict[str | None, Document]:
        return {each.id: each for each in self._documents}

    @cached_property
    def _index(self) -> SearchIndex:
        return SearchIndex(self._documents)
