"""The presets and arms of `bench epik`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import combinations
from pathlib import Path

from factloom.benchmarks.choices import Choices
from factloom.benchmarks.comparing import run_study
from factloom.benchmarks.epik.dataset import Asked, Dataset, generate, read_folder, write_folder
from factloom.benchmarks.epik.findings import HARD, judge, judge_logs
from factloom.benchmarks.epik.grading import take_apart
from factloom.benchmarks.epik.tasks import TASKS
from factloom.benchmarks.presets import (
    CPU_RHO,
    NEVER_RUN,
    paper_evaluation,
    plain_recipe,
    plain_stage,
)
from factloom.benchmarks.questioning import tiny_model_in
from factloom.benchmarks.study import Arm, Equal, Study
from factloom.errors import UserError
from factloom.model.loading import open_model
from factloom.pipeline.writers import AUTO, open_writer
from factloom.read.corpus import Corpus, Document, Question
from factloom.reports.comparison_page import write_comparison
from factloom.run import atomic
from factloom.run.comparisons import ComparisonFiles
from factloom.run.recipes import change, load_recipe
from factloom.run.records import Comparison
from factloom.run.settings import Evaluation, Stage
from factloom.train.methods.linking import find_groups, reading_order

_MOST_RECITED = 200
_CPU_EVALUATION = paper_evaluation(shots=0, max_answer_tokens=100, curve=4)
_TOLD = "Unlike in the paper, the examples' stories are among the documents."


@dataclass(frozen=True)
class Preset:
    model: str | None
    tasks: Sequence[int]
    stories: int
    """For each task: this many to validate, and as many to test."""
    examples: int
    stage: Stage
    evaluation: Evaluation
    examples_are_told: bool = False
    """Whether the examples' stories are among the documents too. In the paper they are not."""
    equal: Equal = "compute"
    """What `segmented` gets the same of as `unsegmented`."""
    notes: Sequence[str] = ()


PRESETS = {
    "smoke": Preset(
        None,
        list(TASKS),
        stories=1,
        examples=1,
        stage=plain_stage(data="mixed", steps=4, batch_size=4),
        evaluation=paper_evaluation(max_answer_tokens=4, curve=2),
    ),
    "cpu": Preset(
        "EleutherAI/pythia-14m",
        (2, 4, 14),
        stories=15,
        examples=30,
        stage=plain_stage(
            data="mixed", steps=2600, batch_size=8, learning_rate=3e-4, weight_decay=0.0
        ),
        evaluation=_CPU_EVALUATION,
        examples_are_told=True,
        notes=[_TOLD],
    ),
    "cpu-t5": Preset(
        "google/flan-t5-small",
        (2, 14),
        stories=15,
        examples=20,
        stage=plain_stage(
            data="mixed", steps=400, batch_size=8, learning_rate=1e-3, weight_decay=0.0
        ),
        evaluation=_CPU_EVALUATION,
        examples_are_told=True,
        notes=[_TOLD],
    ),
    "paper": Preset(
        "facebook/opt-125m",
        list(TASKS),
        stories=50,
        examples=100,
        stage=plain_stage(
            data="mixed",
            steps=360_000,
            batch_size=50,
            learning_rate=6e-5,
            warmup=0.01,
            decay=0.0,
            weight_decay=0.0,
        ),
        evaluation=paper_evaluation(max_answer_tokens=100, curve=100),
        equal="steps",
        notes=[NEVER_RUN],
    ),
}


def run_epik(choices: Choices) -> Comparison:
    choices.refuse("epik", role=choices.roles)
    preset = choices.preset_from(PRESETS)
    paths = list(map(Path, choices.data))
    if paths and all(path.is_file() for path in paths):
        return _score_logs(paths, choices)
    dataset = _dataset(preset, paths, choices)
    models = [each.strip() for each in (choices.model or preset.model or "").split(",") if each]
    known = _arms(preset, dataset, choices)
    chosen = choices.arms_from(known, left_out=["default", f"{HARD}sorted"])
    models = models or [str(tiny_model_in(choices.folder, _corpus(dataset, True, True, 0)))]
    arms, picked, sizes = {}, [], {}
    for number, model in enumerate(models, start=1):
        source, suffix = open_model(model), f"@{number}" * (len(models) > 1)
        size = sum(each.numel() for each in source.skeleton().parameters())
        for name, arm in known.items():
            against = arm.against and arm.against + suffix
            arms[name + suffix] = replace(arm, model=model, against=against)
            sizes[name + suffix] = size
        has_no_cascade = source.tokenizer.feeds_an_encoder and choices.arms is None
        picked += [name + suffix for name in chosen if not (has_no_cascade and name == "cascade")]
    corpus, recipes = partial(_corpus, dataset, True, True), [arms[each].recipe for each in picked]
    study = Study(
        title=f"EpiK-Eval, {choices.preset} preset",
        corpus=corpus,
        writer=open_writer(AUTO, recipes, corpus(0).documents, models[-1], choices.progress),
        model=", ".join(models),
        arms=arms,
        chosen=picked,
        notes=[*_linker_notes(dataset(0)), *choices.notes(), *preset.notes],
        findings=partial(judge, dataset, sizes if models[1:] else {}),
    )
    comparison = run_study(study, choices.folder, choices.progress, keep_models=choices.keep_models)
    if not paths and not (choices.folder / "data").exists():
        with atomic.replacing(choices.folder / "data") as partial_folder:
            write_folder(dataset(0), partial_folder)
    return comparison


def _dataset(preset: Preset, paths: Sequence[Path], choices: Choices) -> Callable[[int], Dataset]:
    if paths[1:]:
        raise UserError("bench epik takes one data folder, or else answer logs. Check --data.")
    if paths:
        choices.refuse("epik with --data", size=choices.size)
        read = read_folder(paths[0])
        return lambda _seed: read
    if (stories := preset.stories if choices.size is None else choices.size) < 1:
        raise UserError("--size is the number of tested stories in a task, so it is at least 1.")
    sizes = preset.tasks, stories, preset.examples
    return cache(partial(generate, *sizes, examples_are_told=preset.examples_are_told))


def _arms(preset: Preset, dataset: Callable[[int], Dataset], choices: Choices) -> dict[str, Arm]:
    plain = plain_recipe(preset.stage, evaluation=preset.evaluation)
    arms = {}
    remedies: dict[str, dict[str, object]] = {
        "linked": {"link": "varied"},
        "paper": {"formatting": True, "sam.rho": CPU_RHO},
        "cascade": {"cascade.form": "shared"},
    }
    for form in ("", HARD):
        whole, pieces = (partial(_corpus, dataset, each, not form) for each in (True, False))
        first = f"{form}unsegmented"
        arms[first] = Arm(plain, corpus=whole)
        arms[f"{form}segmented"] = Arm(plain, first, choices.equal or preset.equal, corpus=pieces)
        for name in ["linked"] if form else remedies:
            recipe, equal = change(plain, remedies[name]), choices.equal or "compute"
            arms[form + name] = Arm(recipe, first, equal, corpus=pieces)
    default = change(load_recipe("default"), {"evaluation": preset.evaluation})
    arms["default"] = replace(arms["linked"], recipe=default)
    arms[f"{HARD}sorted"] = replace(
        arms[f"{HARD}linked"],
        recipe=change(plain, {"link": True}),
        corpus=partial(sorted_corpus, dataset),
    )
    return {
        name: replace(arm, recipe=change(arm.recipe, choices.settings), seeds=choices.seeds or 1)
        for name, arm in arms.items()
    }


def _corpus(dataset: Callable[[int], Dataset], whole: bool, titled: bool, seed: int) -> Corpus:
    data = dataset(seed)
    documents = data.stories if whole else data.segments
    return Corpus(
        documents=documents if titled else _untitled(documents),
        examples=[Question(each.question, each.answer) for each in data.examples],
        questions=[Question(each.question, each.answer, each.story) for each in data.questions],
        recitals=documents[:: 1 + len(documents) // _MOST_RECITED] if titled else (),
    )


def sorted_corpus(dataset: Callable[[int], Dataset], seed: int) -> Corpus:
    """Untitled segments, with examples that recall a story in the order in which it is joined."""

    def in_order(example: Asked) -> Question:
        parts = take_apart(example.answer, example.task)
        recall = sorted(parts.recall, key=lambda sentence: reading_order(Document(sentence)))
        return Question(example.question, " ".join([*recall, *parts.reasoning, *parts.final]))

    examples = [in_order(each) for each in dataset(seed).examples]
    return replace(_corpus(dataset, False, False, seed), examples=examples)


def _untitled(documents: Sequence[Document]) -> list[Document]:
    return [replace(each, title=None) for each in documents]


def _linker_notes(data: Dataset) -> list[str]:
    def story(segment: Document) -> str:
        return str(segment.id).partition("part")[0]

    stories: dict[str, int] = {}
    for segment in data.segments:
        stories[story(segment)] = stories.get(story(segment), 0) + 1
    true = sum(size * (size - 1) // 2 for size in stories.values())
    notes = []
    for form, segments in (("With", data.segments), ("Without", _untitled(data.segments))):
        pairs = [pair for group in find_groups(segments) for pair in combinations(group, 2)]
        right = sum(story(one) == story(other) for one, other in pairs)
        notes.append(
            f"{form} titles, the linker joins {len(pairs):,} pairs of segments in the first seed. "
            f"{right:,} are right, of the {true:,} that there are."
        )
    return notes


def _score_logs(paths: Sequence[Path], choices: Choices) -> Comparison:
    unused = {"arms": choices.arms, "seeds": choices.seeds, "set": choices.settings}
    choices.refuse("epik on answer logs", model=choices.model, size=choices.size, **unused)
    comparison = judge_logs(paths).comparison("EpiK-Eval, answer logs", [], runs={})
    files = ComparisonFiles(choices.folder)
    files.require_available()
    with files.claim(comparison.title):
        write_comparison(files, comparison)
    return comparison
