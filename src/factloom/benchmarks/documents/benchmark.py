"""`bench documents`: several kinds of document, taught as one corpus."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from factloom.benchmarks.choices import Choices, require_known
from factloom.benchmarks.documents.arms import ABLATIONS, ARMS, DEFAULT
from factloom.benchmarks.documents.corpora import (
    Half,
    join_kinds,
    read_kinds,
    take_parts,
    tokens_of,
)
from factloom.benchmarks.documents.findings import find
from factloom.benchmarks.documents.stored_writer import find_stored_writer
from factloom.benchmarks.study import Arm, Study
from factloom.evaluation.judging import open_judge
from factloom.material.writer import Writer
from factloom.model.devices import CPU_MODEL
from factloom.model.loading import open_model
from factloom.pipeline.writers import check_writer, open_writer
from factloom.run.recipes import load_recipe
from factloom.run.records import Comparison

_HALVES = {
    "tuning": "the first half of each folder's documents, which is for tuning",
    "reporting": "the second half of each folder's documents, which no setting was chosen on",
    "both": "both halves of each folder's documents, the tuning half included",
}


@dataclass(frozen=True)
class Preset:
    half: Half
    size: int | None = None
    """About how many tokens to take of each kind. None takes all."""
    model: str | None = CPU_MODEL
    settings: Mapping[str, Any] = field(default_factory=dict)


PRESETS = {
    "smoke": Preset("reporting", 200, None, {"steps": 2, "evaluation.max_answer_tokens": 4}),
    "cpu": Preset("reporting", 1500),
    "cpu-tuning": Preset("tuning", 1500),
    "reporting": Preset("reporting"),
    "tuning": Preset("tuning"),
    "full": Preset("both"),
}


def run_documents(choices: Choices) -> Comparison:
    preset, chosen = choices.preset_from(PRESETS), choices.arms_from(ARMS, ABLATIONS)
    require_known("role", list(choices.roles), ["writer", "judge"])
    whole, named = read_kinds(choices.data), choices.roles.get("writer", "auto")
    check_writer(named, judge=choices.roles.get("judge"))
    writer: Writer | None = find_stored_writer(named, whole)
    model = choices.model_for(preset.model, join_kinds(whole).documents)
    tokenizer = open_model(model).tokenizer
    kinds = take_parts(whole, preset.half, choices.size or preset.size, tokenizer)
    tokens = partial(tokens_of, tokenizer)
    sizes = {name: sum(map(tokens, each.documents)) for name, each in kinds.items()}
    corpus = join_kinds(kinds)
    arms = {name: _arm(name, preset, choices) for name in ARMS}
    # An arm that trains needs the material of the arm that sets its budget.
    if writer is None and any(arms[name].recipe.stages for name in chosen):
        recipes = [arms[DEFAULT].recipe]
        writer = open_writer(named, recipes, corpus.documents, model, choices.progress)
    notes = [
        f"This preset takes from {_HALVES[preset.half]}.",
        "The kinds are taught as one corpus. "
        f"Every arm that trains gets the {arms[DEFAULT].equal} of default.",
    ]
    study = Study(
        title="Real documents",
        corpus=lambda _seed: corpus,
        model=model,
        arms=arms,
        chosen=chosen,
        notes=notes,
        findings=partial(find, kinds, sizes, arms[DEFAULT].recipe.evaluation.scorer),
        writer=writer,
        judge=open_judge(choices.roles.get("judge"), corpus.questions, choices.progress),
    )
    return choices.run(study)


def _arm(name: str, preset: Preset, choices: Choices) -> Arm:
    variant = ARMS[name]
    # --set tunes the recipes, but an ablation's one change has to stand.
    settings = {**variant.settings, **preset.settings, **choices.settings}
    settings |= variant.settings if name in ABLATIONS else {}
    recipe = load_recipe(variant.recipe, settings)
    return Arm(
        recipe,
        against=None if name == DEFAULT else DEFAULT,
        equal=choices.equal or "compute",
        seeds=(choices.seeds or 1) if recipe.stages else 1,
        narrow=variant.narrow,
        served=name not in ABLATIONS,
    )
