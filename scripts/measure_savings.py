"""What the cheaper ways to train cost in learning, on development data.

    python scripts/measure_savings.py WIKI2023 OUT sam|lora [ARM...]

`sam` gives every arm the same steps on ten biographies. `lora` gives every arm the same tokens of
the recipe `films` on seven train articles.
"""

import sys
from pathlib import Path

from recipe_study import BUDGET, run, short_films

from factloom.benchmarks.biography.benchmark import BIOGRAPHY
from factloom.benchmarks.biography.generator import generate_corpus
from factloom.comparison.study import Arm
from factloom.data.corpus import Corpus
from factloom.recipes.files import change, load_recipe

SEED = 1000
SAM = {
    "none": {"sam.rho": 0.0},
    "full": {},
    "a-fifth": {"sam.ascent_share": 0.2},
    "late": {"sam.start": 0.75},
}
LORA_RATES = (3e-4, 1e-3, 3e-3, 1e-2)


def sam() -> tuple[Corpus, dict[str, Arm]]:
    paper = BIOGRAPHY.arms(BIOGRAPHY.presets["cpu"])["paper"].recipe
    recipes = {name: change(paper, {"evaluation.probes": 0, **SAM[name]}) for name in SAM}
    arms = {name: Arm(each, None if name == "none" else "none") for name, each in recipes.items()}
    return generate_corpus(10, SEED, test_everyone=True), arms


def lora(data: Path) -> tuple[Corpus, dict[str, Arm]]:
    films, arms = short_films(data), {"full": Arm(load_recipe("films"), budget=BUDGET)}
    for rate in LORA_RATES:
        recipe = load_recipe("films", {"weights.lora": True, "learning_rate": rate})
        arms[f"lora-{rate:.0e}"] = Arm(recipe, "full", budget=BUDGET)
    return Corpus(films.articles, questions=films.questions), arms


if __name__ == "__main__":
    data, out, part, *chosen = sys.argv[1:]
    corpus, arms = sam() if part == "sam" else lora(Path(data))
    run(f"Savings: {part}", lambda _: corpus, arms, chosen, Path(out, part))
    print(Path(out, part, "comparison.md").read_text())
