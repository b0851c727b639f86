"""Jupyter notebooks: their prose, their code, and the text that the code gave."""

import re
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any

import nbformat

from factloom.read.files import read_text
from factloom.read.formats.markdown import markdown_as_html
from factloom.read.formats.visible import visible_text
from factloom.read.reader import PICTURE, Omissions

_COLOURS = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
_ADDRESS = re.compile(r"\[*<.* at 0x[0-9a-fA-F]+>\]?$")
_HIDING_TAG = re.compile(r"(?:remove|hide)[-_](cell|input|output)")


def read(path: Path, encoding: str, left_out: Omissions) -> list[str]:
    # `nbformat.read` would also validate, and refuse for a fault that a reader never meets.
    stored = nbformat.reader.reads(read_text(path, encoding))  # type: ignore[no-untyped-call]
    cells = nbformat.convert(stored, 4).cells  # type: ignore[no-untyped-call]
    return [visible_text(html, left_out) for cell in cells for html in _parts(cell, left_out)]


def _parts(cell: Any, left_out: Omissions) -> Iterator[str]:
    folded = cell.metadata.get("jupyter", {})
    tags = map(_HIDING_TAG.fullmatch, cell.metadata.get("tags", ()))
    hidden = {tag[1] for tag in tags if tag}
    if hidden & {"cell", "input"} or folded.get("source_hidden"):
        left_out.add_text("hidden cell", cell.source)
    elif cell.cell_type == "markdown":
        yield markdown_as_html(cell.source)
    elif cell.cell_type == "code":
        yield _as_code(cell.source)
    else:
        left_out.add_text("raw cell", cell.source)
    for output in cell.get("outputs", ()):
        if hidden & {"cell", "output"} or folded.get("outputs_hidden"):
            left_out.add("hidden output")
        else:
            yield _output(output, left_out)


def _output(output: Any, left_out: Omissions) -> str:
    data = output.get("data", {})
    text = output.get("text") or data.get("text/plain")
    if output.output_type == "error" or output.get("name") == "stderr":
        left_out.add("error message")
    elif any(kind.startswith("image/") for kind in data):
        left_out.add(PICTURE)
    elif "text/markdown" in data:
        return markdown_as_html(data["text/markdown"])
    elif "text/html" in data:
        return str(data["text/html"])
    elif text and not _ADDRESS.match(text):
        return _as_code(_COLOURS.sub("", text))
    else:
        left_out.add("drawn output")
    return ""


def _as_code(text: str) -> str:
    return f"<pre>{escape(text)}</pre>"
