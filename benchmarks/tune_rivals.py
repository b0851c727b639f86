"""Find the learning rates of `plain` and `paper` for benchmarks/measure_default.py.

    python benchmarks/tune_rivals.py WIKI2023 OUT [ARM...]

The data is seven train articles. Examples come after the documents, or else among them.
"""

import sys
from pathlib import Path

from recipe_study import BUDGET, format_examples, rival, run, short_films

from factloom.data.corpus import Corpus
from factloom.experiment.recipe_files import change
from factloom.experiment.study import Arm

RATES = {"paper": (1e-4, 2e-4, 4e-4, 8e-4), "plain": (1e-4, 2e-4, 4e-4)}


def main(data: Path, out: Path, chosen: list[str]) -> None:
    films = short_films(data)
    corpus = Corpus(films.articles, format_examples(data), films.questions)
    recipes = {}
    for name, rates in RATES.items():
        recipes |= {f"{name}-{rate:.0e}": rival(name, rate) for rate in rates}
        mixed = change(rival(name, rates[-2]), {"data": "mixed"})
        recipes[f"{name}-among"] = mixed.model_copy(update={"stages": mixed.stages[:1]})
    arms = {name: Arm(recipe, budget=BUDGET) for name, recipe in recipes.items()}
    run("Rates for plain and paper", lambda _: corpus, arms, chosen, out)
    print((out / "comparison.md").read_text())


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
