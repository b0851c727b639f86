"""A table of text cells, which the terminal, Markdown and HTML all show alike."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

import rich.box
import rich.console
import rich.table
from rich.text import Text

from factloom.console import counted, printable
from factloom.run.records import Measure, Results, Scores, Separation

METRIC_NAMES = {"em": "EM", "recall": "Recall", "f1": "F1", "contains": "Contains"}
REFUSAL_NAMES = {
    "answered": "Answered",
    "precision": "Precision",
    "refused_unanswerable": "Unanswerable refused",
}
SCORER_NAMES = {"strict": "the strict scorer", "squad": "SQuAD's scorer"}
ABSENT = "–"
_COLUMN_GAP = 3
_LONGEST_UNBROKEN_NAME = 20


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    text_columns: int = 1
    """How many columns hold words. The rest hold figures, and align right."""

    def narrowed(self, width: int, dispensable: Sequence[str]) -> "Table":
        """Drop `dispensable` columns, in that order, until the table fits in `width` characters."""
        columns = {cells[0]: cells for cells in zip(self.header, *self.rows, strict=True)}
        for name in dispensable:
            if (
                name != self.header[0]
                and sum(max(map(len, cells)) + _COLUMN_GAP for cells in columns.values()) > width
            ):
                columns.pop(name, None)
        header, *rows = zip(*columns.values(), strict=True)
        return replace(self, header=header, rows=rows)

    def __rich__(self) -> rich.console.Group:
        table = rich.table.Table(box=rich.box.SIMPLE_HEAD, pad_edge=False)
        for number, name in enumerate(self.header):
            is_text = number < self.text_columns
            table.add_column(Text(name), justify="left" if is_text else "right", overflow="fold")
        if all(len(row[0]) <= _LONGEST_UNBROKEN_NAME for row in self.rows):
            table.columns[0].no_wrap = True
        for row in self.rows:
            table.add_row(*(Text(printable(cell)) for cell in row))
        return rich.console.Group(table, Text(printable(self.caption), style="dim"))

    def markdown(self) -> str:
        def line(cells: Sequence[str]) -> str:
            escaped = (re.sub(r"([|*_<`\\])", r"\\\1", cell) for cell in cells)
            return "| " + " | ".join(escaped).replace("\n", "<br>") + " |"

        rule = (
            "|" + " --- |" * self.text_columns + " ---: |" * len(self.header[self.text_columns :])
        )
        lines = [line(self.header), rule, *map(line, self.rows), "", self.caption, ""]
        return printable("\n".join(lines))


def with_interval(scores: Scores | None, metric: str, sign: str = "") -> str:
    """Such as "43.2 [38.0, 48.1]". Differences take `sign="+"`."""
    if scores is None or metric not in scores.intervals:
        return ABSENT
    low, high = scores.intervals[metric]
    return f"{getattr(scores, metric):{sign}.1f} [{low:{sign}.1f}, {high:{sign}.1f}]"


def measure_with_interval(measure: Measure | None) -> str:
    if measure is None or measure.interval is None:
        return ABSENT
    low, high = measure.interval
    return f"{measure.value:.1f} [{low:.1f}, {high:.1f}]"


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
    asked = counted(scores.n, "question")
    return f"Scores from 0 to 100 on {asked}{others}, by {SCORER_NAMES[scores.scorer]}."


def auroc_with_interval(separation: Separation) -> str:
    low, high = separation.interval
    return f"{separation.auroc:.2f} [{low:.2f}, {high:.2f}]"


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


def results_table(results: Results) -> Table:
    """What a run changed."""
    rows, notes = [], []
    if results.after:
        rows += [
            [
                name,
                with_interval(results.before, metric),
                with_interval(results.after, metric),
                with_interval(results.change, metric, "+"),
            ]
            for metric, name in shown_metrics(results.before, results.after).items()
        ]
        notes.append(_about(results.after))
    if (leaks := results.leaks) and leaks.count:
        rows.append(
            ["F1 without repeats", ABSENT, with_interval(leaks.after_without, "f1"), ABSENT]
        )
        notes.append(
            f"Repeats are the {leaks.share:.0f}% of questions that are close to trained ones."
        )
    elif leaks:
        notes.append("No test question nearly repeats a trained one.")
    if search := results.search:
        cells = [with_interval(each, "f1") for each in (search.scores, results.after)]
        rows.append(["F1 against search", *cells, with_interval(search.lead, "f1", "+")])
        notes.append(f"Against search, the first figure is that of {rival_of(results)}.")
    if hits := results.search_hits:
        notes.append(f"Search found the answer for {measure_with_interval(hits)}% of {hits.n:,}.")
    if own := results.held_back:
        cells = [with_interval(each, "f1") for each in (own.before, own.after)]
        rows.append(["F1, held back", *cells, with_interval(own.change, "f1", "+")])
        notes.append(
            f"Held back are {counted(own.after.n, 'written question')} about taught facts, in "
            "wordings that were not trained on."
        )
    if results.proxy_after:
        moments = (results.proxy_before, results.proxy_after)
        cells = [with_interval(scores, "contains") for scores in moments]
        rows.append(["Facts (proxy)", *cells, with_interval(results.proxy_change, "contains", "+")])
        notes.append(
            f"The proxy asks no questions: it is the share of {results.proxy_after.n:,} facts "
            "that the model completes after words it never trained on, by "
            f"{SCORER_NAMES[results.scorer]}."
        )
    if earlier := results.earlier:
        metric, name = ("contains", "facts (proxy)") if earlier.proxy else ("f1", "F1")
        cells = [with_interval(scores, metric) for scores in (earlier.before, earlier.after)]
        rows.append([f"Earlier {name}", *cells, with_interval(earlier.change, metric, "+")])
        notes.append("The earlier row is for the documents that the model was taught before.")
    if separation := results.confidence:
        rows.append(["Confidence", ABSENT, auroc_with_interval(separation), ABSENT])
        notes.append(
            "Confidence is an AUROC: 1 if it ranks every right answer first, 0.5 by chance."
        )
    if general := results.general_knowledge:
        cells = [with_interval(each, "contains") for each in (general.before, general.after)]
        rows.append(["General knowledge", *cells, with_interval(general.change, "contains", "+")])
        notes.append(f"General knowledge is the share of {general.after.n} questions answered.")
    if rows:
        notes.append("Brackets hold 95% intervals.")
    before, after = results.retention.loss_before, results.retention.loss_after
    rows.append(["General loss", f"{before:.3f}", f"{after:.3f}", f"{after - before:+.3f}"])
    notes.append("A rise in general loss (nats per token) means that the model forgot.")
    return Table(["", "Before", "After", "Change"], rows, " ".join(notes))
