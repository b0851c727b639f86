"""Take an answer apart into recall, reasoning and its last sentence, and grade each."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from factloom.benchmarks.epik.tasks import REASONED

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\s*\n\s*")
FINAL = "The answer is"

Ratio = tuple[int, int]
"""What an answer adds to a measure's numerator, and to its denominator."""


@dataclass(frozen=True)
class Graded:
    seed: int
    task: int
    ratios: Mapping[str, Ratio]
    lengths: tuple[int, int]
    """Sentences recalled, and sentences in the story."""


@dataclass(frozen=True)
class Parts:
    recall: list[str]
    reasoning: list[str]
    final: list[str]


def sentences(text: str) -> list[str]:
    return [" ".join(each.split()) for each in _SENTENCE_END.split(text.strip()) if each]


def take_apart(text: str, task: int) -> Parts:
    """An answer that is cut short before its last sentence is all recall."""
    said = sentences(text)
    end = next((n for n, each in enumerate(said) if each.startswith(FINAL)), len(said))
    recalled = end - 1 if task in REASONED and 0 < end < len(said) else end
    return Parts(said[:recalled], said[recalled:end], said[end:])


def grade(output: str, target: str, task: int, *, ordered: bool = True) -> dict[str, Ratio]:
    given, wanted = take_apart(output, task), take_apart(target, task)
    if not given.final and wanted.reasoning and given.recall[-1:] == wanted.reasoning:
        given = Parts(given.recall[:-1], wanted.reasoning, [])
    arrange = list if ordered else sorted
    recalled = arrange(given.recall) == arrange(wanted.recall)
    reasoned = recalled and given.reasoning == wanted.reasoning
    right = reasoned and given.final == wanted.final
    reasons = task in REASONED
    return {
        "accuracy": (right, 1),
        "recall_accuracy": (recalled, 1),
        "reasoning_accuracy": (reasoned and reasons, recalled and reasons),
        "final_accuracy": (right, reasoned),
        "hallucination": invented(given.recall, wanted.recall),
    }


def invented(recalled: list[str], story: list[str]) -> Ratio:
    return sum(each not in story for each in recalled), len(recalled)
