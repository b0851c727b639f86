"""From answers to the benchmark's tables and plots."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from factloom.benchmarks.epik.dataset import Asked, Dataset
from factloom.benchmarks.epik.grading import Graded, Ratio, grade, invented, sentences, take_apart
from factloom.benchmarks.epik.logs import read_log
from factloom.benchmarks.tables import mean, table
from factloom.reports.findings import Findings, Runs
from factloom.run.folder import RunFiles
from factloom.run.records import Chart, Measure

MEASURES = ("accuracy", "recall_accuracy", "reasoning_accuracy", "final_accuracy", "hallucination")
HARD = "hard-"


def find(dataset: Callable[[int], Dataset], sizes: Mapping[str, int], runs: Runs) -> Findings:
    """`sizes` has each arm's parameters, if there are several models."""
    graded: dict[str, list[Graded]] = defaultdict(list)
    recited: dict[str, list[tuple[int, Ratio]]] = defaultdict(list)
    for arm, by_seed in runs.items():
        for seed, files in by_seed.items():
            graded[arm] += _at_best_validation(files, dataset(seed).questions, seed, arm)
            recitals = ((each.after, each.answers[0]) for each in files.read_recitals())
            recited[arm] += [(seed, invented(*map(sentences, pair))) for pair in recitals]
    return _findings(graded, recited, sizes)


def find_in_logs(paths: Sequence[Path]) -> Findings:
    """Score the authors' logs. Each file is an arm."""
    logs = {str(path): read_log(path) for path in paths}
    recited = {arm: [(0, each) for each in log.recitals] for arm, log in logs.items()}
    return _findings({arm: log.answers for arm, log in logs.items()}, recited, {})


def _grade(output: str, target: str, task: int, seed: int, ordered: bool) -> Graded:
    recalled, wanted = (len(take_apart(text, task).recall) for text in (output, target))
    return Graded(seed, task, grade(output, target, task, ordered=ordered), (recalled, wanted))


def _at_best_validation(
    files: RunFiles, questions: Sequence[Asked], seed: int, arm: str
) -> list[Graded]:
    """The test answers of the reading that did best on validation. Of equals, the last."""

    def graded(outputs: Sequence[str], part: str) -> list[Graded]:
        pairs = ((o, q) for o, q in zip(outputs, questions, strict=True) if q.part == part)
        return [_grade(o, q.answer, q.task, seed, not arm.startswith(HARD)) for o, q in pairs]

    def right(outputs: Sequence[str]) -> int:
        return sum(each.ratios["accuracy"][0] for each in graded(outputs, "val"))

    readings = [step.answers for step in files.read_steps() if step.answers]
    readings.append([each.after for each in files.read_answers()])
    return graded(max(reversed(readings), key=right), "test")


def _findings(
    arms: Mapping[str, Sequence[Graded]],
    recited: Mapping[str, Sequence[tuple[int, Ratio]]],
    sizes: Mapping[str, int],
) -> Findings:
    tasks = sorted({each.task for graded in arms.values() for each in graded})
    measures = {}
    for arm, graded in arms.items():
        found = {"train_hallucination": _measure(recited.get(arm, []))}
        for name in MEASURES:
            found[name] = _measure([(each.seed, each.ratios[name]) for each in graded])
            for task in tasks:
                own = [each.ratios[name] for each in graded if each.task == task]
                part, whole = sum(part for part, _ in own), sum(whole for _, whole in own)
                share = 100 * part / whole if whole else None
                found[f"task_{task}.{name}"] = Measure(value=share, n=whole)
        measures[arm] = found
    names = [*MEASURES, "train_hallucination"]
    caption = "Scores from 0 to 100, with 95% intervals. A dash means nothing to count."
    tables = [table("Arm", measures, [(_in_words(name), name) for name in names], caption)]
    for name in MEASURES:
        rows = {str(t): {arm: measures[arm][f"task_{t}.{name}"] for arm in arms} for t in tasks}
        caption = f"{_in_words(name)}, by task."
        tables.append(table("Task", rows, [(arm, arm) for arm in arms], caption))
    charts = [_recall_lengths(arms), *(_by_size(name, measures, sizes) for name in names if sizes)]
    tables = [each for each in tables if each.rows]
    return Findings(measures, tables, [chart for chart in charts if chart.lines])


def _measure(ratios: Sequence[tuple[int, Ratio]]) -> Measure:
    counted = [(100 * part, seed, whole) for seed, (part, whole) in ratios if whole]
    parts, seeds, wholes = zip(*counted, strict=True) if counted else ((), (), ())
    return mean(parts, seeds=seeds, counts=wholes)


def _in_words(name: str) -> str:
    return name.replace("_", " ").capitalize()


def _recall_lengths(arms: Mapping[str, Sequence[Graded]]) -> Chart:
    lengths = {arm: [each.lengths[0] for each in graded] for arm, graded in arms.items()}
    lengths["the stories"] = [each.lengths[1] for each in next(iter(arms.values()))]
    span = range(1 + max(max(each, default=0) for each in lengths.values()))

    def shares(found: Sequence[int]) -> list[tuple[float, float]]:
        counts = Counter(found)
        return [(length, 100 * counts[length] / max(1, len(found))) for length in span]

    lines = {name: shares(found) for name, found in lengths.items()}
    return Chart(title="Length of the recall", x="sentences", y="share of answers", lines=lines)


def _by_size(
    name: str, measures: Mapping[str, Mapping[str, Measure]], sizes: Mapping[str, int]
) -> Chart:
    lines = defaultdict(list)
    for arm in sorted(measures, key=sizes.__getitem__):
        if (value := measures[arm][name].value) is not None:
            lines[arm.partition("@")[0]].append((sizes[arm] / 1e6, value))
    return Chart(title=f"{name} by model size", x="million parameters", y=name, lines=lines)
