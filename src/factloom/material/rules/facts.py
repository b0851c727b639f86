"""Find the spans of a text that a question could ask for: names, dates and quantities.

The rules lean on capital letters and on English function words. A sentence in which they find
nothing offers its runs of ordinary words instead, so that no sentence goes without a fact.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, cast

import regex

from factloom.data.sentences import split_sentences

FactKind = Literal["date", "quantity", "name", "phrase"]

FUNCTION_WORDS = frozenset(
    """a about above across after again against all along also although among an and another any
    are around as at be because been before behind being below beside between both but by can
    could did do does during each either even ever every few for from had has have he her here
    hers him his how however i if in inside instead into is it its just later many may me might
    more most much must my near neither never no nor not now of off on once one only onto or
    other our out outside over own per several shall she should since so some still such than
    that the their them then there these they this those though through to today too toward
    towards under unless until up upon us very was we were what when where whereas which while who
    whom whose why will with within without would yet you your""".split()
)

MONTH = "(?:January|February|March|April|May|June|July|August|September|October|November|December)"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
DATE = (
    rf"(?:{_DAY}\ (?:of\ )?{MONTH}|{MONTH}\ {_DAY}\b)(?:,?\ \d{{4}})?|{MONTH}\ \d{{4}}"
    r"|\d{4}-\d\d-\d\d|(?:1[0-9]|20)\d\ds?"
)
NUMBER_WORD = (
    "(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh"
    "|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty(?:-[a-z]+)?|hundred|thousand|million)"
)
_UNIT = r"\ (?!\L<function_words>\b)\p{Ll}+"
_QUANTITY = rf"(?:\p{{Sc}}?\d+(?:[.,:]\d+)*(?:%|\p{{L}}+)?|{NUMBER_WORD})(?:\ {NUMBER_WORD})*\b%?"
_INITIALS = r"(?:(?:\p{Lu}|St|Dr|Mr|Mrs|Ms|Mt|Prof)\.\ ?)*"
_CAPITALISED = _INITIALS + r"\p{Lu}[\w\p{M}]*(?:(?:-|['’](?!s\b))[\w\p{M}]+)*"
_PARTICLE = r"(?:of(?:\ the)?|de|del|la|da|di|van|von|der|al|bin|&)"
_NAME = rf"(?!(?i:\L<function_words>)[\ ,]){_CAPITALISED}(?:\ (?:{_PARTICLE}\ )*{_CAPITALISED})*"
# A list of names is one fact: "who stars in it?" has one answer.
NAMES = rf"{_NAME}(?:(?:(?:,\ ?{_NAME})+,?)?\ and\ {_NAME}|(?:,\ ?{_NAME})*)"
_SPAN = regex.compile(
    rf"(?<![\w-])(?:(?P<date>{DATE})\b(?![.,:]\d)|(?P<quantity>{_QUANTITY}(?:{_UNIT})?)"
    rf"|(?P<name>{NAMES}))",
    function_words=FUNCTION_WORDS,
)
_CONTENT_WORD = r"(?!(?i:\L<function_words>)\b)\w[\w\p{M}'’-]*"
_PHRASE = regex.compile(
    rf"(?<![\w'’-])(?P<phrase>{_CONTENT_WORD}(?:\ {_CONTENT_WORD}){{0,2}})",
    function_words=FUNCTION_WORDS,
)
CAPITALISED_MID_SENTENCE = regex.compile(rf"(?<=[\p{{Ll}},]\s)(?:{_CAPITALISED})")
_WORD_CHARACTER = regex.compile(r"\w")
_LONGEST = 250
"""Characters in a fact, and on each side of it. A longer span is no answer to a question."""
_TRAILING_BRACKETS = regex.compile(r"(?<=\S)\s*\([^()]*\)$")


@dataclass(frozen=True, slots=True)
class Fact:
    """A span copied from a sentence, with what stands on either side of it."""

    text: str
    kind: FactKind
    before: str
    after: str
    subject: str
    """What the document is about: its title, or else the first name in it."""


def find_facts(text: str, title: str | None) -> list[Fact]:
    """Return the facts of a text in order. A span that repeats the subject is none."""
    return [fact for fact, _ in find_facts_and_sources(text, title)]


def find_facts_and_sources(text: str, title: str | None) -> Iterator[tuple[Fact, str]]:
    """Each fact with its sentence as it is written. Together they take 30 times a text's size."""
    sources = split_sentences(text)
    proper = set(CAPITALISED_MID_SENTENCE.findall(text))

    def spans(source: str) -> list[regex.Match[str]]:
        found = _SPAN.finditer(" ".join(source.split()))
        return [span for span in found if not _only_opens_sentence(span, proper)]

    subject = title or next((s[0] for each in sources for s in spans(each) if s["name"]), "")
    for source in map(str.strip, sources):
        phrases = _PHRASE.finditer(" ".join(source.split()))
        for span in _askable(spans(source), subject) or _askable(phrases, subject):
            yield _fact(span, subject), source


def short_subject(subject: str) -> str:
    """Drop a closing remark in brackets, as in "Mercury (planet)": people ask without it."""
    return _TRAILING_BRACKETS.sub("", subject)


def is_name_or_number(word: str) -> bool:
    return (word[0].isupper() or word[0].isdigit()) and word.lower() not in FUNCTION_WORDS


def is_content_word(word: str) -> bool:
    return not is_name_or_number(word) and word.lower() not in FUNCTION_WORDS


def _only_opens_sentence(span: regex.Match[str], proper: set[str]) -> bool:
    """Whether a lone word owes its capital to its place, as "Visitors" does."""
    lone_word = span["name"] is not None and " " not in span[0]
    return (
        lone_word
        and span[0] not in proper
        and not _WORD_CHARACTER.search(span.string, 0, span.start())
    )


def _askable(spans: Iterable[regex.Match[str]], subject: str) -> list[regex.Match[str]]:
    said = f" {short_subject(subject).casefold()} "
    return [
        span for span in spans if len(span[0]) <= _LONGEST and f" {span[0].casefold()} " not in said
    ]


def _fact(span: regex.Match[str], subject: str) -> Fact:
    before = span.string[max(0, span.start() - _LONGEST) : span.start()]
    after = span.string[span.end() : span.end() + _LONGEST]
    return Fact(span[0], cast(FactKind, span.lastgroup), before, after, subject)
