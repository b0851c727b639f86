"""What training will cost, in tokens and in time."""

import time

from factloom.data.corpus import Corpus
from factloom.data.passages import heading_of
from factloom.models.encoding import Encoder
from factloom.models.language_model import LanguageModel
from factloom.training.batches import lay_out
from factloom.training.loop import Course
from factloom.training.loss import add_gradient

_SAMPLED_STEPS = 20


def corpus_tokens(corpus: Corpus, encoder: Encoder) -> int:
    """What one plain pass over the documents costs."""
    return sum(len(encoder.document(heading_of(each) + each.text)) for each in corpus.documents)


def step_tokens(course: Course, step: int) -> int:
    return course.cost(course.batch(step))


def exact_tokens(course: Course) -> int:
    return sum(step_tokens(course, step) for step in range(course.steps))


def estimated_tokens(course: Course) -> int:
    sampled = range(min(course.steps, _SAMPLED_STEPS))
    return sum(step_tokens(course, step) for step in sampled) * course.steps // len(sampled)


def steps_for(course: Course, tokens: float) -> int:
    """The number of steps whose tokens come closest to a budget, and at least one."""
    steps, spent = 1, step_tokens(course, 0)
    while spent + (following := step_tokens(course, steps)) / 2 <= tokens:
        steps, spent = steps + 1, spent + following
    return steps


def seconds_per_token(model: LanguageModel, course: Course) -> float:
    """Time a real pass, forward and backward, and leave the model as it was."""
    micro_batch = lay_out(course.batch(0), model, course.micro_batch_tokens)[0]
    for _ in range(2):  # The first pass also pays for setting up.
        started = time.perf_counter()
        add_gradient(model, [micro_batch]).item()
        seconds = time.perf_counter() - started
        model.network.zero_grad()
    return seconds / micro_batch.inputs["input_ids"].numel()
