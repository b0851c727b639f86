"""What training will cost, in tokens and in time."""

import time
from itertools import accumulate

from factloom.model.language_model import LanguageModel
from factloom.train.batches import lay_out
from factloom.train.graphs import Backward
from factloom.train.parallel import reshard
from factloom.train.schedule import Schedule

_SAMPLED_STEPS = 20


def exact_tokens(schedule: Schedule) -> int:
    return sum(schedule.tokens(step) for step in range(schedule.steps))


def estimated_tokens(schedule: Schedule) -> int:
    sampled = range(min(schedule.steps, _SAMPLED_STEPS))
    return sum(map(schedule.tokens, sampled)) * schedule.steps // len(sampled)


def steps_for(schedule: Schedule, tokens: float) -> int:
    """The number of steps whose tokens come closest to a budget, and at least one."""
    steps, spent = 1, schedule.tokens(0)
    while spent + (following := schedule.tokens(steps)) / 2 <= tokens:
        steps, spent = steps + 1, spent + following
    return steps


def seconds_per_token(model: LanguageModel, schedule: Schedule) -> float:
    """Time a real pass, forward and backward, and leave the model as it was."""
    samples = schedule.samples(0)
    totals = accumulate(map(len, samples))
    samples = samples[: max(1, sum(total <= schedule.micro_batch_tokens for total in totals))]
    passes, backward = lay_out(samples, model, schedule.micro_batch_tokens), Backward(model)
    for _ in range(2):  # The first pass of a size also pays for setting up its memory.
        started = time.perf_counter()
        backward(passes).item()
        seconds = time.perf_counter() - started
        reshard(model)
        model.network.zero_grad()
    return seconds / sum(map(len, samples))
