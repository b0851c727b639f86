"""A stand-in for questions: can the model finish a fact after words that training never used?

Zhu et al. found that this ability rises with the ability to answer questions. The context here is
a frame that no recipe trains on, the document's subject, and the last few words before the fact.
Earlier names and numbers are cut away, so that reciting the document does not help.

A fact is a name, a date or a quantity. The patterns lean on capital letters and on English function
words. A sentence in which they find nothing offers its runs of ordinary words instead.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import regex

from factloom.read.corpus import Document, Question, without_paraphrases
from factloom.read.segments import split_sentences
from factloom.read.words import FUNCTION_WORDS

_MONTH = "(?:January|February|March|April|May|June|July|August|September|October|November|December)"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_DATE = (
    rf"(?:{_DAY}\ (?:of\ )?{_MONTH}|{_MONTH}\ {_DAY}\b)(?:,?\ \d{{4}})?|{_MONTH}\ \d{{4}}"
    r"|\d{4}-\d\d-\d\d|(?:1[0-9]|20)\d\ds?"
)
_NUMBER_WORD = (
    "(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh"
    "|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty(?:-[a-z]+)?|hundred|thousand|million)"
)
_UNIT = r"\ (?!\L<function_words>\b)\p{Ll}+"
_QUANTITY = rf"(?:\p{{Sc}}?\d+(?:[.,:]\d+)*(?:%|\p{{L}}+)?|{_NUMBER_WORD})(?:\ {_NUMBER_WORD})*\b%?"
_INITIALS = r"(?:(?:\p{Lu}|St|Dr|Mr|Mrs|Ms|Mt|Prof)\.\ ?)*"
_CAPITALISED = _INITIALS + r"\p{Lu}[\w\p{M}]*(?:(?:-|['’](?!s\b))[\w\p{M}]+)*"
_PARTICLE = r"(?:of(?:\ the)?|de|del|la|da|di|van|von|der|al|bin|&)"
_NAME = rf"(?!(?i:\L<function_words>)[\ ,]){_CAPITALISED}(?:\ (?:{_PARTICLE}\ )*{_CAPITALISED})*"
# A list of names is one fact: "who stars in it?" has one answer.
_NAMES = rf"{_NAME}(?:(?:(?:,\ ?{_NAME})+,?)?\ and\ {_NAME}|(?:,\ ?{_NAME})*)"
_SPAN = regex.compile(
    rf"(?<![\w-])(?:(?P<date>{_DATE})\b(?![.,:]\d)|(?P<quantity>{_QUANTITY}(?:{_UNIT})?)"
    rf"|(?P<name>{_NAMES}))",
    function_words=FUNCTION_WORDS,
)
_CONTENT_WORD = r"(?!(?i:\L<function_words>)\b)\w[\w\p{M}'’-]*"
_PHRASE = regex.compile(
    rf"(?<![\w'’-])(?P<phrase>{_CONTENT_WORD}(?:\ {_CONTENT_WORD}){{0,2}})",
    function_words=FUNCTION_WORDS,
)
_CAPITALISED_MID_SENTENCE = regex.compile(rf"(?<=[\p{{Ll}},]\s)(?:{_CAPITALISED})")
_WORD_CHARACTER = regex.compile(r"\w")
_LONGEST = 250
"""Characters in a fact, and before it. A longer span is no answer to a question."""
_MOST_LEAD_IN_WORDS = 4
_TRAILING_BRACKETS = regex.compile(r"(?<=\S)\s*\([^()]*\)$")


@dataclass(frozen=True, slots=True)
class Fact:
    """A span copied from a sentence, with what stands before it."""

    text: str
    before: str
    subject: str
    """What the document is about: its title, or else the first name in it."""


def fact_tests(documents: Sequence[Document]) -> list[Question]:
    """Each fact as the answer to its context. A context that two facts share tests neither."""
    tests = []
    for document in without_paraphrases(documents):
        facts: dict[str, list[str]] = {}
        for fact in find_facts(document.text, document.title):
            lead_in = _lead_in(fact)
            context = f"One more detail about {_short(fact.subject) or 'this'}: {lead_in}"
            if lead_in and fact.text.casefold() not in context.casefold():
                facts.setdefault(context, []).append(fact.text)
        tests += [Question(context, found, document.id) for context, found in facts.items()]
    return [each for each in tests if len(each.answers) == 1]


def find_facts(text: str, title: str | None) -> Iterator[Fact]:
    """In order. A span that repeats the subject is none."""
    sources = split_sentences(text)
    proper = set(_CAPITALISED_MID_SENTENCE.findall(text))

    def spans(source: str) -> list[regex.Match[str]]:
        found = _SPAN.finditer(" ".join(source.split()))
        return [span for span in found if not _only_opens_sentence(span, proper)]

    subject = title or next((s[0] for each in sources for s in spans(each) if s["name"]), "")
    for source in map(str.strip, sources):
        phrases = _PHRASE.finditer(" ".join(source.split()))
        for span in _askable(spans(source), subject) or _askable(phrases, subject):
            before = span.string[max(0, span.start() - _LONGEST) : span.start()]
            yield Fact(span[0], before, subject)


def _short(subject: str) -> str:
    """Drop a closing remark in brackets, as in "Mercury (planet)": people ask without it."""
    return _TRAILING_BRACKETS.sub("", subject)


def _lead_in(fact: Fact) -> str:
    """The words just before a fact, or nothing if they would not say which fact is meant."""
    taken: list[str] = []
    for word in reversed(fact.before.split()[-_MOST_LEAD_IN_WORDS:]):
        is_name_or_number = word[0].isupper() or word[0].isdigit()
        if not word[0].isalnum() or (is_name_or_number and word.lower() not in FUNCTION_WORDS):
            break
        taken.insert(0, word)
    says_what = any(word.lower() not in FUNCTION_WORDS for word in taken)
    return " ".join(taken) if says_what and fact.before.endswith(" ") else ""


def _only_opens_sentence(span: regex.Match[str], proper: set[str]) -> bool:
    """Whether a lone word owes its capital to its place, as "Visitors" does."""
    lone_word = span["name"] is not None and " " not in span[0]
    return (
        lone_word
        and span[0] not in proper
        and not _WORD_CHARACTER.search(span.string, 0, span.start())
    )


def _askable(spans: Iterable[regex.Match[str]], subject: str) -> list[regex.Match[str]]:
    said = f" {_short(subject).casefold()} "
    return [
        span for span in spans if len(span[0]) <= _LONGEST and f" {span[0].casefold()} " not in said
    ]
