"""Read the authors' answer logs, and grade them by the rules of their script.

The rules are kept with their oddities, so that a log's scores can stand beside the paper's.
"""

from dataclasses import dataclass
from pathlib import Path

from factloom.benchmarks.epik.dataset import part_of, read_bars, task_of
from factloom.benchmarks.epik.grading import FINAL, Graded, Ratio, invented
from factloom.errors import UserError

_SIGNS_OF_REASONING = {
    4: ("before", "after"),
    5: ("Those are",),
    13: ("is the",),
    **dict.fromkeys((8, 9, 18), ("=",)),
}


@dataclass(frozen=True)
class Log:
    answers: list[Graded]
    """Those of the set test."""
    recitals: list[Ratio]
    """The invented sentences in each trained document, as it was written out from its title."""


def read_log(path: Path) -> Log:
    log = Log([], [])
    for row in read_bars(path):
        if not row.has("model answer"):
            break
        part = part_of(row, ("train", "val", "test"))
        row.required("target answer")
        # Not stripped: their script counts a stray space as a mistake.
        output, target = (
            str(row.present(f"{whose} answer") or "") for whose in ("model", "target")
        )
        if part == "test":
            log.answers.append(grade_answer(output, target, task_of(row)))
        elif part == "train":
            log.recitals.append(grade_recital(output, target))
    if not log.answers:
        raise UserError(f'{path} has no "model answer" in the set test. Give an answer log.')
    return log


def grade_answer(output: str, target: str, task: int) -> Graded:
    """Only a text's last sentence keeps its full stop, so it equals no sentence before a last."""
    said, wanted = output.split(". "), target.split(". ")
    signs = _SIGNS_OF_REASONING.get(task, ())
    closing = 2 if signs else 1
    story, ending = wanted[:-closing], said[-closing:]
    concludes = any(FINAL in each for each in ending)
    reasons = any(sign in each for each in ending for sign in signs)
    length = max(0, len(said) - concludes - reasons)
    # Where a task wants reasoning, an answer with neither closing part has recalled nothing.
    recall = [] if signs and not (concludes or reasons) else said[:length]
    recalled = recall == story
    reasoning = said[length:][:1] if reasons else []
    reasoned = recalled and reasoning == wanted[-closing:-1]
    ratios: dict[str, Ratio] = {
        "accuracy": (output == target, 1),
        "recall_accuracy": (recalled, 1),
        "reasoning_accuracy": (reasoned and bool(signs), recalled and bool(signs)),
        "final_accuracy": (reasoned and concludes and said[-1] == wanted[-1], reasoned),
        "hallucination": invented(recall, story),
    }
    return Graded(0, task, ratios, (length, len(story)))


def grade_recital(output: str, target: str) -> Ratio:
    """A document has a line for each sentence, except where T5's tokenizer has joined them."""
    end = ".\n" if "\n" in target else ". "
    return invented(output.split(end), target.split(end))
