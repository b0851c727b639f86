"""Ready a model for a plan: choose its trained weights, write its replay, find its pins.

All of it follows from the starting weights and the seed, so a resumed run just does it again.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from random import Random

import torch

from factloom.console import Progress
from factloom.evaluation.leaks import find_repeats
from factloom.model.cpu_products import copy_frozen_to_bf16
from factloom.model.devices import autocast
from factloom.model.encoding import Sample
from factloom.model.experts import fused_experts, routers
from factloom.model.language_model import LanguageModel
from factloom.model.processes import on_first
from factloom.model.weights import (
    add_lora,
    expert_lora,
    linear_layers,
    recompute_activations,
    train_upper_mlps,
    trained_parameters,
)
from factloom.pipeline.plan import Plan
from factloom.read.corpus import Question
from factloom.read.questions import read_questions
from factloom.read.sources import GENERAL_KNOWLEDGE, GENERAL_QUESTIONS
from factloom.train.curriculum import Curriculum
from factloom.train.memory import base_dtype, needs_gradient_checkpointing
from factloom.train.methods.expert_pinning import find_expert_pins, recording_routes
from factloom.train.methods.lora_aiming import find_aims, take_aim
from factloom.train.methods.pinning import MOST_INPUTS, find_pins, recording_inputs
from factloom.train.methods.replay import Replay, write_replay
from factloom.train.methods.self_quiz import own_answers, write_questions
from factloom.train.parallel import replicate, reshard, shard
from factloom.train.schedule import Schedule

QUIZ = "The model quizzes itself"
# As much is written as will be replayed: a model holds on to a small pool and forgets the rest.
_FEWEST_WRITTEN, _MOST_WRITTEN = 3072, 250_000
_TOKENS_A_PAIR = 25
# A few questions that come often hold only themselves, so a short run meets each about once.
_ENOUGH_TO_REPEAT, _MOST_REPEATS, _MOST_PAIRS = 500, 4, 3000


def load_for_training(plan: Plan) -> LanguageModel:
    weights = plan.recipe.weights
    model = load_alone(plan, torch.device("cpu") if weights.shard else plan.device)
    model.cpu_bf16 = plan.recipe.cpu_bf16 is True
    if model.cpu_bf16 and not weights.shard:
        copy_frozen_to_bf16(model.network)
    if needs_gradient_checkpointing(plan.recipe, plan.source, plan.device):
        recompute_activations(model.network)
    if weights.shard:
        shard(model, plan.device)
    else:
        replicate(model)
    return model


def load_alone(plan: Plan, device: torch.device) -> LanguageModel:
    """The model in this process only, with the weights that the plan trains."""
    weights = plan.recipe.weights
    model = plan.source.load(device, base_dtype(weights, device))
    if weights.trained == "upper-mlps":
        train_upper_mlps(model.network)
    if weights.lora:
        add_lora(model.network, int(weights.rank), plan.seed)
    return model


def prepare_schedules(plan: Plan, model: LanguageModel, progress: Progress) -> Sequence[Schedule]:
    """Return the plan's schedules with their replay and pins. The model must be untrained."""
    weights = plan.recipe.weights
    pinned = weights.pinned
    tokens, questions = replay_size(plan)
    if not tokens:
        return plan.schedules
    progress.begin(QUIZ)
    answers = _general_answers(model, questions, plan.seed) if questions else []
    reshard(model)
    layers, experts = _pinnable(model.network) if pinned else ([], [])
    with (
        recording_inputs(layers) as inputs,
        recording_routes(experts) as routes,
        progress.track("The model writes text to be reminded of", tokens) as advance,
    ):
        _read_some(model, answers if pinned else [])
        replay = replace(write_replay(model, tokens, plan.seed, advance), answers=answers)
    reshard(model)
    progress.begin("Finding the pins")
    pins = [*find_pins(inputs, pinned)]
    pins += find_expert_pins(routes, pinned, expert_lora(model.network))
    del inputs, routes  # Aiming needs as much memory again.
    if weights.lora and pins:  # Copies of a model must start alike to the last bit.
        take_aim(pins, on_first(find_aims, model, pins, _first_samples(plan.schedules)))
    if weights.lora:
        pins = [pin.at_zero() for pin in pins]
    return [
        replace(schedule, replay=partial(_draw, replay, curriculum), pins=pins)
        for schedule, curriculum in zip(plan.schedules, plan.curricula, strict=True)
    ]


def replay_size(plan: Plan, length: float = 1.0) -> tuple[int, int]:
    """The tokens of text and the questions that the model writes, for `length` times the steps."""
    replays = [each.stage.replay for each in plan.curricula]
    if not (any(each.share for each in replays) or (replays and plan.recipe.weights.pinned)):
        return 0, 0
    replayed = [length * n * each.share for n, each in zip(plan.tokens, replays, strict=True)]
    asked = sum(n * each.questions for n, each in zip(replayed, replays, strict=True))
    drawn = round(asked) // _TOKENS_A_PAIR
    questions = min(drawn, max(_ENOUGH_TO_REPEAT, drawn // _MOST_REPEATS), _MOST_PAIRS)
    text = min(max(round(sum(replayed) - asked), _FEWEST_WRITTEN), _MOST_WRITTEN)
    return text, max(1, questions) if asked else 0


def _first_samples(schedules: Sequence[Schedule]) -> list[Sample]:
    """The texts that training begins with. They are shuffled, so they stand for the rest."""
    samples, tokens = [], 0
    batches = (schedule.batch(step) for schedule in schedules for step in range(schedule.steps))
    for sample in chain.from_iterable(batches):
        samples.append(sample)
        if (tokens := tokens + len(sample)) >= MOST_INPUTS:
            break
    return samples


def _pinnable(network: torch.nn.Module) -> tuple[list[torch.nn.Module], list[torch.nn.Module]]:
    """The trained layers that are one matrix, and those that are fused experts."""
    # Of LoRA's pair, the first matrix alone meets the layer's input.
    layers = [each for name, each in linear_layers(network).items() if "lora_B" not in name]
    layers += [each for each in routers(network) if trained_parameters(each) and each not in layers]
    adapted = {experts for experts, _ in expert_lora(network)}
    fused = fused_experts(network).values()
    return layers, [each for each in fused if each in adapted or trained_parameters(each)]


def _general_answers(model: LanguageModel, count: int, seed: int) -> list[Sample]:
    """To the model's own questions, less any like one by which its forgetting is measured."""
    written = write_questions(model, read_questions(GENERAL_QUESTIONS), count, seed)
    # They all get one answer, so that the questions alone decide what is alike.
    tests = ((each.question, "any") for each in read_questions(GENERAL_KNOWLEDGE))
    alike = find_repeats([Question(each, "any") for each in written], tests, ())
    return list(own_answers(model, [each for n, each in enumerate(written) if n not in alike]))


@torch.no_grad()
def _read_some(model: LanguageModel, answers: Sequence[Sample]) -> None:
    """Half of what the pins are found from, so that they also hold what all questions share."""
    for sample in Random(0).sample(answers, min(len(answers), MOST_INPUTS // 2 // _TOKENS_A_PAIR)):
        tokens = torch.tensor([sample.tokens], device=model.device)
        with autocast(model.device, on_cpu=model.cpu_bf16):
            model.network(input_ids=tokens, use_cache=False, logits_to_keep=1)


def _draw(replay: Replay, curriculum: Curriculum, step: int, tokens: int) -> list[Sample]:
    rng, settings = Random(f"{curriculum.seed}/replay/{step}"), curriculum.stage.replay
    return replay.draw(tokens, rng, settings.questions)
