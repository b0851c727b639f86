"""Ready a model for a plan: choose its trained weights, write its replay, find its pins.

All of it follows from the starting weights and the seed, so a resumed run just does it again.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, groupby
from random import Random

import torch

from factloom.console import Progress
from factloom.model.cpu_products import copy_frozen_to_bf16
from factloom.model.devices import autocast
from factloom.model.encoding import Sample
from factloom.model.experts import fused_experts, routers
from factloom.model.language_model import LanguageModel
from factloom.model.processes import on_first
from factloom.model.weights import (
    add_lora,
    compile_blocks,
    expert_lora,
    linear_layers,
    recompute_activations,
    train_upper_mlps,
    trained_parameters,
)
from factloom.pipeline.plan import Plan
from factloom.pipeline.reminders import replay_for, replay_size
from factloom.train.curriculum import Curriculum
from factloom.train.memory import base_dtype, needs_gradient_checkpointing
from factloom.train.methods.expert_pinning import find_expert_pins, recording_routes
from factloom.train.methods.lora_aiming import find_aims, take_aim
from factloom.train.methods.pinning import MOST_INPUTS, find_pins, recording_inputs
from factloom.train.methods.replay import Replay
from factloom.train.parallel import replicate, reshard, shard
from factloom.train.schedule import Schedule

QUIZ = "The model quizzes itself"


def load_for_training(plan: Plan) -> LanguageModel:
    weights = plan.recipe.weights
    model = load_alone(plan, torch.device("cpu") if weights.shard else plan.device)
    model.cpu_bf16 = plan.recipe.cpu_bf16 is True
    if model.cpu_bf16 and not weights.shard:
        copy_frozen_to_bf16(model.network)
    if needs_gradient_checkpointing(plan.recipe, plan.source, plan.device):
        recompute_activations(model.network)
    elif plan.recipe.compile and not weights.shard and model.attends_by_text:
        compile_blocks(model.network)
        model.is_compiled = True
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
    if not any(replay_size(plan)):
        return plan.schedules
    progress.begin(QUIZ)
    replay = replay_for(plan, model, progress)
    reshard(model)
    progress.begin("Finding the pins")
    layers, experts = _pinnable(model.network) if pinned else ([], [])
    with recording_inputs(layers) as inputs, recording_routes(experts) as routes:
        _read(model, _first_of(replay) if pinned else [])
    reshard(model)
    pins = [*find_pins(inputs, pinned, cpu_bf16=model.cpu_bf16)]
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


def _first_of(replay: Replay) -> list[Sample]:
    """What the pins are found from. Half is questions, so that they hold what those share."""
    answers, texts = (Random(0).sample(e, len(e)) for e in (replay.answers, replay.texts))
    return _enough(chain(_enough(answers, MOST_INPUTS // 2), texts), MOST_INPUTS)


def _first_samples(schedules: Sequence[Schedule]) -> list[Sample]:
    """The texts that training begins with. They are shuffled, so they stand for the rest."""
    batches = (schedule.batch(step) for schedule in schedules for step in range(schedule.steps))
    return _enough(chain.from_iterable(batches), MOST_INPUTS)


def _enough(samples: Iterable[Sample], tokens: int) -> list[Sample]:
    taken = []
    for sample in samples:
        taken.append(sample)
        if (tokens := tokens - len(sample)) <= 0:
            break
    return taken


def _pinnable(network: torch.nn.Module) -> tuple[list[torch.nn.Module], list[torch.nn.Module]]:
    """The trained layers that are one matrix, and those that are fused experts."""
    # Of LoRA's pair, the first matrix alone meets the layer's input.
    layers = [each for name, each in linear_layers(network).items() if "lora_B" not in name]
    layers += [each for each in routers(network) if trained_parameters(each) and each not in layers]
    adapted = {experts for experts, _ in expert_lora(network)}
    fused = fused_experts(network).values()
    return layers, [each for each in fused if each in adapted or trained_parameters(each)]


def _read(model: LanguageModel, samples: Sequence[Sample]) -> None:
    """Texts of one length share a pass, since padding would be taken for input."""
    for _, alike in groupby(sorted(samples, key=len), key=len):
        rows = torch.tensor([each.tokens[:-1] for each in alike], device=model.device)
        with model.predicting(), autocast(model.device, on_cpu=model.cpu_bf16):
            model.network(input_ids=rows, use_cache=False, logits_to_keep=1)


def _draw(replay: Replay, curriculum: Curriculum, step: int, tokens: int) -> list[Sample]:
    rng, settings = Random(f"{curriculum.seed}/replay/{step}"), curriculum.stage.replay
    return replay.draw(tokens, rng, settings.questions)
