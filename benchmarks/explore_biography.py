"""Look for a small setting of `bench biography` in which `paper` leads `plain`.

python benchmarks/explore_biography.py runs/exploring
"""

import sys
from dataclasses import replace
from pathlib import Path

from tune_biography import DEVELOPMENT_SEED, PRESET

from factloom.benchmarks.biography.benchmark import BIOGRAPHY
from factloom.benchmarks.biography.generator import generate_corpus
from factloom.cli.allocator import keep_freed_memory
from factloom.console import Narrator
from factloom.data.corpus import Corpus
from factloom.experiment.engine import run_study
from factloom.experiment.recipe_files import change
from factloom.experiment.study import Arm, Study
from factloom.runs.comparisons import ComparisonFiles


def everyone(people: int) -> Corpus:
    return generate_corpus(people, DEVELOPMENT_SEED, test_everyone=True)


def one_person_as_examples(people: int) -> Corpus:
    corpus = everyone(people)
    shown = corpus.examples[0].doc_id
    return replace(
        corpus,
        examples=[each for each in corpus.examples if each.doc_id == shown],
        questions=[each for each in corpus.questions if each.doc_id != shown],
    )


ATTEMPTS = {
    "longer": (everyone(6), {"epochs": 48, "batch_size": 2, "learning_rate": 1e-4}),
    "examples": (one_person_as_examples(10), {"data": "mixed", "learning_rate": 1e-4}),
}


def attempt(name: str, folder: Path) -> None:
    corpus, settings = ATTEMPTS[name]
    arms = {}
    for method, rho in (("plain", 0.0), ("paper", 0.05)):
        recipe = BIOGRAPHY.arms(PRESET)[method].recipe
        recipe = change(recipe, {**settings, "sam.rho": rho, "evaluation.probes": 0})
        arms[method] = Arm(recipe, against="plain" if rho else None)
    study = Study(name, lambda _: corpus, PRESET.model, arms, list(arms), DEVELOPMENT_SEED)
    run_study(study, folder, Narrator(), keep_models=False)
    print(ComparisonFiles(folder).markdown.read_text(), flush=True)


if __name__ == "__main__":
    keep_freed_memory()
    for name in ATTEMPTS:
        attempt(name, Path(sys.argv[1]) / name)
