"""Cut a section into statements: its sentences, its "Label: value" lines and its table rows."""

import regex

from factloom.data.sentences import split_sentences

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


def spell_out_tables(text: str) -> str:
    """Give each row of a Markdown table a line that holds its column names.

    A row then means the same wherever a long document is split.
    """

    def spelled(table: regex.Match[str]) -> str:
        rows = [_cells(row) for row in (table["header"], *table.captures("row"))]
        return spell_out_rows(rows) or table[0]

    return _TABLE.sub(spelled, text)


def spell_out_rows(rows: list[list[str]]) -> str:
    """A line for each row after the first filled one, which names the columns."""
    names, *others = [row for row in rows if any(row)] or [[]]
    lines = (f"- {spell_out_row(names, row)}" for row in others)
    return "\n".join(lines) or spell_out_row([], names)


def spell_out_row(names: list[str], cells: list[str]) -> str:
    names = [*names, *[""] * (len(cells) - len(names))]
    filled = ((name, cell) for name, cell in zip(names, cells, strict=False) if cell)
    return "; ".join(f"{name}: {cell}" if name else cell for name, cell in filled)


def split_statements(text: str) -> list[str]:
    """Return each statement on one line, without its list marker or its links' addresses."""
    statements: list[str] = []
    for block in _BEFORE_LABEL.split(spell_out_tables(_LINK.sub(r"\1", text))):
        unfinished = ""
        for sentence in split_sentences(block):
            joined = " ".join(f"{unfinished} {sentence}".split()).replace(" ,", ",")
            goes_on = _ABBREVIATION.search(joined) and "\n" not in sentence[-2:]
            unfinished = joined if goes_on else ""
            statements += [] if goes_on else [joined]
        statements.append(unfinished)
    return [bare for each in statements if (bare := _MARKER.sub("", each))]


def _cells(row: str) -> list[str]:
    inner = row.strip().removeprefix("|").removesuffix("|")
    return [cell.strip().replace("\\|", "|") for cell in _CELL_BORDER.split(inner)]
