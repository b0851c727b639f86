"""Measure the recipe `films`, as the arm "default", on articles that had no part in choosing it.

    python scripts/measure_default.py WIKI2023 OUT [ARM...]

Articles 13 to 48 are taught as three corpora of 12, and their questions are pooled. The arm
`hundred` teaches articles 13 to 112 together, and `careful` is the recipe `default` with the rules.
OUT/f1-by-compute.svg plots F1 against compute.
"""

import sys
from pathlib import Path

from recipe_study import BUDGET, format_examples, rival, run

from factloom.benchmarks.wiki2023.dataset import read_split
from factloom.comparison.study import Arm
from factloom.data.corpus import Corpus
from factloom.evaluation.confidence import separation
from factloom.evaluation.curve import learning_curve
from factloom.evaluation.summary import summarise_difference, summarise_seeds
from factloom.reports.comparison import Outcome
from factloom.reports.plots import score_curves
from factloom.reports.tables import Table, auroc_with_interval, with_interval
from factloom.run.comparisons import ComparisonFiles
from factloom.run.recipes import change, load_recipe

FIRSTS, SIZE = (12, 24, 36), 12
RATES = {"plain": 2e-4, "paper": 4e-4}
"""The best that scripts/tune_rivals.py found."""
CURVE = {"evaluation.curve": 4}


def arms() -> dict[str, Arm]:
    # The default trains on no examples. They serve only in the untrained model's prompt.
    default = load_recipe("films", {"data": "documents"})
    return {
        "open-book": Arm(
            load_recipe("base", {"evaluation.open_book": True, "evaluation.shots": 5})
        ),
        "default": Arm(change(default, CURVE), budget=BUDGET),
        **{name: Arm(change(rival(name, RATES[name]), CURVE), budget=BUDGET) for name in RATES},
        "hundred": Arm(default, budget=BUDGET),
        "careful": Arm(load_recipe("default", {"data": "documents"}), budget=BUDGET),
    }


def teach(data: Path, folder: Path, articles: slice, arm: str) -> Outcome:
    part = read_split(data, "test")[articles]
    corpus = Corpus(part.articles, format_examples(data), part.questions)
    run("Test articles", lambda _: corpus, arms(), [arm], folder, keep_models=arm == "default")
    return Outcome.of_run(ComparisonFiles(folder).run(arm, 0))


def row(name: str, runs: list[Outcome], default: list[Outcome]) -> list[str]:
    answers = [answer for each in runs for answer in each.answers]
    scores = summarise_seeds({0: answers}, "squad")
    theirs = {0: [answer for each in default for answer in each.answers]}
    gap = summarise_difference(theirs, {0: answers}, "squad") if runs is not default else None
    retentions = [each.results.retention for each in runs]
    return [
        name,
        str(scores.n),
        *(with_interval(scores, metric) for metric in ("em", "f1")),
        *(with_interval(gap, metric, "+") for metric in ("em", "f1")),
        ", ".join(f"{each.loss_after - each.loss_before:+.3f}" for each in retentions),
        auroc_with_interval(separation(answers, "squad")),
        f"{sum(each.results.train_tokens for each in runs):,}",
        f"{sum(each.results.train_seconds for each in runs) / 60:.0f}",
    ]


def main(data: Path, out: Path, chosen: list[str]) -> None:
    outcomes = {}
    for name in chosen or arms():
        if name == "hundred":
            outcomes[name] = [teach(data, out / name, slice(12, 112), name)]
        else:
            parts = {f"from-{first + 1}": slice(first, first + SIZE) for first in FIRSTS}
            outcomes[name] = [teach(data, out / key, part, name) for key, part in parts.items()]
    header = ["Arm", "Questions", "EM", "F1", "Default's lead, EM", "Default's lead, F1"]
    header += ["General loss", "AUROC", "Tokens", "Minutes"]
    rows = [row(name, runs, outcomes.get("default", [])) for name, runs in outcomes.items()]
    print(Table(header, rows).markdown())

    curves = {
        name: learning_curve([(each.steps, each.answers) for each in runs], "squad")
        for name, runs in outcomes.items()
        if name in ("default", *RATES)
    }
    for name, points in curves.items():
        print(name, "; ".join(f"{n:,}: {with_interval(scores, 'f1')}" for n, scores in points))
    if curves:
        (out / "f1-by-compute.svg").write_bytes(score_curves("F1 against compute", curves).svg)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
