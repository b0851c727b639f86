"""A stand-in for questions: can the model finish a fact after words that training never used?

Zhu et al. found that this ability rises with the ability to answer questions. The context here is
a frame that no recipe trains on, the document's subject, and the last few words before the fact.
Earlier names and numbers are cut away, so that reciting the document does not help.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from factloom.evaluation.facts import (
    Fact,
    find_facts,
    is_content_word,
    is_name_or_number,
    short_subject,
)
from factloom.read.corpus import Document

_MOST_LEAD_IN_WORDS = 4


@dataclass(frozen=True, slots=True)
class FactTest:
    context: str
    answer: str
    document: Document


def fact_tests(document: Document) -> list[FactTest]:
    """Test each fact that has a lead-in of its own: after a shared one, either answer is fair."""
    tests: dict[str, FactTest | None] = {}
    for test in _candidates(document):
        tests[test.context] = None if test.context in tests else test
    return [test for test in tests.values() if test]


def _candidates(document: Document) -> Iterator[FactTest]:
    for fact in find_facts(document.text, document.title):
        lead_in = _lead_in(fact)
        context = f"One more detail about {short_subject(fact.subject) or 'this'}: {lead_in}"
        if lead_in and fact.text.casefold() not in context.casefold():
            yield FactTest(context, fact.text, document)


def _lead_in(fact: Fact) -> str:
    """The words just before a fact, or nothing if they would not say which fact is meant."""
    taken: list[str] = []
    for word in reversed(fact.before.split()[-_MOST_LEAD_IN_WORDS:]):
        if not word[0].isalnum() or is_name_or_number(word):
            break
        taken.insert(0, word)
    says_what = any(map(is_content_word, taken)) and fact.before.endswith(" ")
    return " ".join(taken) if says_what else ""
