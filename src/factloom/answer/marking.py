"""Where an answer stands in its source."""

from difflib import SequenceMatcher

import regex

from factloom.data.words import UNSPACED

_LETTER = rf"[^\W{UNSPACED}]"
# A sign, a flag's dashes and a number's point belong to the word.
_WORD = regex.compile(
    rf"[{UNSPACED}]|(?:(?<![\w-])--?)?{_LETTER}+(?:(?<=\d)[.,]\d{_LETTER}*)*[+#]*"
)


def places_of(answer: str, source: str) -> list[tuple[int, int]]:
    """The start and end, in characters, of each run of the answer's words."""
    spans = [each.span() for each in _WORD.finditer(source)]
    held = [source[start:end].casefold() for start, end in spans]
    said = [each.casefold() for each in _WORD.findall(answer)]
    runs = SequenceMatcher(None, held, said, autojunk=False).get_matching_blocks()
    return [(spans[first][0], spans[first + count - 1][1]) for first, _, count in runs if count]


def whole_words(text: str, start: int, end: int) -> tuple[int, int]:
    """Widen a span that begins or ends inside a word, as one of tokens may."""
    for word in _WORD.finditer(text):
        start = word.start() if word.start() < start < word.end() else start
        end = word.end() if word.start() < end < word.end() else end
    return start, end
