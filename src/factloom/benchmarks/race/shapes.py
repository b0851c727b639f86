"""A GPU's speed on real models' shapes. Weights are random, so that nothing is downloaded."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

from factloom.benchmarks.biography.generator import generate_corpus
from factloom.benchmarks.choices import Choices
from factloom.benchmarks.race.timing import (
    ARMS,
    DEFAULT,
    clock,
    is_trl,
    require_trainers,
    time_training,
    tokens_a_second,
)
from factloom.benchmarks.tables import table
from factloom.console import Progress
from factloom.errors import UserError
from factloom.material.building import build_material
from factloom.model.devices import describe_device, find_device
from factloom.model.loading import open_model
from factloom.model.tiny import fit_tokenizer, write_untrained_model
from factloom.pipeline.evaluating import evaluate_after, evaluate_before
from factloom.pipeline.identity import describe_run
from factloom.pipeline.model_setup import load_for_training
from factloom.pipeline.plan import Plan, make_plan
from factloom.pipeline.running import finish, running
from factloom.pipeline.training import train_model
from factloom.read.files import read_text
from factloom.read.sources import GENERAL_TEXT
from factloom.reports.findings import Findings
from factloom.run.folder import RunFiles
from factloom.run.recipes import load_recipe
from factloom.run.records import Comparison, Measure


@dataclass(frozen=True)
class Preset:
    shapes: Mapping[str, Mapping[str, Any]]
    """A whole run is timed with the first."""
    people: int
    questions: int
    timed: Mapping[str, int]
    """The settings of the steps that are timed."""


_SMOLLM2_135M = {
    "architecture": "llama",
    "hidden_size": 576,
    "intermediate_size": 1536,
    "num_hidden_layers": 30,
    "num_attention_heads": 9,
    "num_key_value_heads": 3,
    "vocab_size": 49_152,
    "tie_word_embeddings": True,
}
_QWEN2_1_5B = {
    "architecture": "qwen2",
    "hidden_size": 1536,
    "intermediate_size": 8960,
    "num_hidden_layers": 28,
    "num_attention_heads": 12,
    "num_key_value_heads": 2,
    "vocab_size": 151_936,
    "tie_word_embeddings": True,
}
PRESETS = {
    # About the tokens and the questions of `bench documents --preset reporting`.
    "gpu": Preset(
        {"135M": _SMOLLM2_135M, "1.5B": _QWEN2_1_5B},
        300,
        200,
        {"steps": 24, "batch_size": 256, "compile": True},
    ),
    "gpu-smoke": Preset({"tiny": {"architecture": "qwen2"}}, 2, 2, {"steps": 2, "batch_size": 8}),
}
_VOCABULARY = 8000
_COLUMNS = (
    ("Tokens a second", "tokens_a_second", ",.0f"),
    ("Times TRL's best", "times_trl", ".2f"),
    ("A whole run's seconds", "run_seconds"),
    ("Its tokens", "run_tokens", ",.0f"),
)
_CAPTION = (
    "like-trl trains as TRL does: every weight, with no replay or pins. A whole run goes from "
    "stored material to its report, without the served answers, whose models need a download."
)


def time_shapes(choices: Choices) -> Comparison:
    choices.refuse(f"race --preset {choices.preset}", "model", "data", "role", "size", "seeds")
    preset, device = PRESETS[choices.preset], find_device()
    arms = choices.arms_from(ARMS, left_out=["trl-compiled"])
    if choices.preset == "gpu" and device.type == "cpu":
        raise UserError("The preset gpu needs a GPU. On a CPU, gpu-smoke proves its wiring.")
    require_trainers(arms)
    # Most of the test questions become examples, so that no writer is needed.
    people = generate_corpus(preset.people, choices.first_seed)
    asked, others = people.questions[: preset.questions], people.questions[preset.questions :]
    corpus = replace(people, questions=asked, examples=[*people.examples, *others])
    material, _ = build_material(corpus, None)
    texts = [f"{each.text}{each.question} {each.answer}" for each in material]
    tokenizer = fit_tokenizer([*texts, read_text(GENERAL_TEXT)], _VOCABULARY)

    def plan(model: Path, changes: Mapping[str, Any]) -> Plan:
        recipe = load_recipe(DEFAULT, {**changes, **choices.settings})
        return make_plan(recipe, corpus, material, open_model(model), device, choices.first_seed)

    measures: dict[str, dict[str, Measure]] = {}
    with choices.claim_folder(), TemporaryDirectory(dir=choices.folder) as scratch:
        for name, shape in preset.shapes.items():
            model = Path(scratch, name)
            with device:
                write_untrained_model(model, tokenizer, seed=0, dtype=torch.bfloat16, **shape)
            if not measures:
                run = _time_run(plan(model, {}), RunFiles(Path(scratch, "run")), choices.progress)
                measures[f"{name} {DEFAULT}"] = run
            rates = {}
            for arm in arms:
                timed = plan(model, {**preset.timed, **ARMS[arm]})
                rates[arm] = tokens_a_second([time_training(arm, timed, 0, choices.progress)])
            best = max((rates[arm].value or 0 for arm in filter(is_trl, arms)), default=0)
            for arm, rate in rates.items():
                ratio = Measure(value=(rate.value or 0) / best if best else None, n=rate.n)
                own = measures.setdefault(f"{name} {arm}", {})
                own |= {"tokens_a_second": rate, "times_trl": ratio}
    notes = [f"Random weights and generated biographies, on {describe_device(device)}."]
    findings = Findings(measures, [table("Shape and arm", measures, _COLUMNS, _CAPTION)])
    return choices.publish("Speed against TRL", notes, findings)


def _time_run(plan: Plan, files: RunFiles, progress: Progress) -> dict[str, Measure]:
    began, model = clock(), load_for_training(plan)
    with running(plan, files, describe_run(plan), progress, resume=False):
        evaluate_before(plan, model, files, progress)
        taught = train_model(plan, model, files, progress)
        evaluate_after(plan, taught, files, progress, judge=None, served=False)
        run = finish(files)
    figures = {"run_seconds": clock() - began, "run_tokens": run.results.train_tokens}
    return {name: Measure(value=value, n=1) for name, value in figures.items()}
