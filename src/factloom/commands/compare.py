"""Compare recipes on a user's own documents."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from factloom.benchmarks.comparing import run_study
from factloom.benchmarks.study import Arm, Equal, Study, check_choices
from factloom.console import Progress
from factloom.errors import UserError
from factloom.evaluation.judging import open_judge
from factloom.model.default_model import default_model
from factloom.model.devices import find_device
from factloom.pipeline.running import new_folder
from factloom.pipeline.writers import check_writer, open_writer
from factloom.read.files import PathLike
from factloom.read.reader import Reader
from factloom.read.remarks import files_read, remarks_on
from factloom.read.sources import DocumentSource, QuestionSource, gather_corpus
from factloom.run.comparisons import ComparisonFiles
from factloom.run.recipes import load_recipe
from factloom.run.records import Comparison


def compare(
    documents: DocumentSource,
    *,
    questions: QuestionSource,
    arms: Sequence[PathLike],
    examples: QuestionSource | None = None,
    writer: str = "auto",
    material: PathLike | None = None,
    encoding: str = "utf-8",
    columns: Mapping[str, str] | None = None,
    model: PathLike | None = None,
    judge: str | None = None,
    settings: Mapping[str, Any] | None = None,
    seeds: int = 1,
    equal: Equal = "compute",
    out: PathLike | None = None,
    keep_models: bool = False,
    quiet: bool = False,
) -> Comparison:
    """Train each recipe in `arms` with each seed, and return one table.

    The first arm that trains sets the budget, in `equal` steps or compute, and the others are
    paired with it. `settings` apply to every arm. Given the same `out` again, finished runs are
    kept and an unfinished one resumes. The other arguments are those of `teach`.
    """
    check_choices(equal, seeds)
    check_writer(writer, material, judge=judge)
    recipes = {Path(arm).stem: load_recipe(arm, settings) for arm in arms}
    if not arms or len(recipes) < len(arms):
        raise UserError("--arms takes recipes whose names differ, such as --arms default,paper.")
    corpus = gather_corpus(documents, questions, examples, Reader(encoding, columns or {}))
    first = next((name for name, recipe in recipes.items() if recipe.stages), None)
    progress = Progress(quiet)
    if model is None and out is not None:  # The default may have changed since.
        model = ComparisonFiles(Path(out)).model()
    taught = str(model or default_model(find_device(), corpus.documents, progress))
    wanted = list(recipes.values()) if material is None else []
    study = Study(
        title="Recipes compared",
        corpus=lambda _seed: corpus,
        model=taught,
        arms={
            name: Arm(recipe, None if name == first else first, equal, seeds=seeds)
            for name, recipe in recipes.items()
        },
        chosen=list(recipes),
        material=material,
        writer=open_writer(writer, wanted, corpus.documents, taught, progress),
        judge=open_judge(judge, corpus.questions, progress),
        notes=[f"Every arm that trains gets the {equal} of {first}."] if first else [],
    )
    folder = new_folder("compare") if out is None else Path(out)
    progress.say(*files_read(corpus.files), *remarks_on(corpus))
    return run_study(study, folder, progress, keep_models=keep_models)
