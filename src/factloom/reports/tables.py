"""A table of text cells, which the terminal, Markdown and HTML all show alike."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

import rich.box
import rich.table
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from factloom.console import counted, printable
from factloom.run.records import Interval, Measure, Results, Scores

METRIC_NAMES = {"em": "EM", "recall": "Recall", "f1": "F1", "contains": "Contains"}
REFUSAL_NAMES = {
    "answered": "Answered",
    "precision": "Precision",
    "refused_unanswerable": "Unanswerable refused",
}
SCORER_NAMES = {"strict": "the strict scorer", "squad": "SQuAD's scorer"}
ABSENT = "–"
_COLUMN_GAP = 3
_LONGEST_NAME = 24
"""A longer one may be folded to make room for figures."""


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    text_columns: int = 1
    """How many columns hold words. The rest hold figures, and align right."""

    def __rich_console__(self, _: Console, options: ConsoleOptions) -> RenderResult:
        """A figure is never broken. The columns that do not fit go on in a table below."""
        columns = [list(map(printable, each)) for each in zip(self.header, *self.rows, strict=True)]
        names, figures = columns[: self.text_columns], columns[self.text_columns :]
        room = options.max_width - sum(min(_width(c), _LONGEST_NAME) + _COLUMN_GAP for c in names)
        parts: list[list[list[str]]] = [[]]
        for column in figures:
            if parts[-1] and sum(_width(c) + _COLUMN_GAP for c in (*parts[-1], column)) > room:
                parts.append([])
            parts[-1].append(column)
        for part in parts:
            table = rich.table.Table(box=rich.box.SIMPLE_HEAD, pad_edge=False)
            for column in names:
                table.add_column(Text(column[0]), overflow="fold")
            for column in part:
                table.add_column(Text(column[0]), justify="right", width=_width(column))
            for row in zip(*(column[1:] for column in (*names, *part)), strict=True):
                table.add_row(*map(Text, row))
            yield table
        yield Text(printable(self.caption), style="dim")

    def markdown(self) -> str:
        def line(cells: Sequence[str]) -> str:
            escaped = (re.sub(r"([|*_<`\\])", r"\\\1", cell) for cell in cells)
            return "| " + " | ".join(escaped).replace("\n", "<br>") + " |"

        rule = (
            "|" + " --- |" * self.text_columns + " ---: |" * len(self.header[self.text_columns :])
        )
        lines = [line(self.header), rule, *map(line, self.rows), "", self.caption, ""]
        return printable("\n".join(lines))


def _width(column: Sequence[str]) -> int:
    """A heading may take several lines."""
    return max(map(cell_len, [*column[0].split(), *column[1:]]), default=0)


def bracketed(value: float | None, interval: Interval | None, spec: str = ".1f") -> str:
    """Such as "43.2 [38.0, 48.1]"."""
    return f"{value:{spec}} [{interval[0]:{spec}}, {interval[1]:{spec}}]" if interval else ABSENT


def with_interval(scores: Scores | None, metric: str, sign: str = "") -> str:
    """Differences take `sign="+"`."""
    if scores is None:
        return ABSENT
    return bracketed(getattr(scores, metric), scores.intervals.get(metric), f"{sign}.1f")


def measure_with_interval(measure: Measure | None) -> str:
    return bracketed(measure.value, measure.interval) if measure else ABSENT


def shown_metrics(*scores: Scores | None) -> dict[str, str]:
    """Refusals are shown only where there are some, or should have been."""
    given = [each for each in scores if each]
    refusals = any(each.n_unanswerable or each.answered not in (None, 100) for each in given)
    judged = any(each.judged is not None for each in given)
    return (
        METRIC_NAMES
        | ({"judged": "Judged right"} if judged else {})
        | (REFUSAL_NAMES if refusals else {})
    )


def scores_table(scores: Scores) -> Table:
    rows = [[name, with_interval(scores, metric)] for metric, name in shown_metrics(scores).items()]
    return Table(["", "Score"], rows, f"{_about(scores)} Brackets hold 95% intervals.")


def _about(scores: Scores) -> str:
    others = f", and {scores.n_unanswerable:,} unanswerable" if scores.n_unanswerable else ""
    return (
        f"Scores from 0 to 100 on {counted(scores.n, 'question')}{others}, by "
        f"{SCORER_NAMES[scores.scorer]}. EM is the share of exact matches. Recall is the share of "
        "the accepted words that were given, and F1 also marks down extra words. Contains is the "
        "share that hold the whole answer."
    )


def rival_of(results: Results) -> str:
    """What search was, in words."""
    if not (models := results.search_models):
        return "the untrained model, reading the passages that a keyword search found"
    # A local path would say more of its owner's machine than of the model.
    embedder, reader = (each and PurePath(each).name for each in (models.embedder, models.reader))
    search = f"search by words and by meaning ({embedder})" if embedder else "search by words alone"
    if reader:
        return f"{search}, with a reader that picks the answer out ({reader})"
    return f"{search}, with no reader, so that its answers are whole statements"


def served_table(results: Results) -> Table | None:
    """The mode `checked` beside the mode `search`."""
    if not (served := results.served):
        return None
    rows = [
        [name, with_interval(served.scores, metric), with_interval(served.search, metric)]
        for metric, name in (REFUSAL_NAMES | {"f1": "F1"}).items()
        if metric in served.scores.intervals
    ]
    guesses = served.best_guess, results.search.scores if results.search else None
    rows.append(["F1, made to answer", *(with_interval(each, "f1") for each in guesses)])
    caption = "Precision is the share of the answers given that are right."
    return Table(["", "As served", "Search alone"], rows, caption)


def results_table(results: Results) -> Table:
    """What a run changed in the model alone."""
    rows, notes = [], []

    def add(name: str, metric: str, moments: Sequence[Scores | None], note: str = "") -> None:
        signed = zip(moments, ("", "", "+"), strict=True)
        rows.append([name, *(with_interval(scores, metric, sign) for scores, sign in signed)])
        notes.append(note)

    if results.after:
        notes.append(_about(results.after))
        for metric, name in shown_metrics(results.before, results.after).items():
            add(name, metric, (results.before, results.after, results.change))
    if (leaks := results.leaks) and leaks.count:
        note = f"Repeats are the {leaks.share:.0f}% of questions that are close to trained ones."
        add("F1 without repeats", "f1", (None, leaks.after_without, None), note)
    if search := results.search:
        note = f"Against search, the first figure is that of {rival_of(results)}, made to answer."
        add("F1 against search", "f1", (search.scores, results.after, search.lead), note)
    if hits := results.search_hits:
        notes.append(f"Search found the answer for {measure_with_interval(hits)}% of {hits.n:,}.")
    if own := results.held_back:
        note = f"Held back are {counted(own.after.n, 'written question')} in untrained wordings."
        add("F1, held back", "f1", (own.before, own.after, own.change), note)
    if proxy := results.proxy_after:
        note = (
            f"The proxy is the share of {counted(proxy.n, 'fact')} that the model finishes after "
            f"words it never trained on, by {SCORER_NAMES[results.scorer]}."
        )
        add("Facts (proxy)", "contains", (results.proxy_before, proxy, results.proxy_change), note)
    if earlier := results.earlier:
        metric, name = ("contains", "facts (proxy)") if earlier.proxy else ("f1", "F1")
        note = "The earlier row is for the documents that the model was taught before."
        add(f"Earlier {name}", metric, (earlier.before, earlier.after, earlier.change), note)
    if general := results.general_knowledge:
        note = f"General knowledge is the share of {general.after.n} outputs that hold the answer."
        add("General knowledge", "contains", (general.before, general.after, general.change), note)
    if ranking := results.confidence:
        auroc = bracketed(ranking.auroc, ranking.interval, ".2f")
        rows.append(["Confidence", ABSENT, auroc, ABSENT])
        notes.append("Confidence is the chance that it is surer when right than when wrong.")
    before, after = results.retention.loss_before, results.retention.loss_after
    rows.append(["General loss", f"{before:.3f}", f"{after:.3f}", f"{after - before:+.3f}"])
    notes.append("General loss is how surprised it is by general text, where lower is better.")
    notes.append("Brackets hold 95% intervals.")
    return Table(
        ["The model alone", "Before", "After", "Change"], rows, " ".join(filter(None, notes))
    )
