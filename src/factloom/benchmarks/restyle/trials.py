"""The passages' trials: rewrite each, fill in both versions, and judge each fill."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from factloom.benchmarks.restyle.passages import BLANK
from factloom.console import Progress
from factloom.errors import TrainingError
from factloom.evaluation.scores import score_answer
from factloom.model.generators.cache import cached_replies
from factloom.model.generators.generator import Reply, Request, TextGenerator
from factloom.run.records import Record

T = TypeVar("T")

ATTEMPTS = 4
VERSIONS = ("original", "story")
_STORY_TOKENS, _FILL_TOKENS = 512, 12
_REWRITE = (
    "{passage}\n\nRetell this passage as a bedtime story for a child, in about 150 words. Keep all "
    f"its facts. It has a blank, {BLANK}. Do not fill that in, and do not guess the missing word: "
    f"write {BLANK} in the story too, exactly where the word would stand."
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


@dataclass(frozen=True)
class Roles:
    writer: TextGenerator
    reader: TextGenerator
    judge: TextGenerator | None
    """With none, the verdict is token F1."""
    progress: Progress

    def run(self, passages: Mapping[str, str], fills: int) -> list[Trial]:
        """`passages` are keyed by their answers."""
        retelling = [
            (_REWRITE.format(passage=passage), partial(_usable_story, answer=answer))
            for answer, passage in passages.items()
        ]
        stories, rejected = self._insist(self.writer, "Retelling", retelling, _STORY_TOKENS)
        blanks = [
            (answer, version, text)
            for (answer, passage), story in zip(passages.items(), stories, strict=True)
            if story
            for version, text in zip(VERSIONS, (passage, story), strict=True)
        ] * fills
        prompts = {seed: _FILL.format(text=text) for seed, (_, _, text) in enumerate(blanks)}
        texts = [e.text for e in self._sample(self.reader, "Filling in", prompts, _FILL_TOKENS)]
        scores = self._scores([answer for answer, _, _ in blanks], texts)
        filled: dict[str, list[Fill]] = {answer: [] for answer in passages}
        for (answer, version, _), text, score in zip(blanks, texts, scores, strict=True):
            filled[answer].append(Fill(version=version, text=text, score=score))
        return [
            Trial(answer=answer, passage=passage, story=story, rejected=bad, fills=filled[answer])
            for (answer, passage), story, bad in zip(
                passages.items(), stories, rejected, strict=True
            )
        ]

    def _scores(self, answers: Sequence[str], fills: Sequence[str]) -> list[float | None]:
        pairs = list(zip(answers, fills, strict=True))
        if self.judge is None:
            return [score_answer(fill, [answer], "squad")["f1"] for answer, fill in pairs]
        judging = [
            (_JUDGE.format(answer=answer, fill=" ".join(fill.split())), _read_verdict)
            for answer, fill in pairs
        ]
        return self._insist(self.judge, "Judging", judging, _FILL_TOKENS)[0]

    def _insist(
        self,
        generator: TextGenerator,
        label: str,
        tasks: Sequence[tuple[str, Callable[[str], T | None]]],
        most_tokens: int,
    ) -> tuple[list[T | None], list[list[str]]]:
        """Ask until each reply is whole and can be read. Also return the replies that were not."""
        usable: list[T | None] = [None] * len(tasks)
        rejected: list[list[str]] = [[] for _ in tasks]
        for attempt in range(ATTEMPTS):
            places = [place for place, each in enumerate(usable) if each is None]
            prompts = {place * ATTEMPTS + attempt: tasks[place][0] for place in places}
            replies = self._sample(generator, label, prompts, most_tokens)
            for place, reply in zip(places, replies, strict=True):
                usable[place] = None if reply.cut else tasks[place][1](reply.text)
                if usable[place] is None:
                    rejected[place].append(reply.text)
        return usable, rejected

    def _sample(
        self, generator: TextGenerator, label: str, prompts: Mapping[int, str], most_tokens: int
    ) -> list[Reply]:
        """`prompts` are keyed by their seeds."""
        requests = [Request((text,), most_tokens, 1.0, seed) for seed, text in prompts.items()]
        replies = cached_replies(generator, requests, self.progress, label) if requests else []
        if failure := next(filter(None, (each.failure for each in replies)), None):
            raise TrainingError(f"{failure} Run the command again to go on.")
        return list(replies)


def _usable_story(reply: str, answer: str) -> str | None:
    story, blanks = _ANY_BLANK.subn(BLANK, reply)
    return story if blanks and answer.casefold() not in story.casefold() else None


def _read_verdict(reply: str) -> float | None:
    number = _VERDICT.fullmatch(reply)
    return 100 * float(number[1]) if number else None
