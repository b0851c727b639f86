"""Change the recipe `films` in one way at a time, on development data.

    python scripts/ablate_default.py WIKI2023 OUT [ARM...]

The first arm is that recipe with formatting, so `no-formatting` is the recipe itself.
One corpus holds seven train articles, a manual and meeting notes. The table also gives F1 by kind.
"""

import sys
from pathlib import Path

from recipe_study import BUDGET, OWN_CORPORA, format_examples, own_corpus, run, short_films

from factloom.comparison.study import Arm
from factloom.data.corpus import Corpus
from factloom.evaluation.summary import summarise
from factloom.reports.tables import Table, with_interval
from factloom.run.comparisons import ComparisonFiles
from factloom.run.folder import Run, RunFiles
from factloom.run.recipes import change, load_recipe

CHANGES = {
    "rough-drills": {"drills.varied": False},
    "no-replay": {"replay.share": 0.0},
    "no-pins": {"weights.pinned": 0.0},
    "all-weights": {"weights.trained": "all"},
    "no-headings": {"headings": False},
    "no-formatting": {"formatting": False},
    "examples": {"data": "mixed"},
    "sam": {"sam.rho": 0.015},
}


def arms() -> dict[str, Arm]:
    default = load_recipe("films", {"data": "documents", "formatting": True})
    recipes = {name: change(default, settings) for name, settings in CHANGES.items()}
    changed = {name: Arm(recipe, "first", budget=BUDGET) for name, recipe in recipes.items()}
    return {"first": Arm(default, budget=BUDGET), **changed}


def main(data: Path, out: Path, chosen: list[str]) -> None:
    films, own = short_films(data), [own_corpus(name) for name in OWN_CORPORA]
    corpus = Corpus(
        documents=[*films.articles, *(each.documents[0] for each in own)],
        examples=format_examples(data),
        questions=[*films.questions, *(question for each in own for question in each.questions)],
    )
    comparison = run("Ablation of the recipe for films", lambda _: corpus, arms(), chosen, out)
    rows = []
    for name, arm in comparison.arms.items():
        folder = ComparisonFiles(out).run(name, 0)
        by_kind: dict[str, list] = {"films": [], **{kind: [] for kind in OWN_CORPORA}}
        for answer in RunFiles(folder).read_answers():
            by_kind.get(answer.doc_id.split("/")[0], by_kind["films"]).append(answer)
        results = Run(folder).results
        rows.append(
            [
                name,
                with_interval(arm.scores, "em"),
                with_interval(arm.scores, "f1"),
                with_interval(arm.difference, "f1", "+"),
                *(f"{summarise(answers, 'after', 'squad').f1:.0f}" for answers in by_kind.values()),
                f"{results.retention.loss_after - results.retention.loss_before:+.3f}",
                f"{results.train_tokens:,}",
            ]
        )
    kinds = ["Films", *map(str.title, OWN_CORPORA)]
    header = ["Arm", "EM", "F1", "Δ F1", *kinds, "General loss", "Tokens"]
    print(Table(header, rows).markdown())


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
