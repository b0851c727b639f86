"""LoRA against full training at equal tokens, on seven short film articles, with drills by rules.

    python scripts/measure_lora.py WIKI2023 OUT tuning|reporting [ARM...]

`tuning` varies LoRA's settings on train articles. `reporting` takes the default recipe as it ships
to test articles, with another seed, and also asks the general-knowledge questions.
"""

import sys
from pathlib import Path

from recipe_study import AS_MEASURED, BUDGET, short_films

from factloom.benchmarks.wiki2023.dataset import Split, read_split
from factloom.cli.allocator import keep_freed_memory
from factloom.comparison.running import run_study
from factloom.comparison.study import Arm, Study
from factloom.console import Narrator
from factloom.data.corpus import Corpus
from factloom.models.devices import CPU_MODEL
from factloom.run.recipes import load_recipe

LORA = {"weights.lora": True}
UNAIMED = LORA | {"weights.aim_lora": False, "learning_rate": 3e-3}
PLAIN = UNAIMED | {"weights.rank": 32, "weights.pin_lora": False}
TUNING = {
    "full": {},
    "plain-lora": PLAIN,
    "rank-128": UNAIMED | {"weights.rank": 128},
    "rank-128-aimed": LORA | {"weights.rank": 128, "learning_rate": 1.2e-3},
    "rank-32-aimed": LORA | {"weights.rank": 32, "learning_rate": 1.2e-3},
}
REPORTING = {"full": {}, "lora": LORA, "plain-lora": PLAIN}


def unseen_films(data: Path) -> Split:
    """As short as those for tuning, and from past the articles that other figures use."""
    test = read_split(data, "test")
    articles = [each for each in test.articles[48:] if len(each.text.split()) <= 55][:7]
    return Split(articles, test.questions)[:]


def study(data: Path, part: str, chosen: list[str]) -> Study:
    films, recipe, changes, seed = {
        "tuning": (short_films, "films", TUNING, 0),
        "reporting": (unseen_films, "default", REPORTING, 1),
    }[part]
    measured = AS_MEASURED | {"evaluation.general_questions": part == "reporting"}
    arms = {
        name: Arm(
            load_recipe(recipe, measured | settings),
            None if name == "full" else "full",
            budget=BUDGET,
        )
        for name, settings in changes.items()
    }
    split = films(data)
    corpus = Corpus(split.articles, questions=split.questions)
    return Study(f"LoRA: {part}", lambda _: corpus, CPU_MODEL, arms, chosen or list(arms), seed)


if __name__ == "__main__":
    data, out, part, *chosen = sys.argv[1:]
    keep_freed_memory()
    folder = Path(out, part)
    run_study(study(Path(data), part, chosen), folder, Narrator(quiet=True), keep_models=False)
    print((folder / "comparison.md").read_text())
