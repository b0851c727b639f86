"""Try designs for `bench epik` on a seed that is never reported.

python benchmarks/explore_epik.py OUT DESIGN ARM,ARM [MODEL]
"""

import sys
from pathlib import Path

from factloom.benchmarks.choices import Choices
from factloom.benchmarks.epik.benchmark import Preset, run_preset
from factloom.cli.allocator import keep_freed_memory
from factloom.experiment.recipe import Evaluation, Stage

SEED = 1000


def design(stories: int, examples: int, steps: int, rate: float, *, told: bool = False) -> Preset:
    stage = Stage(data="mixed", steps=steps, batch_size=16, learning_rate=rate, weight_decay=0.0)
    evaluation = Evaluation(max_answer_tokens=100, curve=4)
    model = "EleutherAI/pythia-14m"
    return Preset(model, (2, 4, 14), stories, examples, stage, evaluation, told, SEED)


DESIGNS = {
    "slow": design(20, 40, 2000, 2e-4),
    "fast": design(20, 40, 2000, 1e-3),
    "many-examples": design(20, 160, 2000, 5e-4),
    "told-slow": design(20, 40, 2000, 2e-4, told=True),
    "told-fast": design(20, 40, 2000, 1e-3, told=True),
}

if __name__ == "__main__":
    keep_freed_memory()
    out, name, arms, *model = sys.argv[1:]
    choices = Choices(name, Path(out), arms=arms.split(","), model=next(iter(model), None))
    for arm, result in run_preset(DESIGNS[name], choices).arms.items():
        shown = ("recall_accuracy", "hallucination", "train_hallucination")
        print(name, arm, *(result.measures[each] for each in shown), sep=" | ")
