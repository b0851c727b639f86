"""Find the learning rates of `plain`, `paper` and `cascade`, at the default's compute.

    python scripts/tune_rivals.py WIKI2023 OUT [ARM...]

The data is seven train articles.
"""

import sys
from pathlib import Path

from recipe_study import BUDGET, format_examples, rival, run, short_films

from factloom.comparison.study import Arm
from factloom.data.corpus import Corpus

RATES = {
    "paper": (1e-4, 2e-4, 4e-4, 8e-4),
    "plain": (1e-4, 2e-4, 4e-4),
    "cascade": (1e-4, 2e-4, 4e-4, 8e-4),
}


def main(data: Path, out: Path, chosen: list[str]) -> None:
    films = short_films(data)
    corpus = Corpus(films.articles, format_examples(data), films.questions)
    arms = {
        f"{name}-{rate:.0e}": Arm(rival(name, rate), budget=BUDGET)
        for name, rates in RATES.items()
        for rate in rates
    }
    run("Rates for the papers' recipes", lambda _: corpus, arms, chosen, out)
    print((out / "comparison.md").read_text())


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
