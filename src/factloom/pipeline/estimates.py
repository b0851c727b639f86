"""How long each phase of a planned run should take."""

import math

from factloom.evaluation.served import MOST_HELD_BACK
from factloom.material.items import held_back_in
from factloom.model import processes
from factloom.model.speed import Speed
from factloom.pipeline.evaluating import AFTER, BEFORE
from factloom.pipeline.model_setup import QUIZ
from factloom.pipeline.plan import Plan
from factloom.pipeline.reminders import replay_size
from factloom.pipeline.training import TRAINING
from factloom.read.questions import read_questions
from factloom.read.sources import GENERAL_KNOWLEDGE

# The usual sizes of the work, in tokens.
_QUESTION, _ANSWER, _UNTRAINED_ANSWER, _GENERAL_TEXT = 18, 5, 10, 1500
_TO_WRITE_AND_ANSWER, _TO_FIND_PINS = 34, 6000
_SEARCH_OPERATIONS = 100e9  # For a question, as it is served and by search alone.
_SECONDS_FOR_THE_REPORT = 8
_ROWS_AT_ONCE = 96


def seconds_by_phase(plan: Plan, speed: Speed, length: float = 1.0) -> dict[str, float]:
    """With `length` times the plan's steps."""
    earlier = plan.corpus.earlier.questions if plan.corpus.earlier else ()
    general = read_questions(GENERAL_KNOWLEDGE) if plan.recipe.evaluation.general_questions else ()
    always = len(plan.corpus.questions) + len(earlier) + len(general)
    held_back = len(held_back_in(plan.material))
    served = len(plan.corpus.questions) or min(held_back, MOST_HELD_BACK)
    searching = served * _SEARCH_OPERATIONS / speed.operations_per_second
    training = speed.training(sum(plan.tokens) / processes.count()) + speed.updates(plan.steps)
    if not (weights := plan.recipe.weights).lora:  # LoRA's matrices are thin.
        training += plan.steps * speed.pinning(weights.pinned * plan.source.width)
    return {
        BEFORE: _asking(always, _UNTRAINED_ANSWER, speed),
        QUIZ: _quiz(plan, speed, length),
        TRAINING: length * training,
        AFTER: _asking(always + held_back, _ANSWER, speed) + searching + _SECONDS_FOR_THE_REPORT,
    }


def _asking(questions: int, answer_tokens: int, speed: Speed) -> float:
    reading = speed.reading(_GENERAL_TEXT + questions * _QUESTION)
    return reading + _decoding(questions, answer_tokens, speed)


def _quiz(plan: Plan, speed: Speed, length: float) -> float:
    text, questions = replay_size(plan, length)
    return (
        _decoding(text, 1, speed)
        + _decoding(questions, _TO_WRITE_AND_ANSWER, speed)
        + speed.reading(questions * _QUESTION)
        + (speed.reading(_TO_FIND_PINS) if text and plan.recipe.weights.pinned else 0)
    )


def _decoding(rows: int, length: int, speed: Speed) -> float:
    batches = math.ceil(rows / _ROWS_AT_ONCE)
    return batches * speed.decoding(rows / batches, length) if rows else 0.0
