"""What a server tells of its knowledge: its documents, and a few questions to try."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice, zip_longest
from random import Random

from factloom.answer.answer import Answer
from factloom.answer.knowledge import KnowledgeBase
from factloom.material.items import Item
from factloom.read.corpus import Document
from factloom.read.matching import agree, is_refusal, key_of

_SHOWN, _TRIED = 4, 12
_LONGEST_BYTES = 150


@dataclass(frozen=True)
class Catalogue:
    documents: Mapping[str | None, Document] = field(default_factory=dict)
    trained: Mapping[str, str] = field(default_factory=dict)
    """Some questions that the model was trained on, with their answers."""

    async def questions_to_try(self, ask: Callable[[str], Awaitable[Answer]]) -> list[str]:
        """Those that the server gets right, unless there are none."""
        answers = await asyncio.gather(*map(ask, self.trained), return_exceptions=True)
        right = [
            question
            for (question, taught), given in zip(self.trained.items(), answers, strict=True)
            if isinstance(given, Answer) and agree(given.text, taught)
        ]
        return (right or list(self.trained))[:_SHOWN]


def catalogue_of(knowledge: KnowledgeBase) -> Catalogue:
    tests = {key_of(each.question) for each in knowledge.tests}
    tests |= {key_of(each.question) for each in knowledge.material if each.held_back}
    usable = (
        (each.question, each.answer)
        for each in _across_documents([each for each in knowledge.material if each.question])
        if len(each.question.encode()) <= _LONGEST_BYTES
        and not (key_of(each.question) in tests or is_refusal(each.answer))
    )
    trained = dict(islice(usable, _TRIED))
    return Catalogue({each.id: each for each in knowledge.documents}, trained)


def _across_documents(items: list[Item]) -> Iterator[Item]:
    """In a fixed, shuffled order, with the documents taking turns."""
    groups: dict[str | None, list[Item]] = {}
    for item in Random(0).sample(items, len(items)):
        groups.setdefault(item.doc_id, []).append(item)
    return (each for turn in zip_longest(*groups.values()) for each in turn if each)
