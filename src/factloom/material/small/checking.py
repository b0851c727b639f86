"""Two readers check what the small writer wrote. Neither sees the writer's answer.

The index's reader is quick, and its margin tells of a false premise, but it is weak on manuals and
on long answers. Flan-T5 without the adapter is asked where that one leaves a doubt.
"""

import re
from dataclasses import dataclass

from factloom.answer.passages import Passage
from factloom.answer.reader import read
from factloom.material.small.answers import overlap, trimmed
from factloom.material.small.prompt import Prompts
from factloom.model.encoders import Encoder
from factloom.read.excerpts import Excerpt
from factloom.read.matching import agree
from factloom.read.words import words

_FAIRLY_SURE, _SURE, _VERY_SURE = 5, 8, 10
"""The reader's margins over "no answer", which run from -20 to 20."""
_HANDICAP = 10
"""How much lower they are for a sound question on code, a flag or a table's row."""
_SLACK, _SLACK_FOR_KEYWORDS = 3, 10
_ALIKE, _SHORTEST_TOPIC = 0.5, 4
_TECHNICAL = re.compile(r"`|(?<![\w-])--?[a-zA-Z]|: [^;]+; [^:;]+: ")


@dataclass(frozen=True, slots=True)
class Reading:
    answer: str
    margin: float

    def settles(self, answer: str) -> bool:
        return self.margin >= _SURE and overlap(self.answer, answer) == 1

    def gives(self, answer: str) -> bool:
        """Asked for a flag, the reader takes its other spellings and its argument too."""
        is_alike = answer.startswith("-") or overlap(self.answer, answer) >= _ALIKE
        return is_alike and agree(self.answer, answer)


def reading_of(reader: Encoder, question: str, excerpt: Excerpt) -> Reading:
    passage = Passage(excerpt.document, excerpt.headings, [*excerpt.context, *excerpt.lines])
    span = read(reader, question, passage)
    # A span may run on from the heading into the text.
    answer = passage.text[span.start : span.end].rpartition("\n")[2]
    return Reading(trimmed(answer), span.margin)


def checked_answer(written: str, first: Reading, second: str, text: str) -> str | None:
    """The writer's own answer, or the readers' if they are sure of another, or None."""
    is_technical = bool(_TECHNICAL.search(text))
    if first.gives(written) and first.margin >= (0 if is_technical else _FAIRLY_SURE):
        return written
    is_near = agree(first.answer, written)
    is_opposed = first.margin >= _FAIRLY_SURE and not is_near
    # Flan-T5 may leave out a flag's dashes.
    is_seconded = Reading(second, 0).gives(written) or f"--{second}" == written
    if is_seconded and not is_opposed and first.margin >= -_HANDICAP * is_technical:
        return written
    is_sure = first.margin >= (_FAIRLY_SURE if is_near else _VERY_SURE)
    return first.answer if is_sure and first.gives(second) else None


def confirms(reading: Reading, answer: str, first: Reading, *, is_keywords: bool) -> bool:
    """Whether a later wording has the fact's answer, about as surely as the first wording had."""
    least = min(_SURE, first.margin - _SLACK) - _SLACK_FOR_KEYWORDS * is_keywords
    return reading.gives(answer) and reading.margin >= least


def goes_with(wording: str, reading: Reading, first: str, prompts: Prompts) -> bool:
    """Where the reader is lost, a wording passes if it keeps to the first one's words."""
    own = set(words(prompts.text)) - set(words(prompts.heading))
    topic = {word for word in words(first) if word in own and len(word) >= _SHORTEST_TOPIC}
    is_lost = bool(_TECHNICAL.search(prompts.text)) and reading.margin < 0
    return is_lost and 2 * len(topic.intersection(words(wording))) > len(topic)
