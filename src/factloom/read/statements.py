"""Cut a section into statements: its sentences, its "Label: value" lines and its table rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import regex

from factloom.read.rewriting import Rewritten, Span
from factloom.read.sentences import split_sentences

_TABLE = regex.compile(
    r"^ *(?P<header>\|.*)\n *\|[ :|-]*-[ :|-]*$(?:\n *(?P<row>\|.*))+", regex.MULTILINE
)
_CELL_BORDER = regex.compile(r"(?<!\\)\|")
_BEFORE_LABEL = regex.compile(r"\n(?=\**\p{Lu}[\w-]*(?: [\w-]+){0,3}\**:\**\s)")
_ABBREVIATION = regex.compile(
    r"\b(?:St|Mt|Mr|Mrs|Ms|Dr|No|no|Fig|transl|lit|approx|\p{Lu})\.$|^\d+\.$"
)
_LINK = regex.compile(r"!?\[([^][]*)\]\([^()\s]*\)")
_MARKER = regex.compile(r"^(?:[-*+>]|\d+[.)]) +(?:\[[ xX]\] +)?")


@dataclass(frozen=True, slots=True)
class Statement:
    text: str
    """On one line, without its list marker or its links' addresses."""
    source: str
    """The same as it is written in the document."""
    start: int
    """Where `source` begins. The statements of one row of a table share it."""


def spell_out_tables(text: str) -> str:
    """Give each row of a Markdown table a line that holds its column names.

    A row then means the same wherever a long document is split.
    """
    return Rewritten(text, _table_edits(text)).text


def spell_out_rows(rows: list[list[str]]) -> str:
    """A line for each row after the first filled one, which names the columns."""
    names, *others = [row for row in rows if any(row)] or [[]]
    lines = (f"- {spell_out_row(names, row)}" for row in others)
    return "\n".join(lines) or spell_out_row([], names)


def spell_out_row(names: list[str], cells: list[str]) -> str:
    names = [*names, *[""] * (len(cells) - len(names))]
    filled = ((name, cell) for name, cell in zip(names, cells, strict=False) if cell)
    return "; ".join(f"{name}: {cell}" if name else cell for name, cell in filled)


def split_statements(text: str) -> list[Statement]:
    unlinked = Rewritten(text, ((link.span(), link[1]) for link in _LINK.finditer(text)))
    spelled = Rewritten(unlinked.text, _table_edits(unlinked.text))
    statements = []
    for joined, span in _sentences(spelled.text):
        if bare := _MARKER.sub("", joined):
            start, end = unlinked.origin(spelled.origin(span))
            source = text[start:end].lstrip()
            statements.append(Statement(bare, source.rstrip(), end - len(source)))
    return statements


def _sentences(text: str) -> Iterator[tuple[str, Span]]:
    """A full stop after an abbreviation ends nothing, and a label always starts something."""
    end = -1
    for block in _BEFORE_LABEL.split(text):
        start = end = end + 1  # The line break between two blocks is in neither.
        unfinished = ""
        for sentence in split_sentences(block, inside_words=False):
            end += len(sentence)
            unfinished = " ".join(f"{unfinished} {sentence}".split()).replace(" ,", ",")
            if not _ABBREVIATION.search(unfinished) or "\n" in sentence[-2:]:
                yield unfinished, (start, end)
                start, unfinished = end, ""
        yield unfinished, (start, end)


def _table_edits(text: str) -> Iterator[tuple[Span, str]]:
    for table in _TABLE.finditer(text):
        spans = [table.span("header"), *table.spans("row")]
        rows = [(span, cells) for span in spans if any(cells := _cells(text[slice(*span)]))]
        lines = spell_out_rows([cells for _, cells in rows]).split("\n")
        read = table.start()
        for number, (span, _) in enumerate(rows[1:] or rows):
            yield (read, span[0]), "\n" if number else ""
            yield span, lines[number]
            read = span[1]
        if rows:
            yield (read, table.end()), ""


def _cells(row: str) -> list[str]:
    inner = row.strip().removeprefix("|").removesuffix("|")
    return [cell.strip().replace("\\|", "|") for cell in _CELL_BORDER.split(inner)]
