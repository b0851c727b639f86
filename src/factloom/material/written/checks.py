"""What a written question has to pass. None of it needs a model."""

import re

from factloom.read.excerpts import Excerpt
from factloom.read.matching import holds, is_yes_or_no, words_of
from factloom.read.normalising import strict_words
from factloom.read.words import words

_LONGEST_QUESTION, _LONGEST_ANSWER = 300, 300
_LEANS_ON_THE_TEXT = re.compile(
    r"\b(?:in|according to|does) (?:the|this) (?:text|passage|excerpt)(?: say| mention|[,?]|$)",
    re.I,
)


def source_of(answer: str, excerpt: Excerpt) -> str | None:
    """The shortest span that holds the answer."""
    return next((source for text, source in excerpt.spans() if is_in(text, answer)), None)


def is_in(text: str, answer: str) -> bool:
    """No text holds a "yes" or a "no", so only a reader can check those."""
    return is_yes_or_no(answer) or holds(set(words_of(text)), words_of(answer))


def is_askable(question: str, answer: str) -> bool:
    """Whether it stands alone, is of a sane size, and does not give its own answer away."""
    if len(question) > _LONGEST_QUESTION or len(answer) > _LONGEST_ANSWER or not words(question):
        return False
    gives_away = f" {' '.join(strict_words(answer))} " in f" {' '.join(strict_words(question))} "
    return not (_LEANS_ON_THE_TEXT.search(question) or (gives_away and not is_yes_or_no(answer)))
