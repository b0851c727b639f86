"""Where an answer stands in its source."""

from collections.abc import Set
from difflib import SequenceMatcher

from factloom.answer.passages import Passage
from factloom.read.matching import holds, terms_of, words_of
from factloom.read.words import WHOLE_WORD


def places_of(answer: str, source: str) -> list[tuple[int, int]]:
    """The start and end, in characters, of each run of the answer's words."""
    spans = [each.span() for each in WHOLE_WORD.finditer(source)]
    held = [source[start:end].casefold() for start, end in spans]
    said = [each.casefold() for each in WHOLE_WORD.findall(answer)]
    runs = SequenceMatcher(None, held, said, autojunk=False).get_matching_blocks()
    return [(spans[first][0], spans[first + count - 1][1]) for first, _, count in runs if count]


def locate(answer: str, passage: Passage, asked: Set[str]) -> tuple[int, int] | None:
    """Where it stands in `passage.text`: in the fewest statements, and nearest the terms asked."""
    text, said = passage.text, words_of(answer)
    if not holds(set(words_of(text)), said):
        return None
    parts = [(0, len(passage.heading)), *passage.spans()]
    words = [set(words_of(text[start:end])) for start, end in parts]
    for count in range(1, len(parts) + 1):
        holding = [
            (parts[first][0], parts[first + count - 1][1])
            for first in range(len(parts) - count + 1)
            if holds(set().union(*words[first : first + count]), said)
        ]
        if holding:
            start, end = max(holding, key=lambda each: len(asked & terms_of(text[slice(*each)])))
            marks = places_of(answer, text[start:end]) or [(0, end - start)]
            return start + marks[0][0], start + marks[-1][1]
    return None
