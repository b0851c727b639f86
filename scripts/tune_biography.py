"""Search for the learning rate and rho of the `cpu` preset of `bench biography`.

    python scripts/tune_biography.py runs/tuning

The people come from a seed that the benchmark does not use. Each method gets four trials: two
rates, then two more around its best, which vary rho if it has one and else the rate again.
"""

import sys
from pathlib import Path

from factloom.benchmarks.biography.benchmark import BIOGRAPHY, METHODS
from factloom.benchmarks.biography.generator import generate_corpus
from factloom.benchmarks.comparing import run_study
from factloom.benchmarks.study import Arm, Study
from factloom.commands.cli.allocator import keep_freed_memory
from factloom.console import Progress
from factloom.run.recipes import change

DEVELOPMENT_SEED = 1000
RATES = (1e-4, 2e-4)
FIRST_RHO, OTHER_RHOS = 0.05, (0.015, 0.15)
RATE_FACTORS = (0.7, 1.4)

PRESET = BIOGRAPHY.presets["cpu"]
Trial = tuple[str, float, float]


def run(trials: list[Trial], folder: Path) -> dict[Trial, float]:
    """Return each trial's exact match."""
    recipes = BIOGRAPHY.arms(PRESET)
    arms = {
        f"{method}-{rate:.1e}-{rho}": Arm(
            change(
                recipes[method].recipe,
                {"learning_rate": rate, "sam.rho": rho, "evaluation.probes": 0},
            )
        )
        for method, rate, rho in trials
    }
    study = Study(
        title="Biographies, development seed",
        corpus=lambda seed: generate_corpus(PRESET.size, seed, test_everyone=True),
        model=PRESET.model,
        arms=arms,
        chosen=list(arms),
        first_seed=DEVELOPMENT_SEED,
    )
    table = run_study(study, folder, Progress(), keep_models=False)
    return {trial: table.arms[name].scores.em for trial, name in zip(trials, arms, strict=True)}


def best(scores: dict[Trial, float], method: str) -> Trial:
    return max((trial for trial in scores if trial[0] == method), key=scores.__getitem__)


def neighbours(trial: Trial) -> list[Trial]:
    method, rate, rho = trial
    if rho:
        return [(method, rate, other) for other in OTHER_RHOS]
    return [(method, float(f"{rate * factor:.2g}"), rho) for factor in RATE_FACTORS]


def main(folder: Path) -> None:
    keep_freed_memory()
    first = [
        (method, rate, FIRST_RHO if method in ("sam", "paper") else 0.0)
        for rate in RATES
        for method in METHODS
    ]
    scores = run(first, folder)
    second = [trial for method in METHODS for trial in neighbours(best(scores, method))]
    scores = run(sorted({*first, *second}), folder)
    for method in METHODS:
        _, rate, rho = chosen = best(scores, method)
        print(f"{method}: learning rate {rate:g}, rho {rho:g}, EM {scores[chosen]:.1f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
