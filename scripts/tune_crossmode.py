"""Search for each arm's learning rate in the `cpu` preset of `bench crossmode`.

    python scripts/tune_crossmode.py runs/tuning --data articles.jsonl stories.txt

The pieces and the untrained model come from a seed that the benchmark does not use. Every arm
tries the same rates, and its loss across modes is printed for each. The rates that the preset
ships then run on seeds that are new again, in OUT/fresh. The arms of --untuned join only there.
"""

import argparse
from pathlib import Path

from factloom.benchmarks.choices import Choices
from factloom.benchmarks.comparing import run_study
from factloom.benchmarks.crossmode.benchmark import PRESETS, make_study
from factloom.commands.cli.allocator import keep_freed_memory

DEVELOPMENT_SEED = 1000
# The three seeds between these two played a part in choosing the model's width.
FIRST_FRESH_SEED = 1004
RATES = (1.7e-3, 5e-3, 1.5e-2)


def losses_at(rate: float, arguments: argparse.Namespace) -> dict[str, float]:
    """The benchmark stores log-probabilities, in which higher is better."""
    choices = Choices(
        "cpu",
        arguments.out / f"rate-{rate:g}",
        arguments.arms,
        seeds=1,
        data=arguments.data,
        settings={"learning_rate": rate},
    )
    study = make_study(PRESETS["cpu"], choices, DEVELOPMENT_SEED)
    table = run_study(study, choices.folder, choices.progress, keep_models=False)
    return {name: -arm.measures["cross_mode"].value for name, arm in table.arms.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--data", nargs="+", default=[])
    parser.add_argument("--arms", nargs="+", default=["direct", "cascade"])
    parser.add_argument("--untuned", nargs="+", default=[])
    arguments = parser.parse_args()
    keep_freed_memory()
    losses = {rate: losses_at(rate, arguments) for rate in RATES}
    for arm in arguments.arms:
        trials = ", ".join(f"{losses[rate][arm]:.4f} at {rate:g}" for rate in RATES)
        print(f"{arm}: {trials}", flush=True)
    arms = [*arguments.arms, *arguments.untuned]
    choices = Choices("cpu", arguments.out / "fresh", arms, data=arguments.data)
    study = make_study(PRESETS["cpu"], choices, FIRST_FRESH_SEED)
    run_study(study, choices.folder, choices.progress, keep_models=False)


if __name__ == "__main__":
    main()
