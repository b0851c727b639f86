"""The race to each F1, on the data of `bench documents`."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from statistics import fmean

import numpy as np

from factloom.benchmarks.choices import Choices, require_known
from factloom.benchmarks.documents import benchmark as documents
from factloom.benchmarks.documents.corpora import Half, join_kinds, read_kinds, take_parts
from factloom.benchmarks.documents.findings import mean_of, scores_of
from factloom.benchmarks.documents.stored_writer import find_stored_writer
from factloom.benchmarks.race import shapes
from factloom.benchmarks.race.timing import (
    ARMS,
    DEFAULT,
    Timing,
    is_trl,
    require_trainers,
    time_training,
    tokens_a_second,
)
from factloom.benchmarks.tables import mean, table
from factloom.console import Progress, counted
from factloom.errors import UserError
from factloom.material.building import build_material
from factloom.material.items import Material
from factloom.model.devices import describe_device, find_device
from factloom.model.loading import open_model
from factloom.pipeline.plan import Plan, make_plan
from factloom.pipeline.writers import open_writer
from factloom.read.corpus import Corpus
from factloom.reports.findings import Findings
from factloom.run.recipes import load_recipe
from factloom.run.records import AnswerRecord, Chart, Comparison, Measure
from factloom.run.settings import Scorer

Curve = Sequence[tuple[float, float]]
"""The seconds and the F1 at each reading."""

_PRESETS = {name: documents.PRESETS[name] for name in ("smoke", "cpu", "reporting")}
_READINGS = 8
_LEVELS = range(10, 100, 10)
_RATES, _THEIR_WIDTH = (1e-4, 3e-4, 1e-3), 576
"""What TRL tries on SmolLM2-135M. Adam's best rate falls about with a model's width."""
_COLUMNS = (
    ("F1 at the end", "f1"),
    ("Seconds", "train_seconds"),
    ("Tokens a second", "tokens_a_second", ",.0f"),
)


def run_race(choices: Choices) -> Comparison:
    choices.refuse("race", "equal", "keep-models")
    require_known("preset", [choices.preset], [*_PRESETS, *shapes.PRESETS])
    if choices.preset in shapes.PRESETS:
        return shapes.time_shapes(choices)
    preset, arms = _PRESETS[choices.preset], choices.arms_from(ARMS, ARMS.keys() - {DEFAULT, "trl"})
    require_known("role", list(choices.roles), ["writer"])
    require_trainers(arms)
    settings = {"evaluation.curve": _READINGS, **preset.settings, **choices.settings}
    recipe, progress, device = load_recipe(DEFAULT, settings), choices.progress, find_device()
    whole, named = read_kinds(choices.data), choices.roles.get("writer", "auto")
    stored = find_stored_writer(named, whole)
    source = open_model(choices.model_for(preset.model, join_kinds(whole).documents))
    if source.tokenizer.feeds_an_encoder or recipe.cascade.form != "off":
        raise UserError("bench race needs a causal model without CASCADE, as TRL has no other.")

    @cache
    def inputs(half: Half) -> tuple[Corpus, Material]:
        corpus = join_kinds(take_parts(whole, half, choices.size or preset.size, source.tokenizer))
        writer = stored or open_writer(named, [recipe], corpus.documents, source.name, progress)
        return corpus, build_material(corpus, writer)[0]

    def plan(arm: str, half: Half, seed: int, **changes: float) -> Plan:
        own = load_recipe(DEFAULT, {**settings, **ARMS[arm], **changes})
        return make_plan(own, *inputs(half), source, device, seed)

    corpus, _ = inputs("reporting")
    notes = [
        f"Model: {source.name}, on {describe_device(device)}. "
        f"It is taught {counted(len(corpus.documents), 'document')}, "
        f"and asked {counted(len(corpus.questions), 'question')}."
    ]
    timings: dict[str, list[Timing]] = {arm: [] for arm in arms}
    tuned: dict[str, dict[str, float]] = {arm: {} for arm in arms}
    with choices.claim_folder():
        for arm in filter(is_trl, arms if recipe.stages[0].learning_rate == "auto" else ()):
            trial = partial(plan, arm, "tuning", choices.first_seed)
            scores = _sweep(arm, trial, source.width, progress)
            tuned[arm] = {"learning_rate": max(scores, key=scores.__getitem__)}
            tried = ", ".join(f"{f1:.1f} at {rate:g}" for rate, f1 in scores.items())
            notes.append(f"{arm} takes the rate with the best F1 on the tuning half: {tried}.")
        for seed in range(choices.first_seed, choices.first_seed + (choices.seeds or 1)):
            for arm in arms:
                own, readings = plan(arm, "reporting", seed, **tuned[arm]), recipe.evaluation.curve
                timings[arm].append(time_training(arm, own, max(1, readings), progress))
    return choices.publish("Race against TRL", notes, find(timings, recipe.evaluation.scorer))


def _sweep(
    arm: str, plan: Callable[..., Plan], width: int, progress: Progress
) -> dict[float, float]:
    """The F1 at the end, by learning rate."""
    scores = {}
    for rate in (float(f"{each * _THEIR_WIDTH / width:.2g}") for each in _RATES):
        trial = plan(learning_rate=rate)
        progress.say(f"{arm} tries a rate of {rate:g} on the tuning half.")
        ((_, answers),) = time_training(arm, trial, 1, progress).readings
        scores[rate] = _f1(answers, trial.recipe.evaluation.scorer)
    return scores


def find(timings: Mapping[str, list[Timing]], scorer: Scorer) -> Findings:
    """Each arm has a timing for each seed."""
    curves = {
        arm: [[(seconds, _f1(said, scorer)) for seconds, said in each.readings] for each in seeds]
        for arm, seeds in timings.items()
    }
    measures = {}
    for arm, seeds in timings.items():
        own = measures[arm] = {
            "f1": mean_of(scores_of([t.readings[-1][1] for t in seeds], "after", scorer)["f1"]),
            "train_seconds": _over_seeds([each.seconds for each in seeds]),
            "tokens_a_second": tokens_a_second(seeds),
        }
        for level in _LEVELS:
            if times := _seconds_to(level, curves[arm]):
                own[f"seconds_to_f1_{level}"] = _over_seeds(times)
                if arm != DEFAULT and (ours := _seconds_to(level, curves.get(DEFAULT, []))):
                    ratios = np.divide(times, ours).tolist()
                    own[f"times_default_to_f1_{level}"] = _over_seeds(ratios)
    tables = [
        table(
            "Arm",
            measures,
            _COLUMNS,
            "The model answers alone. The seconds count loading and setting up, and not asking. "
            "Tokens a second count replay, and not padding, setting up or the first steps.",
        ),
        table(
            "Seconds to F1",
            measures,
            [(str(level), f"seconds_to_f1_{level}") for level in _LEVELS],
            "Interpolated between readings. A dash means that some seed never got there.",
        ),
        table(
            "Times default's",
            {arm: own for arm, own in measures.items() if arm != DEFAULT},
            [(str(level), f"times_default_to_f1_{level}", ".2f") for level in _LEVELS],
            "The same seconds, as a multiple of those of default in the same seed.",
        ),
    ]
    lines = {arm: first for arm, (first, *_) in curves.items()}
    chart = Chart(title="F1 by time, in the first seed", x="seconds", y="F1", lines=lines)
    return Findings(measures, [each for each in tables if each.rows], [chart])


def _f1(answers: Sequence[AnswerRecord], scorer: Scorer) -> float:
    return float(np.nanmean(scores_of([answers], "after", scorer)["f1"]))


def _seconds_to(level: float, curves: Sequence[Curve]) -> list[float]:
    """When each curve first gets there. Empty unless all of them do."""
    times = []
    for curve in curves:
        if (first := next((n for n, (_, f1) in enumerate(curve) if f1 >= level), None)) is None:
            return []
        seconds, scores = zip(*curve[max(0, first - 1) : first + 1], strict=True)
        times.append(float(np.interp(level, scores, seconds)))
    return times


def _over_seeds(values: Sequence[float]) -> Measure:
    return mean(values) if values[1:] else Measure(value=fmean(values), n=1)
