"""Find the document that a question is about, where it does not say so itself."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property

from factloom.material.updating.edits import answers, topic_of
from factloom.read.corpus import Document, Question
from factloom.read.words import words


class Subjects:
    """Of documents that suit a question equally, the first is chosen."""

    def __init__(self, documents: Sequence[Document]) -> None:
        self._documents = documents

    def of(self, pair: Question) -> Document | None:
        weights: dict[int, float] = defaultdict(float)
        shared: Counter[int] = Counter()
        for word in sorted(topic_of(pair)):
            holders = self._holders.get(word, [])
            shared.update(holders)
            for place in holders:
                weights[place] += 1 / len(holders)
        if not weights:
            return None
        best = max(sorted(weights), key=lambda place: weights[place])
        document = self._documents[best]
        return document if shared[best] > 1 or answers(document.text, pair) else None

    @cached_property
    def _holders(self) -> dict[str, list[int]]:
        holders = defaultdict(list)
        for place, each in enumerate(self._documents):
            for word in set(words(f"{each.title or ''} {each.text}")):
                holders[word].append(place)
        return holders
