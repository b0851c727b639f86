"""What the scripts that measure the default recipe share: its data, its rivals and its budget."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from factloom.benchmarks.presets import CPU_RHO
from factloom.benchmarks.wiki2023.dataset import Split, read_split
from factloom.cli.allocator import keep_freed_memory
from factloom.comparison.running import run_study
from factloom.comparison.study import Arm, Study
from factloom.console import Narrator
from factloom.data.corpus import Corpus, Question
from factloom.data.sources import gather_corpus
from factloom.models.devices import CPU_MODEL
from factloom.run.recipes import change, load_recipe
from factloom.run.records import Comparison
from factloom.run.settings import Recipe

BUDGET = 40
"""Every arm's tokens through forward and backward, as a multiple of the corpus's."""

AS_MEASURED = {
    "evaluation.scorer": "squad",
    "evaluation.general_questions": False,
    "evaluation.against_search": False,
}
"""Films are scored as in the papers that use them."""

OWN_CORPORA = ("manual", "notes")
_CORPORA = Path(__file__).parent / "corpora"


def short_films(data: Path) -> Split:
    """Seven short train articles: many questions for little compute."""
    train = read_split(data, "train")
    articles = [each for each in train.articles[28:] if len(each.text.split()) <= 55][:7]
    return Split(articles, train.questions)[:]


def own_corpus(name: str) -> Corpus:
    corpus = gather_corpus(_CORPORA / f"{name}.md", _CORPORA / f"{name}-questions.jsonl")
    # Each question is resampled by itself, since the corpus is one document.
    questions = [replace(each, doc_id=f"{name}/{n}") for n, each in enumerate(corpus.questions)]
    return replace(corpus, questions=questions)


def format_examples(data: Path) -> list[Question]:
    """Pairs about films that are never taught or tested."""
    return read_split(data, "train")[-4:].questions


def rival(name: str, rate: float) -> Recipe:
    """A paper's recipe: the documents, then the examples at a quarter of the rate."""
    settings = {"stages.0.learning_rate": rate, "stages.1.learning_rate": rate / 4}
    recipe = load_recipe(name, settings | {"stages.1.epochs": 3})
    return change(recipe, {"sam.rho": CPU_RHO}) if name == "paper" else recipe


def run(
    title: str,
    corpus: Callable[[int], Corpus],
    arms: Mapping[str, Arm],
    chosen: list[str],
    folder: Path,
    *,
    keep_models: bool = False,
) -> Comparison:
    keep_freed_memory()
    arms = {
        name: replace(arm, recipe=change(arm.recipe, AS_MEASURED)) for name, arm in arms.items()
    }
    study = Study(title, corpus, CPU_MODEL, arms, chosen or list(arms))
    return run_study(study, folder, Narrator(), keep_models=keep_models)
