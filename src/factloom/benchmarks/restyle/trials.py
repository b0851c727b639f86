"""One passage's trial: rewrite it, fill in both versions, and judge each fill."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import TypeVar

from factloom.benchmarks.restyle.passages import BLANK
from factloom.evaluation.scores import score_answer
from factloom.runs.records import Record
from factloom.speakers.speaker import Speaker

T = TypeVar("T")

ATTEMPTS = 4
_STORY_TOKENS, _FILL_TOKENS = 256, 12
_REWRITE = (
    "Retell this passage as a short bedtime story for a child. Keep the blank " + BLANK + " once, "
    "where the missing word belongs, and never say that word.\n\n{passage}"
)
_FILL = "{text}\n\nWhich word belongs in the blank " + BLANK + "? Reply with that word alone."
_JUDGE = (
    "The right answer is: {answer}\nSomeone answered: {fill}\n"
    "How well do they agree? Reply with one number from 0 to 1, and nothing else."
)
_ANY_BLANK = re.compile(r"(?:\\?_){3,}")
_VERDICT = re.compile(r"[\s*]*(0?\.\d+|0|1(?:\.0+)?)[\s*.]*")


class Fill(Record):
    version: str
    text: str
    score: float | None
    """From 0 to 100. None if no verdict could be read."""


class Trial(Record):
    """A line of trials.jsonl."""

    answer: str
    passage: str
    story: str | None
    """None if every rewrite was rejected. Then nothing is filled in."""
    rejected: list[str]
    fills: list[Fill]


@dataclass
class Cast:
    writer: Speaker
    reader: Speaker
    judge: Speaker | None
    """With none, the verdict is token F1."""
    _seeds: Iterator[int] = field(default_factory=count)

    def run(self, answer: str, passage: str, fills: int) -> Trial:
        request = _REWRITE.format(passage=passage)
        story, rejected = self._insist(
            self.writer, request, _STORY_TOKENS, lambda reply: _usable_story(reply, answer)
        )
        versions = {"original": passage, "story": story} if story else {}
        filled = [
            self._fill(*version, answer) for version in versions.items() for _ in range(fills)
        ]
        return Trial(answer=answer, passage=passage, story=story, rejected=rejected, fills=filled)

    def _fill(self, version: str, text: str, answer: str) -> Fill:
        fill = self.reader.reply(_FILL.format(text=text), _FILL_TOKENS, next(self._seeds))
        if self.judge is None:
            return Fill(
                version=version, text=fill, score=score_answer(fill, [answer], "squad")["f1"]
            )
        request = _JUDGE.format(answer=answer, fill=" ".join(fill.split()))
        score, _ = self._insist(self.judge, request, _FILL_TOKENS, _read_verdict)
        return Fill(version=version, text=fill, score=score)

    def _insist(
        self, speaker: Speaker, request: str, most_tokens: int, read: Callable[[str], T | None]
    ) -> tuple[T | None, list[str]]:
        """Ask until a reply can be used. Also return the replies that could not."""
        rejected: list[str] = []
        for _ in range(ATTEMPTS):
            reply = speaker.reply(request, most_tokens, next(self._seeds))
            if (usable := read(reply)) is not None:
                return usable, rejected
            rejected.append(reply)
        return None, rejected


def _usable_story(reply: str, answer: str) -> str | None:
    story, blanks = _ANY_BLANK.subn(BLANK, reply)
    return story if blanks and answer.casefold() not in story.casefold() else None


def _read_verdict(reply: str) -> float | None:
    number = _VERDICT.fullmatch(reply)
    return 100 * float(number[1]) if number else None
