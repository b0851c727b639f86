"""BM25 over a corpus's passages. It needs no model, and knows no language."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import regex

from factloom.data.corpus import Document
from factloom.data.passages import heading_of, split_at_headings, split_document
from factloom.data.words import UNSPACED, words
from factloom.models.encoding import Codec
from factloom.models.prompts import PromptFormat
from factloom.run.recipes import load_recipe

PASSAGES_READ = load_recipe("search").evaluation.search
"""By the untrained rival, and by a taught model in the mode `search`."""
# Bytes, since a script with fewer characters to a thought has more bytes to a character.
_PASSAGE_BYTES = 600
_IS_UNSPACED = regex.compile(f"[{UNSPACED}]").match


@dataclass(frozen=True, slots=True)
class Found:
    doc_id: str | None
    text: str
    """Under its document's title and its headings."""


class Ranking:
    """Texts, ranked by the words that they share with a query."""

    def __init__(self, texts: Sequence[str]) -> None:
        import bm25s  # It brings scipy, which takes a second to import.

        self._index = bm25s.BM25()
        # bm25s cannot index a corpus without a single word.
        self._index.index([_terms(each) or [" "] for each in texts or [""]], show_progress=False)

    def best(self, query: str, count: int) -> list[int]:
        """The places of up to `count` texts, the best first. Each shares a word with the query."""
        if not (terms := self._index.get_tokens_ids(_terms(query))):
            return []
        scores = self._index.get_scores_from_ids(terms)
        best = (-scores).argsort(kind="stable")[:count]
        return [int(place) for place in best if scores[place] > 0]


class SearchIndex:
    def __init__(self, documents: Sequence[Document]) -> None:
        self._all = [passage for each in documents for passage in _passages(each)]
        self.passages: dict[str | None, list[Found]] = defaultdict(list)
        for passage in self._all:
            self.passages[passage.doc_id].append(passage)
        self._ranking = Ranking([each.text for each in self._all])

    def search(self, question: str, count: int) -> list[Found]:
        return [self._all[place] for place in self._ranking.best(question, count)]

    def to_read(
        self, question: str, count: int, codec: Codec, prompt_format: PromptFormat
    ) -> list[Found]:
        """The best passages, as many as leave the model room for its answer."""
        found = self.search(question, count)
        room = codec.context_length - prompt_format.max_reply_tokens
        while found and len(codec.question(prompt_format, question, joined(found))) > room:
            found.pop()
        return found


def joined(found: Sequence[Found]) -> str:
    """The best passage comes last, next to the question."""
    return "\n\n".join(each.text for each in reversed(found))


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
