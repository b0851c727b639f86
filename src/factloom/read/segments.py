"""Cut a text into sections, sentences and statements: sentences, "Label: value" lines and rows."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import regex
import sentencex

Span = tuple[int, int]

# Code comes first, so that a comment in it is not taken for a heading.
_CODE_OR_HEADING = re.compile(
    r"^(?P<fence>```|~~~).*?^(?P=fence)"
    r"|^(?P<marks>#{1,6}) +(?P<atx>[^\n]*?\S)(?: +#+)? *$"
    r"|(?:\A|(?<=\n\n))(?P<setext>\w[^\n]*)\n(?P<rule>={3,}|-{3,}) *$",
    re.MULTILINE | re.DOTALL,
)
# Headings, list items and table rows end at their line, usually without a full stop.
# Any other single line break may be hard wrapping, and ends nothing.
_BLOCK_END = regex.compile(
    r"(?<=\n)(?=[ \t]*(?:[-*+>|]|#+|\d+[.)])\s)|(?<=^#+ .*\n)|(?<=\n[ \t]*\n)", regex.MULTILINE
)
_INSIDE_A_WORD = regex.compile(r"[!-~]{2}")
# sentencex panics at a space of several bytes before a full stop.
_WIDE_SPACE = regex.compile(r"(?<![.?!]\s*)[^\S\x00-\x7f](?=\.)")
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
class Section:
    headings: tuple[str, ...]
    """Its own heading last, after those that it stands under. Empty before the first heading."""
    text: str


def split_sections(text: str) -> list[Section]:
    """Return the sections in order. Every heading is in the path of at least one."""
    sections = []
    path: dict[int, str] = {}
    start = 0
    for found in _CODE_OR_HEADING.finditer(text):
        if found["fence"]:
            continue
        level = len(found["marks"]) if found["marks"] else 1 + (found["rule"][0] == "-")
        body = text[start : found.start()].strip()
        if body or level <= max(path, default=0):
            sections.append(Section(tuple(path.values()), body))
        path = {depth: name for depth, name in path.items() if depth < level}
        path[level] = (found["atx"] or found["setext"]).strip()
        start = found.end()
    return [*sections, Section(tuple(path.values()), text[start:].strip())]


def split_sentences(text: str, *, inside_words: bool = True) -> list[str]:
    """Return pieces that join to exactly `text`, each with the white space that follows it.

    A stop with no space after it may be a slip, or part of `./configure` or `os.PathLike`.
    """
    starts = []
    offset = 0
    for block in _BLOCK_END.split(text):
        cursor, block = 0, _WIDE_SPACE.sub(" ", block)
        for segment in sentencex.segment("en", block):
            sentence = segment.strip()
            if sentence and (found := block.find(sentence, cursor)) >= 0:
                if inside_words or not (found and _INSIDE_A_WORD.match(block, found - 1)):
                    starts.append(offset + found)
                cursor = found + len(sentence)
        offset += len(block)
    return [text[start:end] for start, end in pairwise([0, *starts[1:], len(text)])]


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
    return _Rewritten(text, _table_edits(text)).text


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
    unlinked = _Rewritten(text, ((link.span(), link[1]) for link in _LINK.finditer(text)))
    spelled = _Rewritten(unlinked.text, _table_edits(unlinked.text))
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


class _Rewritten:
    """A text with parts rewritten, which remembers where each part came from."""

    def __init__(self, original: str, edits: Iterable[tuple[Span, str]]) -> None:
        """Each edit is a span of `original` and its replacement, in order and without overlap."""
        self._old: list[Span] = []
        self._new: list[Span] = []
        pieces, read, written = [], 0, 0
        for (start, end), replacement in edits:
            pieces += [original[read:start], replacement]
            written += start - read + len(replacement)
            self._old.append((start, end))
            self._new.append((written - len(replacement), written))
            read = end
        self.text = "".join([*pieces, original[read:]])

    def origin(self, span: Span) -> Span:
        """The span of the original that a span of `text` rests on. An edit is never split."""
        start, end = span
        first = bisect_right(self._new, start, key=lambda edit: edit[0]) - 1
        last = bisect_left(self._new, end, key=lambda edit: edit[0]) - 1
        return self._place(start, first, side=0), self._place(end, last, side=1)

    def _place(self, place: int, edit: int, side: int) -> int:
        if edit < 0:
            return place
        past = place - self._new[edit][1]
        return self._old[edit][side] if past < 0 else self._old[edit][1] + past
