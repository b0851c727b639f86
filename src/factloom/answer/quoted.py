"""Answers that are a whole piece of a document: a list of steps, or what opens a section."""

import re
from collections.abc import Iterator
from textwrap import dedent

from factloom.answer.answer import Answer, Source
from factloom.answer.index import similarities
from factloom.answer.knowledge import KnowledgeBase
from factloom.answer.passages import Passage
from factloom.read.matching import exact_terms, terms_of

_FOR_A_LIST = re.compile(r"\b(?:steps|procedure|instructions|checklist|all the|^list)\b", re.I)
_HOW_TO = re.compile(r"how (?:to|(?:do|can|should) (?:i|we|you))\b", re.I)
_NOT_FOR_A_LIST = re.compile(r"how (?:many|much|long)\b|who|when|where|why|which of", re.I)
_ITEM = r"[ \t]*(?:[-*+]|\d+[.)])[ \t].*"
# An item goes on in the lines that follow it at once, and in those that are indented.
_LIST = re.compile(rf"^{_ITEM}(?:\s*\n{_ITEM}|\n(?!#)\S.*|\s*\n[ \t]+\S.*)*", re.MULTILINE)
_FOR_A_DEFINITION = re.compile(
    r"(?:(?:what|who)(?: is| are| was| were|['’]?s)|tell me about|what do you know about|describe"
    r"|explain|define) (.+)",
    re.I,
)
_PASSAGES = 8
_LEAST_SIMILARITY, _LEAST_SHARE_HELD = 0.5, 0.75


def procedure(knowledge: KnowledgeBase, question: str) -> Answer | None:
    """The list whose headings and opening words are what the question asks about, whole."""
    is_how_to = bool(_HOW_TO.match(question))
    if _NOT_FOR_A_LIST.match(question) or not (is_how_to or _FOR_A_LIST.search(question)):
        return None
    subject = _FOR_A_LIST.sub("", question)
    answers = []
    for hit in knowledge.search.worth_reading(question):
        for lead, source in _lists_in(hit.entry):
            # "How do I" may be after one of a list of options, so it takes only numbered steps.
            if subject == question and not source.text[0].isdigit():
                continue
            share = knowledge.search.index.ranking.share_held(subject, lead)
            (similarity,) = similarities(knowledge.search.embedder, question, [lead])
            chance = max(similarity, share if share >= _LEAST_SHARE_HELD else 0)
            strange = exact_terms(question) - terms_of(f"{lead} {source.text}")
            if chance >= _LEAST_SIMILARITY and not strange:
                answers.append(Answer(dedent(source.text), min(chance, 1), source=source))
    return max(answers, key=lambda each: each.confidence, default=None)


def definition(knowledge: KnowledgeBase, question: str) -> Answer | None:
    """The first statement under a title or a heading that is the very subject of the question."""
    if not ((asked := _FOR_A_DEFINITION.match(question)) and (subject := terms_of(asked[1]))):
        return None
    hits = knowledge.search.index.best(asked[1], _PASSAGES)
    named = [each.entry for each in hits if subject in map(terms_of, each.entry.headings)]
    if not named:
        return None
    first = min(named, key=lambda each: (each.document != named[0].document, each.lines[0].start))
    return Answer(first.lines[0].text, 1.0, source=first.source(*next(first.spans())))


def _lists_in(passage: Passage) -> Iterator[tuple[str, Source]]:
    """Each with its headings and the line that leads to it. It may reach beyond the passage."""
    document, start, end = passage.document, passage.lines[0].start, passage.lines[-1].end
    for found in _LIST.finditer(document.text):
        if found.start() < end and start < found.end() and "\n" in (text := found[0].strip()):
            lead = document.text[: found.start()].rstrip().rpartition("\n")[2]
            first = found.end() - len(found[0].lstrip())
            yield passage.heading + lead, Source(document.id, text, first, document.place_at(first))
