"""What the two benchmarks of Zhu et al. share: presets, methods, and the way that they run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from factloom.benchmarks.choices import Choices
from factloom.benchmarks.comparing import FLOOR
from factloom.benchmarks.recipes import plain_stage
from factloom.benchmarks.study import Arm, Study
from factloom.pipeline.writers import AUTO, open_writer
from factloom.read.corpus import Corpus
from factloom.run.records import Comparison
from factloom.run.settings import Stage

QWEN = "Qwen/Qwen2-1.5B"
LLAMA = "meta-llama/Llama-2-7b-hf"
PAPER_SETTINGS = {"weight_decay": 0.1, "warmup": 0.0, "decay": 0.0}
"""The paper names no schedule, so the rate is constant."""
METHODS = ("plain", "formatting", "sam", "paper")
CPU_RATES = {"plain": 2e-4, "formatting": 2.8e-4, "sam": 1e-4, "paper": 2e-4}
"""For SmolLM2-135M, chosen on other biographies than are tested."""
_TUNING_RHO = 0.025


@dataclass(frozen=True)
class Preset:
    model: str | None
    size: int | None
    """People, or tested articles. None stands for all that there are."""
    documents: Mapping[str, Any]
    """The settings of the document stage."""
    tuning: Mapping[str, Any]
    """The settings of the instruction-tuning stage."""
    rho: float
    paraphrase_rho: float | None = None
    rates: Mapping[str, float] = field(default_factory=dict)
    """Of the document stage, where each method has its own."""
    seeds: int = 1
    """For the main arms. The rest get one."""
    probes: Mapping[str, int] = field(default_factory=dict)
    left_out: Sequence[str] = ()
    published: Mapping[str, float] = field(default_factory=dict)
    notes: Sequence[str] = ()

    def document_stage(self, method: str, **changes: Any) -> Stage:
        rate = {"learning_rate": self.rates[method]} if self.rates else {}
        return plain_stage(**{**self.documents, **_switches(method, self.rho), **rate, **changes})

    def tuning_stage(self, method: str) -> Stage:
        return plain_stage(data="examples", **self.tuning, **_switches(method, _TUNING_RHO))


def run_preset(
    title: str,
    preset: Preset,
    arms: Mapping[str, Arm],
    corpus: Callable[[int], Corpus],
    choices: Choices,
    floor: str | None = None,
) -> Comparison:
    arms = {
        name: replace(choices.overrule(arm), published_em=preset.published.get(name))
        for name, arm in arms.items()
    }
    named = choices.arms_from([FLOOR, *arms] if floor else arms, preset.left_out)
    chosen = [name for name in named if name != FLOOR]
    first = corpus(choices.first_seed)
    model = choices.model_for(preset.model, first.documents)
    recipes = [arms[name].recipe for name in chosen]
    notes = [
        f"Each seed teaches {len({each.id for each in first.documents}):,} documents "
        f"and asks {len(first.questions):,} questions.",
        f"Arms get equal {choices.equal or 'steps'}. One with + counts only its own stage's cost.",
        *preset.notes,
    ]
    writer = open_writer(AUTO, recipes, first.documents, model, choices.progress)
    study = Study(title, corpus, model, arms, chosen, notes=notes, floor=floor, writer=writer)
    return choices.run(study)


def _switches(method: str, rho: float) -> dict[str, Any]:
    return {
        "formatting": method in ("formatting", "paper"),
        "sam": {"rho": rho if method in ("sam", "paper") else 0.0},
    }
