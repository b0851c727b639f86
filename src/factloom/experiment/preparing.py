"""Ready a loaded model for a plan: choose its trained weights, write its replay, find its pins.

All of it follows from the starting weights and the seed, so a resumed run just does it again.
"""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

from factloom.console import Narrator, counted
from factloom.experiment.costs import estimated_tokens
from factloom.experiment.curriculum import Curriculum
from factloom.experiment.plan import Plan
from factloom.methods.pinning import find_pins, recording_inputs
from factloom.methods.replay import Replay, replay_tokens, write_replay
from factloom.models.encoding import Sample
from factloom.models.language_model import LanguageModel
from factloom.models.weights import linear_layers, train_upper_mlps
from factloom.training.loop import Course

# As much is written as will be replayed: a model holds on to a small pool and forgets the rest.
_FEWEST_WRITTEN, _MOST_WRITTEN = 3072, 250_000


def load_for_training(plan: Plan) -> LanguageModel:
    model = plan.source.load(plan.device)
    if plan.recipe.weights.trained == "upper-mlps":
        train_upper_mlps(model.network)
    return model


def prepare_courses(plan: Plan, model: LanguageModel, narrator: Narrator) -> Sequence[Course]:
    """Return the plan's courses with their replay and pins. The model must be untrained."""
    pinned = plan.recipe.weights.pinned
    replayed = sum(estimated_tokens(course) * course.replay_share for course in plan.courses)
    if not (replayed or pinned):
        return plan.courses
    tokens = min(max(round(replayed), _FEWEST_WRITTEN), _MOST_WRITTEN)
    narrator.say(f"The model writes {counted(tokens, 'token')}, to be reminded of while it learns.")
    with recording_inputs(linear_layers(model.network) if pinned else []) as inputs:
        replay = write_replay(model, tokens, plan.seed)
    pins = find_pins(inputs, pinned)
    return [
        replace(_with_replay(course, curriculum, replay), pins=pins)
        for course, curriculum in zip(plan.courses, plan.curricula, strict=True)
    ]


def _with_replay(course: Course, curriculum: Curriculum, replay: Replay) -> Course:
    def batch(step: int) -> list[Sample]:
        taught = course.batch(step)
        tokens = replay_tokens(sum(map(len, taught)), course.replay_share)
        rng = Random(f"{curriculum.seed}/replay/{step}")
        return [*taught, *replay.draw(tokens, curriculum.stage.replay.weight, rng)]

    return replace(course, batch=batch, replay_share=0.0)
