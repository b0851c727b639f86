"""Words, for comparing texts in any script."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import regex

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
"""Scripts that put no spaces between words, and so are compared a letter at a time."""
_WORD = regex.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")
_LETTER = rf"[^\W{UNSPACED}]"
# A sign, a flag's dashes and a number's point belong to the word.
WHOLE_WORD = regex.compile(
    rf"[{UNSPACED}]|(?:(?<![\w-])--?)?{_LETTER}+(?:(?<=\d)[.,]\d{_LETTER}*)*[+#]*"
)
_SHORTEST_QUOTATION = 3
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


def words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def whole_words(text: str, start: int, end: int) -> tuple[int, int]:
    """Widen a span that begins or ends inside a word, as one of tokens may."""
    for word in WHOLE_WORD.finditer(text):
        start = word.start() if word.start() < start < word.end() else start
        end = word.end() if word.start() < end < word.end() else end
    return start, end


def quoted_in(texts: Iterable[str], phrases: Sequence[str]) -> set[int]:
    """The places of the phrases whose words stand together in one of the texts."""
    by_opening: dict[tuple[str, ...], list[tuple[int, list[str]]]] = defaultdict(list)
    for place, phrase in enumerate(map(words, phrases)):
        if len(phrase) >= _SHORTEST_QUOTATION:
            by_opening[tuple(phrase[:_SHORTEST_QUOTATION])].append((place, phrase))
    return {
        place
        for text in map(words, texts if by_opening else ())
        for start in range(len(text))
        for place, phrase in by_opening.get(tuple(text[start : start + _SHORTEST_QUOTATION]), ())
        if text[start : start + len(phrase)] == phrase
    }
