"""Plots as data URIs, so that a report is one file."""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, cycle

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator

from factloom.run.records import Chart, Scores, StepRecord

_MOST_POINTS = 300
_LONGEST_LABEL = 32
_GREY, _BLUE, _RED = "#9aa3ad", "#2563a8", "#c2473a"


@dataclass(frozen=True)
class Plot:
    title: str
    svg: bytes

    @property
    def uri(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.svg).decode()


def score_bars(
    title: str, bars: Mapping[str, tuple[Scores, str]], muted: Sequence[str] = ()
) -> Plot:
    """A bar with its interval for each label, from the scores and the metric given for it."""
    axes = _axes(height=0.8 + 0.3 * len(bars))
    for place, (label, (scores, metric)) in enumerate(bars.items()):
        axes.barh(
            place, getattr(scores, metric), height=0.65, color=_GREY if label in muted else _BLUE
        )
        axes.plot(scores.intervals[metric], [place, place], color="black", linewidth=1)
    axes.set_yticks(range(len(bars)), list(map(_end_of, bars)), parse_math=False)
    axes.invert_yaxis()
    axes.set(xlim=(0, 100), xlabel="score, with its 95% interval")
    return _plot(title, axes)


def training_curves(title: str, runs: Mapping[str, Sequence[StepRecord]], field: str) -> Plot:
    """One of a step's fields against the tokens trained so far."""
    axes = _axes()
    lines = []
    for steps in runs.values():
        updates = [step for step in steps if step.loss is not None]
        tokens = list(accumulate(step.tokens for step in updates))
        values = [getattr(step, field) for step in updates]
        lines += axes.plot(_thinned(tokens), _thinned(values), linewidth=1.2)
    _name_lines(axes, lines, list(runs))
    axes.set(xlabel="training tokens", ylabel=field.replace("_", " "), ylim=(0, None))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    return _plot(title, axes)


def score_curves(title: str, curves: Mapping[str, Sequence[tuple[int, Scores]]]) -> Plot:
    """F1, with a band for its interval, against the tokens trained so far."""
    axes = _axes()
    lines = []
    for points in curves.values():
        tokens, scores = zip(*points, strict=True)
        lines += axes.plot(tokens, [each.f1 for each in scores], "o-", markersize=4)
        lows, highs = zip(*(each.intervals["f1"] for each in scores), strict=True)
        axes.fill_between(tokens, lows, highs, color=lines[-1].get_color(), alpha=0.15, lw=0)
    _name_lines(axes, lines, list(curves))
    axes.set(xlabel="training tokens", ylabel="F1, with its 95% interval", xlim=0, ylim=(0, 100))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    return _plot(title, axes)


def line_chart(chart: Chart) -> Plot:
    axes = _axes()
    draw = axes.loglog if chart.logarithmic else axes.plot
    # Hollow marks of different shapes show the lines that lie on top of each other.
    lines = [
        draw(*zip(*points, strict=True), marker=shape, markersize=6, fillstyle="none")[0]
        for points, shape in zip(chart.lines.values(), cycle("os^xDv+"))
    ]
    _name_lines(axes, lines, list(chart.lines))
    axes.set(xlabel=chart.x, ylabel=chart.y)
    return _plot(chart.title, axes)


def probe_curves(title: str, steps: Sequence[StepRecord]) -> Plot:
    axes = _axes()
    curves = (
        ("paraphrases", "in unseen paraphrases", _RED),
        ("questions", "after questions", _BLUE),
    )
    for key, label, colour in curves:
        points = [
            (step.step, step.probe[key]) for step in steps if step.probe and key in step.probe
        ]
        if points:
            axes.plot(*zip(*points, strict=True), "o-", color=colour, label=label, markersize=4)
    axes.legend(frameon=False)
    axes.set(xlabel="step", ylabel="first-token accuracy", ylim=(0, 100))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return _plot(title, axes)


def _name_lines(axes: Axes, lines: Sequence[Line2D], names: Sequence[str]) -> None:
    if len(lines) == 1:
        return lines[0].set_color(_BLUE)
    # Labels are set afterwards: matplotlib would hide one that starts with an underscore.
    legend = axes.legend(lines, ["run"] * len(lines), fontsize=8, frameon=False)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=_end_of(name), parse_math=False)


def _end_of(label: str) -> str:
    """A long path would leave no room for the plot. The table has it whole."""
    return label if len(label) <= _LONGEST_LABEL else f"…{label[1 - _LONGEST_LABEL :]}"


def _thinned(values: Sequence[float]) -> list[float]:
    """Average neighbours, so that a long run's plot stays small and legible."""
    size = -(-len(values) // _MOST_POINTS)
    chunks = (values[start : start + size] for start in range(0, len(values), size))
    return [sum(chunk) / len(chunk) for chunk in chunks]


def _axes(height: float = 3.0) -> Axes:
    axes = Figure(figsize=(5.4, height), layout="constrained").subplots()
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _plot(title: str, axes: Axes) -> Plot:
    image = io.BytesIO()
    figure = axes.get_figure(root=True)
    assert figure is not None
    with rc_context({"svg.hashsalt": title}):  # Else the same run gives another file each time.
        figure.savefig(image, format="svg", metadata={"Date": None})
    return Plot(title, image.getvalue())
