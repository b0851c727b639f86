"""The arms and presets of `bench biography`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from factloom.benchmarks.biography.generator import generate_corpus
from factloom.benchmarks.presets import (
    CPU_RHO,
    CPU_TUNED,
    LLAMA,
    NEVER_RUN,
    PAPER_SETTINGS,
    QWEN,
    Benchmark,
    Preset,
    recipe_of,
)
from factloom.benchmarks.study import Arm
from factloom.errors import UserError
from factloom.model.devices import CPU_MODEL
from factloom.read.corpus import Corpus
from factloom.run.settings import Recipe, Stage
from factloom.train.methods.formatting import KINDS

METHODS = ("plain", "formatting", "sam", "paper")
_TUNINGS = {"it": "plain", "it-formatting": "formatting", "it-sam": "sam", "it-both": "paper"}
_PROBED = ("plain", "paper", "plain-paraphrases", "paper-paraphrases")

# Exact match in Tables 2 and 4 to 7 of Zhu et al.
_QWEN_EM = {
    **{"base": 0.7, "plain": 7.1, "formatting": 24.3, "sam": 19.7, "paper": 43.2},
    **{"plain-paraphrases": 24.9, "formatting-paraphrases": 54.9},
    **{"sam-paraphrases": 52.8, "paper-paraphrases": 74.9},
    **{"wrapping": 21.0, "padding": 10.7, "spaces": 15.2, "eda": 0.0},
    **{"plain+it": 52.8, "paper+it": 52.8, "paper+it-formatting": 55.3},
    **{"paper+it-sam": 56.0, "paper+it-both": 57.9, "plain-paraphrases+it": 54.5},
    **{"paper-paraphrases+it": 70.4, "paper-paraphrases+it-formatting": 73.2},
    **{"paper-paraphrases+it-sam": 73.6, "paper-paraphrases+it-both": 75.3},
}
_LLAMA_EM = {
    **{"base": 0.7, "plain": 52.0, "paper": 85.4, "plain+it": 89.6, "paper+it-both": 93.3},
    **{"plain-paraphrases": 54.3, "paper-paraphrases": 89.2},
    **{"plain-paraphrases+it": 94.2, "paper-paraphrases+it-both": 98.4},
}

_PAPER = Preset(
    model=QWEN,
    size=1000,
    documents={**PAPER_SETTINGS, "epochs": 30, "batch_size": 128, "learning_rate": 3e-5},
    tuning={**PAPER_SETTINGS, "epochs": 5, "batch_size": 128, "learning_rate": 5e-6},
    rho=0.05,
    paraphrase_rho=0.015,
    probes=dict.fromkeys(_PROBED, 15),
    published=_QWEN_EM,
    notes=[NEVER_RUN],
)
_PRESETS = {
    "smoke": Preset(
        model=None,
        size=2,
        documents={"epochs": 3, "batch_size": 2},
        tuning={"epochs": 1, "batch_size": 5},
        rho=0.05,
        probes={"plain": 3},
    ),
    "cpu": Preset(
        model=CPU_MODEL,
        size=10,
        documents={"epochs": 24, "batch_size": 5},
        tuning={"epochs": 5, "batch_size": 13},
        rho=CPU_RHO,
        tuned=CPU_TUNED,
        seeds=3,
        probes={"plain": 6, "paper": 6},
        left_out=[arm for arm in _QWEN_EM if "paraphrases+it" in arm],
        published=_QWEN_EM,
        notes=[f"The paper's figures are for {QWEN} and 1,000 people."],
    ),
    "paper": _PAPER,
    "paper-llama": replace(
        _PAPER,
        model=LLAMA,
        documents={**_PAPER.documents, "epochs": 15},
        rho=0.025,
        probes={},
        left_out=[arm for arm in _QWEN_EM if arm not in _LLAMA_EM],
        published=_LLAMA_EM,
    ),
}


def _arms(preset: Preset) -> dict[str, Arm]:
    def recipe(name: str, *stages: Stage) -> Recipe:
        return recipe_of(*stages, shots=1, max_answer_tokens=16, probes=preset.probes.get(name, 0))

    def on_documents(name: str, stage: Stage, against: str) -> Arm:
        seeds = preset.seeds if name in METHODS else 1
        return Arm(recipe(name, stage), None if name == against else against, seeds=seeds)

    arms = {"base": Arm(recipe("base"), seeds=preset.seeds)}
    for method in METHODS:
        arms[method] = on_documents(
            method, preset.document_stage(method, paraphrases=False), "plain"
        )
    for method in METHODS:
        name, stage = f"{method}-paraphrases", preset.document_stage(method)
        if stage.sam.rho and preset.paraphrase_rho:
            stage = preset.document_stage(method, sam={"rho": preset.paraphrase_rho})
        arms[name] = on_documents(
            name, stage, "plain" if method == "plain" else "plain-paraphrases"
        )
    for kind in KINDS:
        stage = preset.document_stage("formatting", paraphrases=False, formatting=kind)
        arms[kind] = on_documents(kind, stage, "plain")
    edited = preset.document_stage("formatting", paraphrases=False, formatting=False, eda=True)
    arms["eda"] = on_documents("eda", edited, "plain")
    for suffix in ("", "-paraphrases"):
        plain, paper = f"plain{suffix}", f"paper{suffix}"
        arms[f"{plain}+it"] = Arm(recipe("", preset.tuning_stage("plain")), start=plain)
        for tuning, method in _TUNINGS.items():
            against = f"{plain}+it" if tuning == "it" else f"{paper}+it"
            arms[f"{paper}+{tuning}"] = Arm(
                recipe("", preset.tuning_stage(method)), against, start=paper
            )
    return arms


def _corpus(preset: Preset, data: Sequence[Path], seed: int) -> Corpus:
    if data:
        raise UserError("bench biography makes its own data. Leave out --data.")
    if preset.size is None or preset.size < 2:
        raise UserError("Half of the people are tested, so --size must be at least 2.")
    return generate_corpus(preset.size, seed)


BIOGRAPHY = Benchmark("Biographies", _PRESETS, _arms, _corpus)
