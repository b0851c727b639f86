"""The arms and presets of `bench biography`."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

from factloom.benchmarks.biography.generator import generate_corpus
from factloom.benchmarks.choices import NEVER_RUN, NEVER_TUNED, Choices
from factloom.benchmarks.recipes import CPU_RHO, paper_evaluation, plain_recipe
from factloom.benchmarks.study import Arm
from factloom.benchmarks.zhu import (
    CPU_RATES,
    LLAMA,
    METHODS,
    PAPER_SETTINGS,
    QWEN,
    Preset,
    run_preset,
)
from factloom.errors import UserError
from factloom.model.devices import CPU_MODEL
from factloom.read.corpus import Corpus, without_paraphrases
from factloom.run.recipes import change, load_recipe
from factloom.run.records import Comparison
from factloom.run.settings import Stage
from factloom.train.methods.formatting import KINDS

DEFAULT = "default"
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
PRESETS = {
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
        rates=CPU_RATES,
        seeds=3,
        probes={"plain": 6, "paper": 6},
        left_out=[arm for arm in _QWEN_EM if "paraphrases+it" in arm],
        published=_QWEN_EM,
        notes=[f"The paper's figures are for {QWEN} and 1,000 people."],
    ),
    "gpu": Preset(
        model=CPU_MODEL,
        size=1000,
        documents={"epochs": 30, "batch_size": 128},
        tuning={"epochs": 5, "batch_size": 128, "learning_rate": 1.7e-4},
        rho=CPU_RHO,
        rates=dict.fromkeys(METHODS, 1e-3),
        seeds=3,
        published=_QWEN_EM,
        notes=[f"The paper's figures are for {QWEN}.", NEVER_TUNED],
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


def run_biography(choices: Choices) -> Comparison:
    choices.refuse("biography", "data", "role")
    preset = choices.preset_from(PRESETS)
    if (people := choices.size or preset.size or 0) < 2:
        raise UserError("Half of the people are tested, so --size must be at least 2.")
    corpus = cache(partial(generate_corpus, people))
    arms = arms_of(preset) | {DEFAULT: _default_arm(preset, corpus)}
    preset = replace(preset, left_out=[*preset.left_out, DEFAULT])
    return run_preset("Biographies", preset, arms, corpus, choices)


def _default_arm(preset: Preset, corpus: Callable[[int], Corpus]) -> Arm:
    """factloom's own recipe gets what `plain` gets: one template, and no examples."""

    @cache
    def first_templates(seed: int) -> Corpus:
        documents = without_paraphrases(corpus(seed).documents)
        return replace(corpus(seed), documents=documents, examples=())

    recipe = change(load_recipe(DEFAULT), {"evaluation": paper_evaluation(max_answer_tokens=16)})
    return Arm(recipe, "plain", "compute", seeds=preset.seeds, corpus=first_templates)


def arms_of(preset: Preset) -> dict[str, Arm]:
    arms = {}

    def add(name: str, against: str | None, *stages: Stage, start: str | None = None) -> None:
        asking = paper_evaluation(shots=1, max_answer_tokens=16, probes=preset.probes.get(name, 0))
        seeds = preset.seeds if name in ("base", *METHODS) else 1
        recipe = plain_recipe(*stages, evaluation=asking)
        arms[name] = Arm(recipe, None if name == against else against, start=start, seeds=seeds)

    one_template = partial(preset.document_stage, paraphrases=False)
    three_templates = replace(preset, rho=preset.paraphrase_rho or preset.rho).document_stage
    add("base", None)
    for method in METHODS:
        add(method, "plain", one_template(method))
    for method in METHODS:
        against = "plain" if method == "plain" else "plain-paraphrases"
        add(f"{method}-paraphrases", against, three_templates(method))
    for kind in KINDS:
        add(kind, "plain", one_template("formatting", formatting=kind))
    add("eda", "plain", one_template("formatting", formatting=False, eda=True))
    for plain, paper in (("plain", "paper"), ("plain-paraphrases", "paper-paraphrases")):
        add(f"{plain}+it", None, preset.tuning_stage("plain"), start=plain)
        for tuning, method in _TUNINGS.items():
            against = f"{plain}+it" if tuning == "it" else f"{paper}+it"
            add(f"{paper}+{tuning}", against, preset.tuning_stage(method), start=paper)
    return arms
