"""The arms and presets of `bench documents`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from factloom.benchmarks.choices import Choices, require_known
from factloom.benchmarks.documents.corpora import Half, read_kinds, take_part
from factloom.benchmarks.documents.findings import find
from factloom.benchmarks.presets import CPU_RHO
from factloom.benchmarks.questioning import tiny_model_in
from factloom.comparison.running import run_study
from factloom.comparison.study import Arm, Study
from factloom.data.corpus import Corpus, Document
from factloom.data.passages import heading_of
from factloom.errors import UserError
from factloom.evaluation.judging import open_judge
from factloom.models.devices import CPU_MODEL
from factloom.models.loading import open_model
from factloom.pipeline.writers import open_model_writer
from factloom.run.recipes import load_recipe
from factloom.run.records import Comparison

ARMS = ("base", "search", "open-book", "default", "plain", "paper")
_SETS_THE_BUDGET = "default"
_HALVES = {
    "tuning": "the first half of each folder's documents, which is for tuning",
    "reporting": "the second half of each folder's documents, which no setting was chosen on",
    "both": "both halves of each folder's documents, the tuning half included",
}


@dataclass(frozen=True)
class Preset:
    half: Half
    size: int | None
    """About how many tokens to take of each kind. None takes all."""
    model: str | None = CPU_MODEL
    settings: Mapping[str, Any] = field(default_factory=dict)


PRESETS = {
    "smoke": Preset("reporting", 200, None, {"steps": 2, "evaluation.max_answer_tokens": 4}),
    "cpu": Preset("reporting", 1500),
    "cpu-tuning": Preset("tuning", 1500),
    "full": Preset("both", None),
}


def run_documents(choices: Choices) -> Comparison:
    preset, chosen = choices.preset_from(PRESETS), choices.arms_from(ARMS)
    require_known("role", list(choices.roles), ["writer", "judge"])
    if choices.size is not None and choices.size < 1:
        raise UserError("--size is the number of tokens to take of each kind, so at least 1.")
    whole = read_kinds(choices.data)
    documents = [each for corpus in whole.values() for each in corpus.documents]
    model = str(choices.model or preset.model or tiny_model_in(choices.folder, Corpus(documents)))
    codec = open_model(model).codec

    def tokens(document: Document) -> int:
        return len(codec.document(heading_of(document) + document.text))

    size = choices.size or preset.size
    kinds = {name: take_part(name, each, preset.half, size, tokens) for name, each in whole.items()}
    sizes = {name: sum(map(tokens, each.documents)) for name, each in kinds.items()}
    first = next(iter(kinds.values()))
    arms = {
        f"{kind}/{name}": _arm(name, kind, corpus, preset, choices)
        for name in ARMS
        for kind, corpus in kinds.items()
    }
    equal = choices.equal or "compute"
    # An arm that trains needs the material of the arm that sets its budget.
    recipes = [each.recipe for each in arms.values()] if _trains(chosen) else []
    taken = [each for corpus in kinds.values() for each in corpus.documents]
    named = choices.roles.get("writer", "auto")
    writer = open_model_writer(named, recipes, taken, model, choices.narrator)
    study = Study(
        title=f"Real documents, {choices.preset} preset",
        corpus=lambda _seed: first,
        model=model,
        arms=arms,
        chosen=[f"{kind}/{name}" for name in chosen for kind in kinds],
        notes=[
            f"This preset takes from {_HALVES[preset.half]}.",
            f"Each kind is taught by itself. Every arm that trains gets the {equal} of default.",
            f"The questions that are trained on are by {writer.name if writer else 'the rules'}.",
            *choices.notes(),
        ],
        findings=partial(find, kinds, sizes, next(iter(arms.values())).recipe.evaluation.scorer),
        writer=writer,
        judge=open_judge(choices.roles.get("judge"), first.questions),
    )
    return run_study(study, choices.folder, choices.narrator, keep_models=choices.keep_models)


def _trains(arms: Sequence[str]) -> bool:
    return any(load_recipe(each).stages for each in arms)


def _arm(name: str, kind: str, corpus: Corpus, preset: Preset, choices: Choices) -> Arm:
    tuned = {"sam.rho": CPU_RHO} if name == "paper" else {}
    recipe = load_recipe(name, {**tuned, **preset.settings, **choices.settings})
    return Arm(
        recipe,
        against=None if name == _SETS_THE_BUDGET else f"{kind}/{_SETS_THE_BUDGET}",
        equal=choices.equal or "compute",
        seeds=(choices.seeds or 1) if recipe.stages else 1,
        corpus=lambda _seed: corpus,
    )
