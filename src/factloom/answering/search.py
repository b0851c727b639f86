"""BM25 over a corpus's passages. It needs no model, and knows no language."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import regex

from factloom.data.corpus import Document
from factloom.data.passages import heading_of, split_at_headings, split_document
from factloom.data.words import UNSPACED, words

# Bytes, since a script with fewer characters to a thought has more bytes to a character.
_PASSAGE_BYTES = 600
_IS_UNSPACED = regex.compile(f"[{UNSPACED}]").match


@dataclass(frozen=True, slots=True)
class Found:
    doc_id: str | None
    text: str
    """Under its document's title and its headings."""


class SearchIndex:
    def __init__(self, documents: Sequence[Document]) -> None:
        import bm25s  # It brings scipy, which takes a second to import.

        self._all = [passage for each in documents for passage in _passages(each)]
        self.passages: dict[str | None, list[Found]] = defaultdict(list)
        for passage in self._all:
            self.passages[passage.doc_id].append(passage)
        self._index = bm25s.BM25()
        # bm25s cannot index a corpus without a single word.
        terms = [_terms(each.text) or [" "] for each in self._all]
        self._index.index(terms, show_progress=False)

    def search(self, question: str, count: int) -> list[Found]:
        """Up to `count` passages, the best first. Each shares a word with the question."""
        if not (terms := self._index.get_tokens_ids(_terms(question))):
            return []
        scores = self._index.get_scores_from_ids(terms)
        best = (-scores).argsort(kind="stable")[:count]
        return [self._all[place] for place in best if scores[place] > 0]


def _passages(document: Document) -> Iterator[Found]:
    def fits(text: str) -> bool:
        return len(text.encode()) <= _PASSAGE_BYTES

    for part in split_at_headings(document, fits):
        for text in split_document(replace(part, title=None), fits):
            yield Found(document.id, heading_of(part) + text)


def _terms(text: str) -> list[str]:
    """Where there are no spaces, pairs of characters stand in for words."""
    found = words(text)
    pairs = [a + b for a, b in pairwise(found) if _IS_UNSPACED(a) and _IS_UNSPACED(b)]
    return found + pairs
