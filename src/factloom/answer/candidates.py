"""Gather the answers that the model, the reader and the written questions offer, with evidence."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import filterfalse

from factloom.answer.answer import Answer, Source
from factloom.answer.index import Hit
from factloom.answer.knowledge import KnowledgeBase, Written
from factloom.answer.marking import locate
from factloom.answer.passages import Passage
from factloom.answer.search import rank_of
from factloom.model.reader import Span
from factloom.read.matching import (
    exact_terms,
    is_yes_or_no,
    opposes,
    overlap,
    share_in,
    terms_of,
    words_of,
)

_NEIGHBOURS, _OFFERED_BY_NEIGHBOURS = 12, 3
_LIKELY_HOLDERS = 8
_AGREEING = 0.5
_SHARPNESS_OF_VOTES = 4
_BLANK_VOTE_BEHIND = 0.5
"""One vote is for no answer. Its score is this far under the best passage's."""
_BARELY_ALIKE = 0.6


@dataclass(frozen=True, slots=True)
class Candidate:
    text: str
    source: Source
    evidence: dict[str, float]
    """What the decision weighs."""


@dataclass(frozen=True, slots=True)
class _Placed:
    """An answer, where it stands in a passage."""

    text: str
    hit: Hit[Passage]
    start: int
    end: int


def span_candidates(knowledge: KnowledgeBase, question: str, said: Answer) -> list[Candidate]:
    """Words that no passage holds are no candidate, so every answer has a source."""
    if not (hits := knowledge.search.worth_reading(question)):
        return []
    neighbours = knowledge.written.best(question, _NEIGHBOURS)
    offered = list(_offered(knowledge, question, said, neighbours, hits))
    read = {each.entry: each for each in [*hits, *(each.hit for each in offered)]}
    spans = {passage: knowledge.search.read(question, passage) for passage in read}
    by_reader = [_picked(read[passage], span) for passage, span in spans.items()]
    readers_best = max(by_reader, key=lambda each: rank_of(spans[each.hit.entry], each.hit))
    votes = [math.exp(_SHARPNESS_OF_VOTES * each.score) for each in neighbours]
    # Where little was written, even the nearest question is about something else.
    turnout = sum(votes) + math.exp(_SHARPNESS_OF_VOTES * (hits[0].score - _BLANK_VOTE_BEHIND))

    def candidate(placed: _Placed) -> Candidate:
        passage, span = placed.hit.entry, spans[placed.hit.entry]
        source = passage.source(placed.start, placed.end)
        margin = span.margin_within(placed.start, placed.end)
        reader = _agreement(placed.text, readers_best.text)
        agreeing = [_agreement(placed.text, each.entry.answer) for each in neighbours]
        voted = sum(map(math.prod, zip(votes, agreeing, strict=True))) / turnout
        backers = [n for n, share in zip(neighbours, agreeing, strict=True) if share >= _AGREEING]
        # Written questions lend their words to their own answer alone.
        lent = " ".join(each.entry.text for each in backers)
        evidence = {
            "model": _agreement(placed.text, said.text) * said.confidence,
            "reader": reader,
            "sure reader": reader / (1 + math.exp(-margin / 4)),
            "margin": margin / 10,
            "behind the best span": (span.margin - margin) / 10,
            "votes": voted,
            "close votes": voted * closeness(backers),
            "echo": _echo(placed.text, question),
            "length": math.log(len(words_of(placed.text)) or 1),
        }
        near = f"{passage.heading}{source.text} {lent}"
        evidence |= coverage(knowledge, question, near, f"{passage.text} {lent}")
        return Candidate(placed.text, source, evidence)

    # Only a question that gives a choice holds its own answer.
    return [
        candidate(each)
        for each in dict.fromkeys([*offered, *by_reader])
        if _echo(each.text, question) < 1 or " or " in question
    ]


def closeness(neighbours: Sequence[Hit[Written]]) -> float:
    """From 0 to 1: how like the question the likest of them is."""
    likest = max([_BARELY_ALIKE, *(each.similarity for each in neighbours)])
    return (likest - _BARELY_ALIKE) / (1 - _BARELY_ALIKE)


def coverage(knowledge: KnowledgeBase, question: str, near: str, around: str) -> dict[str, float]:
    """How far the text near an answer, and that around it, is about what the question names."""
    is_about_another = exact_terms(question) - terms_of(around) or opposes(question, near)
    return {
        "question near": knowledge.search.index.ranking.share_held(question, near),
        "about another": float(bool(is_about_another)),
    }


def _offered(
    knowledge: KnowledgeBase,
    question: str,
    said: Answer,
    neighbours: Sequence[Hit[Written]],
    hits: Sequence[Hit[Passage]],
) -> Iterator[_Placed]:
    """By the model, and by the written questions that are most like this one."""
    index = knowledge.search.index
    texts = [] if said.abstained else [said.text]
    texts += [each.entry.answer for each in neighbours[:_OFFERED_BY_NEIGHBOURS]]
    for text in dict.fromkeys(filterfalse(is_yes_or_no, texts)):
        # The answer helps to find its passage, where the question has other words.
        likely = index.at(question, index.ranking.best(f"{question} {text}", _LIKELY_HOLDERS))
        for hit in sorted([*hits, *likely], key=lambda each: -each.score):
            if place := locate(text, hit.entry, terms_of(question)):
                yield _Placed(text, hit, *place)
                break


def _picked(hit: Hit[Passage], span: Span) -> _Placed:
    return _Placed(span.words_in(hit.entry.text), hit, span.start, span.end)


def _agreement(one: str, other: str) -> float:
    return overlap(words_of(one), words_of(other))


def _echo(answer: str, question: str) -> float:
    """The share of its words that the question has too."""
    return share_in(words_of(question), said) if (said := words_of(answer)) else 1
