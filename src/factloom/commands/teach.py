"""The whole way of a run: read, write material, plan, train, evaluate and report."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from factloom.console import Progress, counted
from factloom.evaluation.judging import open_judge
from factloom.material.updating.earlier import find_earlier
from factloom.material.writer import Writer
from factloom.model.default_model import default_model
from factloom.model.devices import describe_device, using_device
from factloom.model.loading import open_model
from factloom.model.processes import on_first
from factloom.pipeline.budget import budget_for
from factloom.pipeline.evaluating import evaluate_after, evaluate_before
from factloom.pipeline.history import erase_from_cache, with_history
from factloom.pipeline.identity import describe_run, require_same_run
from factloom.pipeline.model_setup import load_for_training
from factloom.pipeline.plan import Plan, make_plan
from factloom.pipeline.resuming import input_for, material_for, model_of, needs_writer, recipe_for
from factloom.pipeline.running import finish, folder_for, running
from factloom.pipeline.training import train_model
from factloom.pipeline.writers import AUTO, check_writer, open_writer, require_use_for
from factloom.read.files import PathLike
from factloom.read.reader import Reader
from factloom.read.remarks import files_read, remarks_on
from factloom.read.sources import DocumentSource, QuestionSource, gather_corpus
from factloom.run.folder import Run, RunFiles
from factloom.run.migrations import earlier_of_older_run


def teach(
    documents: DocumentSource,
    *,
    questions: QuestionSource | None = None,
    examples: QuestionSource | None = None,
    writer: str = "auto",
    material: PathLike | None = None,
    encoding: str = "utf-8",
    columns: Mapping[str, str] | None = None,
    model: PathLike | None = None,
    judge: str | None = None,
    recipe: PathLike = "default",
    settings: Mapping[str, Any] | None = None,
    minutes: float | None = None,
    device: str = "auto",
    seed: int = 0,
    out: PathLike | None = None,
    resume: bool = False,
    whole: bool = False,
    quiet: bool = False,
) -> Run:
    """Train a model on documents, measure it before and after, and return the finished run.

    Args:
        documents: Files, folders, `Document` objects, or rows such as those of a dataset.
            A table of questions and answers will do.
        questions: For measuring only. They never reach training.
        examples: Question-answer pairs to train on.
        writer: What makes the questions that are trained on: "small", "self", a chat model's name
            or folder, or an endpoint as MODEL@URL. "auto" is the best that is quick here.
        material: A file from `prepare`, perhaps edited, to train on in place of new material.
        encoding: That of every text file.
        columns: Your tables' names for our columns, such as `{"text": "body"}`.
        model: A name on the hub or a folder. By default, the largest that this machine can
            teach in good time. Given a run's folder, training adds to what that run taught.
        judge: A chat model, or an endpoint as MODEL@URL, that also marks the answers.
        recipe: A shipped recipe's name, or a TOML file.
        settings: Changes to the recipe by dotted key, such as `{"sam.rho": 0.05}`.
        minutes: Fit the whole call into this time, by the model, the wordings and the steps.
        device: "auto", "cpu", "cuda" or "mps".
        seed: Decides the order of the texts and their augmentation.
        out: A new or empty folder for the run. By default, one under `runs/`.
        resume: Go on with the run in `out`, from the recipe and the material that it stored.
        whole: With a run as `model`, delete whatever it taught that is not among `documents`.
        quiet: Write nothing to stderr.

    Raises:
        UserError: The input is wrong. Nothing has been trained.
        TrainingError: Training could not go on.
    """
    check_writer(writer, None if whole else material, judge=judge)
    progress, settings = Progress(quiet), settings or {}
    with using_device(device) as hardware, progress.one_bar("Reading"):
        files = RunFiles(on_first(folder_for, out, resume=resume))
        resumed = files if on_first(files.has_begun) else None
        budget = budget_for(minutes, recipe, settings, resumed, progress)
        chosen = recipe_for(resumed, recipe, settings, is_fitted=minutes is not None)
        require_use_for(writer, chosen)

        # Read. Given an earlier run as the model, keep what it taught that still holds.
        reader = Reader(encoding, columns or {})
        corpus = gather_corpus(documents, questions, examples, reader)
        corpus, remarks = on_first(input_for, resumed, corpus, reader)
        model = model or on_first(model_of, files)
        if model is None:
            model = on_first(
                default_model, hardware, corpus.documents, progress, budget.for_training
            )
        earlier, kept = find_earlier(corpus, model, material, whole=whole)
        if earlier and resumed and (rehearsed := earlier_of_older_run(resumed)):
            corpus, earlier = replace(corpus, earlier=rehearsed), replace(earlier, anew=True)
        elif earlier:
            corpus, model = earlier.corpus, earlier.model
            material = material if earlier.anew else None
            progress.say(*earlier.account())
            on_first(erase_from_cache, earlier.difference)
        source, marker = open_model(model), open_judge(judge, corpus.questions, progress)
        remarks += [*remarks_on(corpus), *kept]
        progress.say(
            *files_read(corpus.files),
            *remarks,
            f"Teaching {counted(len(corpus.documents), 'document')} to {model} "
            f"on {describe_device(hardware)}, in {files.path}.",
        )

        # Write the material. A forecast of it is planned first, so that no mistake waits.
        def plan_with(forecast: Writer) -> Plan:
            items, _ = on_first(material_for, resumed, corpus, forecast, material, earlier)
            return make_plan(chosen, corpus, items, source, hardware, seed)

        author = None
        if needs_writer(resumed, material, earlier):
            author = open_writer(
                writer, [chosen], corpus.documents, str(model), progress, budget.for_writing
            )
        elif writer != AUTO:
            progress.say("The run goes on with its stored material, so --writer is not used.")
        author = author and budget.announce_writing(author, plan_with)
        items, written = on_first(material_for, resumed, corpus, author, material, earlier)

        # Plan.
        plan = make_plan(chosen, corpus, items, source, hardware, seed)
        progress.say(*written, *plan.remarks)
        require_same_run(files.path, plan)
        if on_first(files.results.exists):
            return on_first(finish, files)
        if author is None:
            on_first(budget.announce, plan)
        student = load_for_training(plan)  # Before the folder is made, in case it fails.
        plan = budget.settle(plan, student)
        progress.say(*(f"Stage {n}: {each.describe()}." for n, each in enumerate(plan.curricula)))
        manifest = describe_run(plan, remarks + written)
        manifest = with_history(manifest, earlier, reader, recipe, settings)

        # Train, evaluate and report.
        with running(plan, files, manifest, progress, resume=resume):
            evaluate_before(plan, student, files, progress)
            taught = train_model(plan, student, files, progress)
            evaluate_after(plan, taught, files, progress, judge=marker)
            return on_first(finish, files)
