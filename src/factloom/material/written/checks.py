"""What a written question has to pass. None of it needs a model."""

import re

from factloom.data.normalising import strict_words
from factloom.data.words import words
from factloom.material.written.excerpts import Excerpt

_SUPPORTED_SHARE, _AGREEING_SHARE = 0.8, 0.6
_LONGEST_QUESTION, _LONGEST_ANSWER = 300, 300
_YES = frozenset("yes ja oui sí sim sì tak да evet نعم हाँ 是 是的 对 はい 네 예".split())
_NO = frozenset("no nein non não nee nej nie нет لا नहीं 否 不 不是 いいえ 아니요".split())
_NEGATIONS = frozenset(
    "not no never cannot without dont doesnt didnt isnt wasnt nicht kein".split()
)
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve".split()
_IN_DIGITS = {word: str(number) for number, word in enumerate(_NUMBERS)}
EXACT = re.compile(r"\d|^-|[+#]$")
_LEANS_ON_THE_TEXT = re.compile(
    r"\b(?:in|according to|does) (?:the|this) (?:text|passage|excerpt)(?: say| mention|[,?]|$)",
    re.I,
)


def source_of(answer: str, excerpt: Excerpt) -> str | None:
    """The shortest span that holds the answer."""
    return next((source for text, source in excerpt.spans() if holds(text, answer)), None)


def holds(text: str, answer: str) -> bool:
    """Most of the answer's words must be there, and its numbers and flags exactly."""
    needed, held = strict_words(answer), set(strict_words(text))
    missing = [word for word in needed if word not in held]
    few = len(missing) <= (1 - _SUPPORTED_SHARE) * len(needed) + 1e-9
    return is_yes_or_no(answer) or (few and not any(map(_changes_meaning, missing)))


def is_askable(question: str, answer: str) -> bool:
    """Whether it stands alone, is of a sane size, and does not give its own answer away."""
    if len(question) > _LONGEST_QUESTION or len(answer) > _LONGEST_ANSWER or not words(question):
        return False
    gives_away = f" {' '.join(strict_words(answer))} " in f" {' '.join(strict_words(question))} "
    return not (_LEANS_ON_THE_TEXT.search(question) or (gives_away and not _polarity(answer)))


def agree(one: str, other: str) -> bool:
    """Whether two answers say the same, though one may say more."""
    if _polarity(one) or _polarity(other):
        return _polarity(one.split(",")[0]) == _polarity(other.split(",")[0])
    said = ({_IN_DIGITS.get(word, word) for word in strict_words(each)} for each in (one, other))
    shorter, longer = sorted(said, key=len)
    if any(map(_changes_meaning, shorter - longer)) or (longer - shorter) & _NEGATIONS:
        return False
    return bool(shorter) and len(shorter & longer) >= _AGREEING_SHARE * len(shorter)


def key_of(question: str) -> tuple[str, ...]:
    return tuple(strict_words(question))


def is_yes_or_no(answer: str) -> bool:
    return _polarity(answer) is not None


def _polarity(answer: str) -> str | None:
    said = answer.casefold().strip(" .!*`\"'。")
    return "yes" if said in _YES else "no" if said in _NO else None


def _changes_meaning(word: str) -> bool:
    return word in _NEGATIONS or bool(EXACT.search(word))
