"""The model that is taught when none is named: the largest that suits the machine and the text."""

from collections.abc import Iterable
from dataclasses import dataclass

import torch

from factloom.console import Progress, duration
from factloom.errors import UserError
from factloom.model import processes
from factloom.model.devices import CPU_MODEL, free_memory
from factloom.model.loading import open_model
from factloom.model.speed import Speed, training_rate
from factloom.read.corpus import Document

_LONGEST_SECONDS = 15 * 60
_TIMES_THE_TOKENS = 90  # What the default recipe trains on, for each token of the documents.
_FEWEST_TOKENS = 60_000  # However short the documents, a run takes its least number of steps.
_TESTS_AND_QUIZ = 40_000  # As the tokens of training that take as long.


@dataclass(frozen=True)
class _Student:
    name: str
    weights: float
    gib: int
    """Full training with SAM takes 20 bytes a weight. The rest is for activations."""


_STUDENTS = (
    _Student(CPU_MODEL, 135e6, 0),
    _Student("HuggingFaceTB/SmolLM2-360M", 362e6, 10),
    _Student("Qwen/Qwen3-0.6B-Base", 596e6, 18),
    _Student("Qwen/Qwen3-1.7B-Base", 1721e6, 42),
)


def default_model(
    device: torch.device,
    documents: Iterable[Document],
    progress: Progress,
    longest: float = _LONGEST_SECONDS,
) -> str:
    """Say which model it is, and why. It should take no more than `longest` seconds."""
    tokens = max(_FEWEST_TOKENS, _TIMES_THE_TOKENS * sum(_rough_tokens(d.text) for d in documents))
    tokens += _TESTS_AND_QUIZ
    rate = training_rate(device) * processes.count()

    def obstacle(student: _Student) -> str | None:
        if free_memory(device) < student.gib * 2**30:
            return f"needs {student.gib} GiB of memory"
        if (seconds := Speed(student.weights, device, rate).training(tokens)) > longest:
            return f"would take roughly {duration(seconds)} here"
        try:
            open_model(student.name)
        except UserError:
            return "could not be downloaded"
        return None

    why = "the largest of the defaults"
    for chosen in reversed(_STUDENTS):
        if chosen is _STUDENTS[0] or not (found := obstacle(chosen)):
            break
        why = f"since {chosen.name} {found}"
    progress.say(f"The model is {chosen.name}, {why}. --model chooses another.")
    return chosen.name


def _rough_tokens(text: str) -> float:
    """No tokenizer is chosen yet. These models take four ASCII bytes to a token, or two others."""
    plain = len(text.encode("ascii", "ignore"))
    return plain / 4 + (len(text.encode()) - plain) / 2
