"""Plots as data URIs, so that a report is one file."""

import base64
import io
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, cycle

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from factloom.run.records import Chart, Scores, StepRecord

_MOST_POINTS = 300
_LONGEST_LABEL = 32
_PROBES = {"questions": "after questions", "paraphrases": "in unseen paraphrases"}

Points = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Plot:
    title: str
    uri: str


def score_bars(title: str, arms: Mapping[str, Scores], metric: str, muted: Sequence[str]) -> Plot:
    axes = _axes(height=0.8 + 0.3 * len(arms))
    for place, (name, scores) in enumerate(arms.items()):
        colour = "darkgrey" if name in muted else "C0"
        axes.barh(place, getattr(scores, metric), height=0.65, color=colour)
        axes.plot(scores.intervals[metric], [place, place], color="black", linewidth=1)
    axes.set_yticks(range(len(arms)), list(map(_end_of, arms)), parse_math=False)
    axes.invert_yaxis()
    return _plot(title, axes, xlim=(0, 100), xlabel="score, with its 95% interval")


def training_curves(title: str, runs: Mapping[str, Sequence[StepRecord]], field: str) -> Plot:
    """One of a step's fields against the tokens trained so far."""
    axes = _lines({name: _smoothed(steps, field) for name, steps in runs.items()}, markers=" ")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    label = field.replace("_", " ")
    return _plot(title, axes, xlabel="training tokens", ylabel=label, ylim=(0, None))


def score_curve(title: str, curve: Sequence[tuple[int, Scores]]) -> Plot:
    """F1, with a band for its interval, against the tokens trained so far."""
    axes = _lines({"": [(tokens, scores.f1) for tokens, scores in curve]})
    lows, highs = zip(*(scores.intervals["f1"] for _, scores in curve), strict=True)
    axes.fill_between([tokens for tokens, _ in curve], lows, highs, alpha=0.15)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    label = "F1, with its 95% interval"
    return _plot(title, axes, xlabel="training tokens", ylabel=label, xlim=0, ylim=(0, 100))


def probe_curves(title: str, steps: Sequence[StepRecord]) -> Plot:
    readings = {step.step: step.probe for step in steps if step.probe}
    lines = {
        label: [(step, reading[key]) for step, reading in readings.items() if key in reading]
        for key, label in _PROBES.items()
    }
    axes = _lines({label: points for label, points in lines.items() if points})
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return _plot(title, axes, xlabel="step", ylabel="first-token accuracy", ylim=(0, 100))


def line_chart(chart: Chart) -> Plot:
    axes, scale = _lines(chart.lines), "log" if chart.logarithmic else "linear"
    return _plot(chart.title, axes, xlabel=chart.x, ylabel=chart.y, xscale=scale, yscale=scale)


def _lines(lines: Mapping[str, Points], markers: str = "os^xDv+") -> Axes:
    """Hollow marks of different shapes show the lines that lie on top of each other."""
    axes = _axes()
    for points, marker in zip(lines.values(), cycle(markers)):
        axes.plot(*zip(*points, strict=True), marker=marker, fillstyle="none", label="line")
    if any(lines):
        # Names are set afterwards: matplotlib would hide one that starts with an underscore.
        texts = axes.legend(fontsize=8, frameon=False).get_texts()
        for text, name in zip(texts, lines, strict=True):
            text.set(text=_end_of(name), parse_math=False)
    return axes


def _smoothed(steps: Sequence[StepRecord], field: str) -> Points:
    """Neighbours are averaged, so that a long run's plot stays small and legible."""
    updates = [step for step in steps if step.loss is not None]
    tokens = accumulate(step.tokens for step in updates)
    points = np.array(list(zip(tokens, (getattr(step, field) for step in updates), strict=True)))
    size = math.ceil(len(points) / _MOST_POINTS)
    return [points[start : start + size].mean(0) for start in range(0, len(points), size)]


def _end_of(label: str) -> str:
    """A long path would leave no room for the plot. The table has it whole."""
    return label if len(label) <= _LONGEST_LABEL else f"…{label[1 - _LONGEST_LABEL :]}"


def _axes(height: float = 3.0) -> Axes:
    axes = Figure(figsize=(5.4, height), layout="constrained").subplots()
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _plot(title: str, axes: Axes, **properties: object) -> Plot:
    axes.set(**properties)
    image, figure = io.BytesIO(), axes.get_figure(root=True)
    assert figure is not None
    with rc_context({"svg.hashsalt": title}):  # Else the same run gives another file each time.
        figure.savefig(image, format="svg", metadata={"Date": None})
    return Plot(title, "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode())
