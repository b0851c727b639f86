"""Cut text at the ends of sentences."""

from itertools import pairwise

import regex
import sentencex

# Headings, list items and table rows end at their line, usually without a full stop.
# Any other single line break may be hard wrapping, and ends nothing.
_BLOCK_END = regex.compile(
    r"(?<=\n)(?=[ \t]*(?:[-*+>|]|#+|\d+[.)])\s)|(?<=^#+ .*\n)|(?<=\n[ \t]*\n)", regex.MULTILINE
)
_INSIDE_A_WORD = regex.compile(r"[!-~]{2}")
# sentencex panics at a space of several bytes before a full stop.
_WIDE_SPACE = regex.compile(r"(?<![.?!]\s*)[^\S\x00-\x7f](?=\.)")


def split_sentences(text: str, *, inside_words: bool = True) -> list[str]:
    """Return pieces that join to exactly `text`, each with the white space that follows it.

    A stop with no space after it may be a slip, or part of `./configure` or `os.PathLike`.
    """
    starts = []
    offset = 0
    for block in _BLOCK_END.split(text):
        cursor, block = 0, _WIDE_SPACE.sub(" ", block)
        for segment in sentencex.segment("en", block):
            sentence = segment.strip()
            if sentence and (found := block.find(sentence, cursor)) >= 0:
                if inside_words or not (found and _INSIDE_A_WORD.match(block, found - 1)):
                    starts.append(offset + found)
                cursor = found + len(sentence)
        offset += len(block)
    return [text[start:end] for start, end in pairwise([0, *starts[1:], len(text)])]
