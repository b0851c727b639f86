"""Fit a recipe to a corpus and a model: settle every "auto", and find mistakes before training."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import torch

from factloom.errors import UserError
from factloom.evaluation.evaluator import Evaluator
from factloom.material.items import Material, examples_in, held_back_in
from factloom.model import processes
from factloom.model.encoding import Tokenizer
from factloom.model.experts import has_other_experts
from factloom.model.loading import ModelSource
from factloom.model.prompts import PromptFormat
from factloom.pipeline.checks import check_evaluation, check_lengths, remarks_on_plan
from factloom.pipeline.tracking import require_tracker
from factloom.read.corpus import Corpus, Question
from factloom.read.questions import read_questions
from factloom.read.sources import GENERAL_QUESTIONS
from factloom.run.recipes import change
from factloom.run.settings import Recipe, Stage
from factloom.train.costs import estimated_tokens
from factloom.train.curriculum import Curriculum, build_curricula
from factloom.train.memory import fit_pass_tokens, fit_weights, trains_in_cpu_bf16
from factloom.train.methods.cascade import Cascade, doubling
from factloom.train.schedule import Schedule, make_schedule

_WORK_THAT_REPAYS_COMPILING = 3e15
"""Tokens times weights: a minute or two on a large GPU."""


@dataclass(frozen=True)
class Plan:
    """All that a run will do. Making one loads no weights and writes nothing."""

    recipe: Recipe
    """With every "auto" settled, and without the stages that have no data."""
    corpus: Corpus
    material: Material
    """All that is trained on. The corpus only says what is measured, and what the run is."""
    source: ModelSource
    device: torch.device
    seed: int
    curricula: Sequence[Curriculum]
    schedules: Sequence[Schedule]
    evaluator: Evaluator
    formats: Sequence[PromptFormat]
    """How the model is asked before training, and then during and after each stage."""
    remarks: Sequence[str]

    @property
    def separate_lengths(self) -> tuple[int, ...]:
        """The window lengths that each get a model of their own."""
        return self.formats[-1].lengths if self.formats[-1].separate else ()

    @property
    def steps(self) -> int:
        return sum(each.steps for each in self.schedules) * max(1, len(self.separate_lengths))

    @cached_property
    def tokens(self) -> list[int]:
        """About how many each stage trains on."""
        return list(map(estimated_tokens, self.schedules))


def make_plan(
    recipe: Recipe,
    corpus: Corpus,
    material: Material,
    source: ModelSource,
    device: torch.device,
    seed: int,
) -> Plan:
    require_tracker(recipe)
    check_evaluation(recipe)
    source = source if recipe.chat == "auto" else source.with_chat(chat=recipe.chat)
    if recipe.chat and recipe.stages:
        source.require_sound_template()
    tokenizer = source.tokenizer
    window = min(recipe.window, tokenizer.context_length)
    cascade = _cascade(recipe, window, tokenizer)
    remarks = []
    if tokenizer.feeds_an_encoder:
        if any(stage.replay.share for stage in recipe.stages):
            remarks.append("An encoder-decoder writes no text unprompted, so it gets no replay.")
        recipe = change(recipe, {"replay.share": 0.0, "weights.pinned": 0.0})
    curricula = build_curricula(
        recipe.stages,
        material,
        lambda text: len(tokenizer.document(text)) <= window,
        seed,
        corpus.blocks,
    )
    if recipe.stages and not curricula:
        raise UserError("This recipe trains on examples alone. Give some with --examples.")
    check_lengths(recipe, material, tokenizer)

    weights = fit_weights(recipe, source, device)
    pass_tokens = fit_pass_tokens(recipe, weights, source, device)
    for each in curricula:
        if device.type == "cuda":
            usual = make_schedule(each, source, weights, cascade, pass_tokens)
            each.grow_batch(estimated_tokens(usual) / usual.steps)
    schedules = [make_schedule(each, source, weights, cascade, pass_tokens) for each in curricula]
    settings = recipe.evaluation
    held_back = held_back_in(material) if curricula else []
    tested = corpus.questions or corpus.completions or held_back
    proxy = not tested if settings.proxy == "auto" else settings.proxy
    settings = settings.model_copy(update={"proxy": proxy})
    resolved = {
        "window": window,
        "micro_batch_tokens": pass_tokens,
        "cpu_bf16": trains_in_cpu_bf16(recipe, source, device),
        "compile": device.type == "cuda" and _compiles(recipe, source, schedules),
        "chat": bool(tokenizer.chat),
        "weights": weights,
        "evaluation": settings,
        "stages": list(map(_resolved_stage, curricula, schedules)),
    }

    formats = _formats(recipe, material, source, curricula)
    if cascade:
        ensemble = {
            "lengths": tuple(cascade.lengths),
            "separate": recipe.cascade.form == "original",
        }
        formats[1:] = [each.model_copy(update=ensemble) for each in formats[1:]]
    evaluator = Evaluator(corpus, settings, held_back)
    remarks += remarks_on_plan(recipe, material, curricula, tokenizer)
    if curricula and (weights.lora or weights.pinned) and has_other_experts(source.skeleton()):
        lack = "are not trained under LoRA" if weights.lora else "get no pins, and may forget more"
        remarks.append(f"This model stores its experts in a way of its own, so they {lack}.")
    return Plan(
        recipe=recipe.model_copy(update=resolved),
        corpus=corpus,
        material=material,
        source=source,
        device=device,
        seed=seed,
        curricula=curricula,
        schedules=schedules,
        evaluator=evaluator,
        formats=formats,
        remarks=remarks + evaluator.check(tokenizer, formats[0]),
    )


def with_steps(plan: Plan, steps: Sequence[int]) -> Plan:
    """The same plan with stages of other lengths. A rate that was "auto" follows them."""
    asked = plan.recipe.model_copy(update={"stages": [each.stage for each in plan.curricula]})
    recipe = change(asked, {f"stages.{n}.steps": count for n, count in enumerate(steps)})
    new = make_plan(recipe, plan.corpus, plan.material, plan.source, plan.device, plan.seed)
    return replace(plan, recipe=new.recipe, curricula=new.curricula, schedules=new.schedules)


def _compiles(recipe: Recipe, source: ModelSource, schedules: Sequence[Schedule]) -> bool:
    if recipe.compile != "auto":
        return recipe.compile
    tokens = sum(map(estimated_tokens, schedules)) / processes.count()
    return tokens * source.weights > _WORK_THAT_REPAYS_COMPILING


def _cascade(recipe: Recipe, window: int, tokenizer: Tokenizer) -> Cascade | None:
    settings = recipe.cascade
    if settings.form == "off":
        return None
    if tokenizer.feeds_an_encoder:
        raise UserError("CASCADE needs a causal model. Choose one, or set cascade.form=off.")
    if settings.shortest > window:
        raise UserError(f"cascade.shortest is longer than the window of {window}. Lower it.")
    if settings.form == "original" and (recipe.evaluation.probes or recipe.evaluation.curve):
        raise UserError(
            "The original CASCADE trains its models in turn, so there is no ensemble to read "
            "meanwhile. Set evaluation.probes=0 and evaluation.curve=0."
        )
    return Cascade(doubling(settings.shortest, window), settings.overlap)


def _formats(
    recipe: Recipe, material: Material, source: ModelSource, curricula: Sequence[Curriculum]
) -> list[PromptFormat]:
    """A model is shown example pairs until it has been trained to answer."""
    settings, known = recipe.evaluation, source.prompt_format
    bare = PromptFormat(
        max_answer_tokens=settings.max_answer_tokens, chat=bool(source.tokenizer.chat)
    )
    answering = bare.model_copy(update={"ends_answers": True})
    if known and known.ends_answers and known.chat == bare.chat:
        formats = [answering.model_copy(update={"recites": known.recites})]
    else:
        pool = [Question(each.question, each.answer) for each in examples_in(material)]
        formats = [bare.with_shots(pool or read_questions(GENERAL_QUESTIONS), settings.shots)]
    for curriculum in curricula:
        asks = curriculum.counts.keys() & {"question", "example"}
        formats.append(answering if asks and not formats[-1].ends_answers else formats[-1])
    return formats


def _resolved_stage(curriculum: Curriculum, schedule: Schedule) -> Stage:
    settled = {
        "epochs": math.ceil(schedule.steps / curriculum.steps_per_epoch),
        "steps": schedule.steps,
        "batch_size": curriculum.batch_size,
        "learning_rate": schedule.learning_rate,
    }
    return curriculum.stage.model_copy(update=settled)
