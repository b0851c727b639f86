"""What the commands print to stdout. Tables are imported late, so that --help is quick."""

import json
import shlex
import textwrap
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from factloom.console import Progress, counted, duration, plain_console, printable, speaks

if TYPE_CHECKING:
    from factloom.answer.answer import Answer
    from factloom.commands.preview import Preview
    from factloom.run.folder import Run
    from factloom.run.records import Comparison, Scores

_LISTED = 20
_EXCERPT = 400
_WRONG_SHOWN, _BRIEF = 3, 120


def show_json(value: Any) -> None:
    if speaks():
        print(json.dumps(value), flush=True)


def show_text(text: str) -> None:
    plain_console().print(printable(text), soft_wrap=True)


def show_path(name: str, path: Path, *, as_json: bool) -> None:
    if as_json:
        return show_json({name: str(path)})
    show_text(str(path))


def show_run(run: "Run", *, as_json: bool) -> None:
    from factloom.reports.tables import Table
    from factloom.reports.verdict import verdict_on
    from factloom.run.folder import RunFiles

    results = run.results
    if as_json:
        return show_json({**results.model_dump(), "run": str(run.path)})
    verdict, console = verdict_on(RunFiles(run.path)), plain_console()
    console.print(f"\n{verdict.headline}", style="bold")
    if rows := [[name, *(f"{n:,}" for _, n in each)] for name, each in verdict.counts.items()]:
        console.print(Table(["", "Right", "Wrong", "Withheld"], rows, verdict.legend))
    wrong = [
        f'"{_brief(each.record.question)}" got "{_brief(each.output)}". {each.cause.label}.'
        for each in verdict.graded("wrong")[:_WRONG_SHOWN]
        if each.cause
    ]
    for heading, lines in (
        ("", [f"{each.headline} {each.detail}" for each in verdict.findings]),
        ("The first wrong answers:\n", wrong),
        ("What to do:\n", [f"{c.label}: {n:,}. {c.meaning} {c.remedy}" for c, n in verdict.causes]),
    ):
        if lines:
            bullets = (_bullet(printable(each), console.width) for each in lines)
            show_text(f"\n{heading}" + "\n".join(bullets))
    show_text(
        f"\nTrained for {duration(results.train_seconds)}. Every answer is in {run.report_path}\n"
        f'Try it: factloom ask {shlex.quote(str(run.path))} "your question"'
    )


def _brief(text: str, most: int = _BRIEF) -> str:
    return text if len(text) <= most else f"{text[:most]} […]"


def _bullet(text: str, width: int) -> str:
    return textwrap.fill(f"- {text}", width, subsequent_indent="  ", break_on_hyphens=False)


def show_answer(question: str, answer: "Answer", *, as_json: bool) -> None:
    from factloom.answer.answer import as_fields

    if as_json:
        return show_json({"question": question, **as_fields(answer)})
    show_text(answer.text)
    if answer.recited:
        Progress().say(f"(from memory: {answer.recited})")
    for is_source, passage in answer.passages:
        label = "source" if is_source else "nearest passage"
        Progress().say(f"({label}, {passage.citation}: {passage.text})")
    Progress().say(f"(confidence {answer.confidence:.2f})")


def show_unasked(question: str, reason: str, *, as_json: bool) -> None:
    """In JSON it keeps its line, so that the answers still pair with the questions."""
    if as_json:
        show_json({"question": question, "answer": None, "error": reason})
    Progress().say(f"Error: {reason}")


def show_scores(scores: "Scores", *, as_json: bool) -> None:
    from factloom.reports.tables import scores_table

    if as_json:
        return show_json(scores.model_dump())
    plain_console().print(scores_table(scores))


def show_comparison(comparison: "Comparison", *, as_json: bool) -> None:
    from factloom.reports.comparison import comparison_tables

    if as_json:
        return show_json({"arms": {name: arm.means for name, arm in comparison.arms.items()}})
    plain_console().print(*comparison_tables(comparison))


def show_preview(preview: "Preview", *, as_json: bool) -> None:
    from factloom.read.remarks import files_read
    from factloom.reports.tables import Table

    if as_json:
        return show_json(asdict(preview))
    documents = preview.documents
    rows = [
        [str(each.id), each.title or "", f"{len(each.text.split()):,}"]
        for each in documents[:_LISTED]
    ]
    unlisted = f" The first {_LISTED} are listed; --json has all." if documents[_LISTED:] else ""
    read = ("document", documents), ("question", preview.questions), ("example", preview.examples)
    caption = f"Read {', '.join(counted(len(items), noun) for noun, items in read)}.{unlisted}"
    plain_console().print(Table(["Document", "Title", "Words"], rows, caption, text_columns=2))
    for group in preview.groups[:_LISTED]:
        show_text(f"Linked: {', '.join(group)}")
    if preview.groups[_LISTED:]:
        show_text(f"There are {len(preview.groups):,} groups. --json has all.")
    for remark in [*files_read(preview.files), *preview.remarks]:
        show_text(remark)
    for number, stage in enumerate(preview.stages):
        show_text(f"\nStage {number}: {stage.summary}. It begins with:")
        for text in stage.texts:
            show_text("\n" + textwrap.indent(_brief(text, _EXCERPT), "  "))
