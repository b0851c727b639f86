"""The presets and arms of `bench epik`."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import combinations
from math import comb
from pathlib import Path
from typing import Any

from factloom.benchmarks.choices import NEVER_RUN, NEVER_TUNED, Choices
from factloom.benchmarks.epik.dataset import Asked, Dataset, generate, read_folder, write_folder
from factloom.benchmarks.epik.findings import HARD, find, find_in_logs
from factloom.benchmarks.epik.grading import take_apart
from factloom.benchmarks.epik.tasks import TASKS
from factloom.benchmarks.recipes import CPU_RHO, paper_evaluation, plain_recipe, plain_stage
from factloom.benchmarks.study import Arm, Equal, Study
from factloom.errors import UserError
from factloom.model.devices import CPU_MODEL
from factloom.model.loading import open_model
from factloom.pipeline.writers import AUTO, open_writer
from factloom.read.corpus import Corpus, Document, Question
from factloom.run import atomic
from factloom.run.recipes import change, load_recipe
from factloom.run.records import Comparison
from factloom.train.methods.linking import find_groups, reading_order

_MOST_RECITED = 200
_REMEDIES: Mapping[str, Mapping[str, Any]] = {
    "linked": {"link": "varied"},
    "paper": {"formatting": True, "sam.rho": CPU_RHO},
    "cascade": {"cascade.form": "shared"},
}


@dataclass(frozen=True)
class Preset:
    model: str | None
    tasks: Sequence[int]
    stories: int
    """For each task: this many to validate, and as many to test."""
    examples: int
    stage: Mapping[str, Any]
    evaluation: Mapping[str, Any]
    examples_are_told: bool = False
    """Whether the examples' stories are among the documents too. In the paper they are not."""
    equal: Equal = "compute"
    """What `segmented` gets the same of as `unsegmented`."""
    notes: Sequence[str] = ()


_CPU = Preset(
    "EleutherAI/pythia-14m",
    tasks=(2, 4, 14),
    stories=15,
    examples=30,
    stage={"steps": 2600, "batch_size": 8, "learning_rate": 3e-4},
    evaluation={"shots": 0, "max_answer_tokens": 100, "curve": 4},
    examples_are_told=True,
    notes=["Unlike in the paper, the examples' stories are among the documents."],
)
PRESETS = {
    "smoke": Preset(
        None, list(TASKS), 1, 1, {"steps": 4, "batch_size": 4}, {"max_answer_tokens": 4, "curve": 2}
    ),
    "cpu": _CPU,
    "cpu-all": replace(
        _CPU,
        tasks=list(TASKS),
        stories=5,
        examples=10,
        stage={"steps": 2400, "batch_size": 16, "learning_rate": 1e-3},
        evaluation={"shots": 0, "max_answer_tokens": 100},
    ),
    "cpu-t5": replace(
        _CPU,
        model="google/flan-t5-small",
        tasks=(2, 14),
        examples=20,
        stage={"steps": 400, "batch_size": 8, "learning_rate": 1e-3},
    ),
    "gpu": Preset(
        CPU_MODEL,
        tasks=list(TASKS),
        stories=20,
        examples=40,
        stage={"steps": 900, "batch_size": 50, "learning_rate": 6e-4},
        evaluation={"shots": 0, "max_answer_tokens": 100},
        notes=[NEVER_TUNED],
    ),
    "paper": Preset(
        "facebook/opt-125m",
        tasks=list(TASKS),
        stories=50,
        examples=100,
        stage={
            "steps": 360_000,
            "batch_size": 50,
            "learning_rate": 6e-5,
            "warmup": 0.01,
            "decay": 0.0,
        },
        evaluation={"max_answer_tokens": 100, "curve": 100},
        equal="steps",
        notes=[NEVER_RUN],
    ),
}


def run_epik(choices: Choices) -> Comparison:
    choices.refuse("epik", "role")
    preset, paths = choices.preset_from(PRESETS), list(map(Path, choices.data))
    if paths and all(path.is_file() for path in paths):
        choices.refuse("epik on answer logs", "model", "size", "arms", "seeds", "set")
        return choices.publish("EpiK-Eval's answer logs", [], find_in_logs(paths))
    dataset = _dataset(preset, paths, choices)
    first = dataset(choices.first_seed)
    known = {name: choices.overrule(arm) for name, arm in _arms(preset, dataset).items()}
    named = choices.arms_from(known, left_out=["default", f"{HARD}sorted"])
    models = [each.strip() for each in (choices.model or preset.model or "").split(",") if each]
    models = models or [choices.model_for(None, first.stories)]
    arms, chosen, sizes = {}, [], {}
    for number, model in enumerate(models, start=1):
        source, suffix = open_model(model), f"@{number}" * (len(models) > 1)
        for name, arm in known.items():
            against = arm.against and arm.against + suffix
            arms[name + suffix] = replace(arm, model=model, against=against)
            sizes[name + suffix] = source.weights
        has_no_cascade = source.tokenizer.feeds_an_encoder and choices.arms is None
        chosen += [name + suffix for name in named if not (has_no_cascade and name == "cascade")]
    recipes = [arms[name].recipe for name in chosen]
    study = Study(
        title="EpiK-Eval",
        corpus=partial(_corpus, dataset, True, True),
        model=", ".join(models),
        arms=arms,
        chosen=chosen,
        writer=open_writer(AUTO, recipes, first.stories, models[-1], choices.progress),
        notes=[*_linker_notes(first), *preset.notes],
        findings=partial(find, dataset, sizes if models[1:] else {}),
    )
    comparison = choices.run(study)
    if not paths and not (choices.folder / "data").exists():
        with atomic.replacing(choices.folder / "data") as partial_folder:
            write_folder(first, partial_folder)
    return comparison


def _dataset(preset: Preset, paths: Sequence[Path], choices: Choices) -> Callable[[int], Dataset]:
    if paths[1:]:
        raise UserError("bench epik takes one data folder, or else answer logs. Check --data.")
    if paths:
        choices.refuse("epik with --data", "size")
        read = read_folder(paths[0])
        return lambda _seed: read
    sizes = preset.tasks, choices.size or preset.stories, preset.examples
    return cache(partial(generate, *sizes, examples_are_told=preset.examples_are_told))


def _arms(preset: Preset, dataset: Callable[[int], Dataset]) -> dict[str, Arm]:
    evaluation = paper_evaluation(**preset.evaluation)
    stage = plain_stage(data="mixed", weight_decay=0.0, **preset.stage)
    plain, arms = plain_recipe(stage, evaluation=evaluation), {}
    for form in ("", HARD):
        whole, pieces = (partial(_corpus, dataset, each, not form) for each in (True, False))
        first = f"{form}unsegmented"
        arms[first] = Arm(plain, corpus=whole)
        arms[f"{form}segmented"] = Arm(plain, first, preset.equal, corpus=pieces)
        for name in ["linked"] if form else _REMEDIES:
            arms[form + name] = Arm(change(plain, _REMEDIES[name]), first, "compute", corpus=pieces)
    default = change(load_recipe("default"), {"evaluation": evaluation})
    arms["default"] = replace(arms["linked"], recipe=default)
    arms[f"{HARD}sorted"] = replace(
        arms[f"{HARD}linked"],
        recipe=change(plain, {"link": True}),
        corpus=partial(sorted_corpus, dataset),
    )
    return arms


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

    true = sum(comb(size, 2) for size in Counter(map(story, data.segments)).values())
    notes = []
    for form, segments in (("With", data.segments), ("Without", _untitled(data.segments))):
        pairs = [pair for group in find_groups(segments) for pair in combinations(group, 2)]
        right = sum(story(one) == story(other) for one, other in pairs)
        notes.append(
            f"{form} titles, the linker joins {len(pairs):,} pairs of segments in the first seed. "
            f"{right:,} are right, of the {true:,} that there are."
        )
    return notes
