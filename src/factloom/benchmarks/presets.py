"""The sizes and settings at which the two benchmarks of Zhu et al. run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from factloom.benchmarks.study import Arm
from factloom.read.corpus import Corpus
from factloom.run.recipes import recipe_from
from factloom.run.settings import Evaluation, Recipe, Stage, Weights

QWEN = "Qwen/Qwen2-1.5B"
LLAMA = "meta-llama/Llama-2-7b-hf"
PAPER_SETTINGS = {"weight_decay": 0.1, "warmup": 0.0, "decay": 0.0}
"""Zhu et al. name no schedule, so the rate is constant."""
PAPER_TUNING_RHO = 0.025
CPU_TUNED: Mapping[str, Mapping[str, Any]] = {
    "plain": {"learning_rate": 2e-4},
    "formatting": {"learning_rate": 2.8e-4},
    "sam": {"learning_rate": 1e-4},
    "paper": {"learning_rate": 2e-4},
}
CPU_RHO = 0.015
"""These two are what scripts/tune_biography.py found, on other people than are tested."""
NEVER_RUN = "This preset holds the paper's model and settings. We have not yet run it at full size."


@dataclass(frozen=True)
class Preset:
    model: str | None
    """None stands for a tiny model with random weights."""
    size: int | None
    """People, or tested articles. None stands for all that there are."""
    documents: Mapping[str, Any]
    """The settings of the document stage."""
    tuning: Mapping[str, Any]
    """The settings of the instruction-tuning stage."""
    rho: float
    paraphrase_rho: float | None = None
    tuned: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """For each of plain, formatting, sam and paper: what a search found better than the above."""
    seeds: int = 1
    """For the main arms. The rest get one."""
    probes: Mapping[str, int] = field(default_factory=dict)
    left_out: Sequence[str] = ()
    """Arms that run only when they are named."""
    published: Mapping[str, float] = field(default_factory=dict)
    notes: Sequence[str] = ()

    def document_stage(self, method: str, **changes: Any) -> Stage:
        """The document stage of plain, formatting, sam or paper."""
        settings = {**self.documents, **_switches(method, self.rho), **self.tuned.get(method, {})}
        return plain_stage(**settings | changes)

    def tuning_stage(self, method: str) -> Stage:
        switches = _switches(method, PAPER_TUNING_RHO)
        return plain_stage(data="examples", **self.tuning, **switches)


@dataclass(frozen=True)
class Benchmark:
    title: str
    presets: Mapping[str, Preset]
    arms: Callable[[Preset], Mapping[str, Arm]]
    corpus: Callable[[Preset, Sequence[Path], int], Corpus]
    """Takes the preset, the paths from --data and the seed."""
    floor: Callable[[Corpus], str] | None = None


def paper_evaluation(**settings: Any) -> Evaluation:
    """The papers score by SQuAD's measure, and ask no general questions."""
    return Evaluation(scorer="squad", general_questions=False, **settings)


def plain_stage(**settings: Any) -> Stage:
    return recipe_from({"extends": "plain", "stages": [settings]}).stages[0]


def plain_recipe(*stages: Stage, **settings: Any) -> Recipe:
    """As the papers train: every weight, in plain text."""
    weights = Weights(trained="all", pinned=0.0, lora=False, rank=32, shard=False)
    return Recipe(stages=list(stages), chat=False, weights=weights, **settings)


def recipe_of(*stages: Stage, **evaluation: Any) -> Recipe:
    return plain_recipe(*stages, evaluation=paper_evaluation(**evaluation))


def _switches(method: str, rho: float) -> dict[str, Any]:
    return {
        "formatting": method in ("formatting", "paper"),
        "sam": {"rho": rho if method in ("sam", "paper") else 0.0},
    }
