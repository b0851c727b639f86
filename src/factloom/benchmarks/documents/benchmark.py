"""`bench documents`: several kinds of document, taught as one corpus."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from factloom.benchmarks.choices import Choices, require_known
from factloom.benchmarks.comparing import run_study
from factloom.benchmarks.documents.arms import ABLATIONS, ARMS, DEFAULT
from factloom.benchmarks.documents.corpora import (
    Half,
    join_kinds,
    read_kinds,
    take_parts,
    tokens_of,
)
from factloom.benchmarks.documents.findings import find
from factloom.benchmarks.documents.stored_writer import StoredWriter, holds_written
from factloom.benchmarks.questioning import tiny_model_in
from factloom.benchmarks.study import Arm, Study
from factloom.errors import UserError
from factloom.evaluation.judging import open_judge
from factloom.material.writer import Writer
from factloom.model.devices import CPU_MODEL
from factloom.model.loading import ModelSource, open_model
from factloom.pipeline.writers import check_writer, open_writer
from factloom.read.corpus import Corpus
from factloom.run.folder import RunFiles, fingerprint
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
    if choices.size is not None and choices.size < 1:
        raise UserError("--size is the number of tokens to take of each kind, so at least 1.")
    whole = read_kinds(choices.data)
    named = choices.roles.get("writer", "auto")
    check_writer(named, judge=choices.roles.get("judge"))
    writer: Writer | None = None
    if holds_written(Path(named), whole):
        writer = StoredWriter(Path(named), whole)
    model = str(choices.model or preset.model or tiny_model_in(choices.folder, join_kinds(whole)))
    source = open_model(model)
    kinds = take_parts(whole, preset.half, choices.size or preset.size, source.tokenizer)
    tokens = partial(tokens_of, source.tokenizer)
    sizes = {name: sum(map(tokens, each.documents)) for name, each in kinds.items()}
    corpus = join_kinds(kinds)
    arms = {name: _arm(name, preset, choices) for name in ARMS}
    shown = _finished_runs(choices.folder, arms, chosen, corpus, source)
    # An arm that trains needs the material of the arm that sets its budget.
    if writer is None and any(arms[name].recipe.stages for name in chosen):
        recipes = [arms[DEFAULT].recipe]
        writer = open_writer(named, recipes, corpus.documents, model, choices.progress)
    notes = [
        f"This preset takes from {_HALVES[preset.half]}.",
        "The kinds are taught as one corpus. "
        f"Every arm that trains gets the {arms[DEFAULT].equal} of default.",
        *choices.notes(),
    ]
    if earlier := ", ".join(dict.fromkeys(name for name, _ in shown if name not in chosen)):
        notes.append(f"From earlier commands, with the settings in their recipe.toml: {earlier}.")
    study = Study(
        title=f"Real documents, {choices.preset} preset",
        corpus=lambda _seed: corpus,
        model=model,
        arms=arms,
        chosen=chosen,
        shown=shown,
        notes=notes,
        findings=partial(find, kinds, sizes, arms[DEFAULT].recipe.evaluation.scorer),
        writer=writer,
        served=True,
        judge=open_judge(choices.roles.get("judge"), corpus.questions, choices.progress),
    )
    return run_study(study, choices.folder, choices.progress, keep_models=choices.keep_models)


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
    )


def _finished_runs(
    folder: Path,
    arms: Mapping[str, Arm],
    chosen: Sequence[str],
    corpus: Corpus,
    source: ModelSource,
) -> list[tuple[str, int]]:
    """The runs of arms that are not chosen now. They stay in the table, and need no writer."""
    runs = []
    same = source.revision, fingerprint(corpus.documents), fingerprint(corpus.questions)
    for name in (each for each in arms if each not in chosen):
        for files in map(RunFiles, sorted(folder.glob(f"{name}/seed-*"))):
            if files.results.exists():
                then = files.read_manifest()
                if (then.model_revision, then.data["documents"], then.data["questions"]) != same:
                    raise UserError(
                        f"The run in {files.path} had another model, other documents or other "
                        "questions. Give the --model, --data, --preset and --size that it had, "
                        "or choose a new --out."
                    )
                runs.append((name, then.seed))
    return runs
