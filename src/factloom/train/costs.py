"""What training will cost, in tokens and in time."""

import time
from dataclasses import replace
from itertools import accumulate

from factloom.model.language_model import LanguageModel
from factloom.train.batches import lay_out
from factloom.train.course import Course
from factloom.train.loss import add_gradient
from factloom.train.parallel import reshard

_SAMPLED_STEPS = 20


def exact_tokens(course: Course) -> int:
    return sum(course.tokens(step) for step in range(course.steps))


def estimated_tokens(course: Course) -> int:
    sampled = range(min(course.steps, _SAMPLED_STEPS))
    # SAM may start late, so the first steps are costed as if they were the whole course.
    brief = replace(course, steps=len(sampled))
    return sum(map(brief.tokens, sampled)) * course.steps // len(sampled)


def steps_for(course: Course, tokens: float) -> int:
    """The number of steps whose tokens come closest to a budget, and at least one."""
    if course.rho and course.sam_start:  # Then a step's cost depends on how many there are.
        return max(1, round(course.steps * tokens / exact_tokens(course)))
    steps, spent = 1, course.tokens(0)
    while spent + (following := course.tokens(steps)) / 2 <= tokens:
        steps, spent = steps + 1, spent + following
    return steps


def seconds_per_token(model: LanguageModel, course: Course) -> float:
    """Time a real pass, forward and backward, and leave the model as it was."""
    samples = course.samples(0)
    totals = accumulate(map(len, samples))
    samples = samples[: max(1, sum(total <= course.micro_batch_tokens for total in totals))]
    passes = lay_out(samples, model, course.micro_batch_tokens)
    for _ in range(2):  # The first pass of a size also pays for setting up its memory.
        started = time.perf_counter()
        add_gradient(model, passes).item()
        seconds = time.perf_counter() - started
        reshard(model)
        model.network.zero_grad()
    return seconds / sum(map(len, samples))
