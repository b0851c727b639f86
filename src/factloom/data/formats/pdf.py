"""A PDF has only letters at places. Make headings, paragraphs, lists and tables of them again."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from html import escape
from itertools import groupby, pairwise
from pathlib import Path

from pypdfium2 import PdfDocument

from factloom.data.formats.pdf_marks import UNKNOWN, Sheet
from factloom.data.formats.pdf_pages import Line, Table, read_page, running_lines
from factloom.data.formats.visible import visible_text
from factloom.data.omissions import PICTURE, Omissions
from factloom.errors import UserError

_BULLET = re.compile(r"[•◦▪●■–*\uf0b7\ufffd-]\s+")
_STEP = re.compile(r"\d{1,3}[.)]\s+")
_CONTENTS = re.compile(r"(?:\. ?){6}\s*\w{1,5}(?:, \d+)*$")
_BROKEN_WORD = re.compile(r"(?<!\w)(\w+)-\n(\w+)")
_HEADING_SIZE = 1.1  # Of the body's size.
_LONGEST_HEADING = 120
_PARAGRAPH_STEP = 1.7  # From baseline to baseline, in the type's size.
_LETTER_WIDTH = 0.6  # Of the type's size, at a fixed pitch.
_ENDS = (".", "!", "?", ":")
_OCR = "Run it through OCR, for example with ocrmypdf"

Item = Line | Table


def read(path: Path, _encoding: str, left_out: Omissions) -> list[str]:
    items: list[Item] = []
    pictures = {}
    with PdfDocument(path) as pdf:
        for number, page in enumerate(pdf, start=1):
            sheet = Sheet(page)
            items += read_page(sheet, number, left_out)
            pictures[number] = sheet.pictures()
            page.close()
    lines = [each for each in items if isinstance(each, Line)]
    sizes: Counter[float] = Counter()
    for line in lines:
        sizes[line.size] += len(line.text)
    body_size = max(sizes, key=sizes.__getitem__, default=0.0)
    unwanted = {
        "running header or footer line": running_lines(lines, len(pictures), body_size),
        "contents or index line": [line for line in lines if _CONTENTS.search(line.text)],
    }
    for kind, found in unwanted.items():
        left_out.add(kind, found[0].text if found else "", len(found))
    dropped = {id(line) for found in unwanted.values() for line in found}
    if not (items := [each for each in items if id(each) not in dropped]):
        raise UserError(f"{path} has no text, so it is probably a scan. {_OCR}.")
    with_text = {each.page for each in items}
    for number, count in pictures.items():
        if number in with_text:
            left_out.add(PICTURE, count=count)
        elif count:
            left_out.add("unread scan", f"page {number}, which needs OCR")
    text = visible_text(_html(items, body_size), left_out)
    if 2 * (unknown := text.count(UNKNOWN)) > len(text) - text.count(" ") - text.count("\n"):
        raise UserError(f"The fonts of {path} do not say which letters they show. {_OCR}.")
    left_out.add("unnamed letter", count=unknown)
    return [text]


def _html(items: Sequence[Item], body_size: float) -> str:
    lines = [each for each in items if isinstance(each, Line)]
    is_typed = sum(line.fixed_pitch for line in lines) > 0.9 * len(lines)

    # A sentence's last line may be nothing but the name of a file.
    prose = {id(line) for last, line in pairwise(lines) if _goes_on(last, line)}

    def is_code(item: Item) -> bool:
        return isinstance(item, Line) and item.fixed_pitch and not (is_typed or id(item) in prose)

    def heading_size(item: Item) -> float:
        if isinstance(item, Table) or len(item.text) > _LONGEST_HEADING:
            return 0
        stands_out = item.bold and not item.text.endswith((".", ":", ",", "!"))
        return item.size if item.size > _HEADING_SIZE * body_size or stands_out else 0

    sizes = sorted({0, *map(heading_size, items)}, reverse=True)
    speller, html = _Speller(lines), []
    for code, part in groupby(items, is_code):
        if code:
            html.append(_code([each for each in part if isinstance(each, Line)]))
            continue
        for size, group in groupby(_with_tables(list(part)), heading_size):
            tag = f"h{min(6, 1 + sizes.index(size))}" if size else "p"
            for block in _paragraphs(list(group)):
                if isinstance(block, Table):
                    html.append(_table(block))
                else:
                    text = speller.joined(_opening(block[0], is_heading=bool(size)), block[1:])
                    html.append(f"<{tag}>{escape(text)}</{tag}>")
    return "".join(html)


def _goes_on(last: Line, line: Line) -> bool:
    is_next = 0 < line.baseline - last.baseline < _PARAGRAPH_STEP * line.size
    is_open = not (last.fixed_pitch or last.bold or last.text.endswith(_ENDS))
    return is_next and is_open and line.left < last.left + 1


def _code(lines: Sequence[Line]) -> str:
    left = min(line.left for line in lines)
    indents = (round((line.left - left) / (_LETTER_WIDTH * line.size)) for line in lines)
    typed = (" " * n + "  ".join(line.cells) for n, line in zip(indents, lines, strict=True))
    return "<pre>\n{}</pre>".format(escape("\n".join(typed)))


def _table(table: Table) -> str:
    first = "<td>" if table.has_header else "<th>"
    rows = (f"<tr>{first}{'<td>'.join(map(escape, row))}" for row in table.rows)
    return f"<table>{''.join(rows)}</table>"


def _with_tables(items: Sequence[Item]) -> list[Item]:
    """Make tables of lines that are set in columns, and join a table that goes over a page."""
    joined: list[Item] = []
    for width, group in groupby(items, lambda each: isinstance(each, Line) and len(each.cells)):
        run = list(group)
        lines = [each for each in run if isinstance(each, Line)]
        # A list has a mark where a table has the name of its first column.
        if width > 1 and len(run) > 1 and _could_head_a_table(lines[0]):
            # Two columns are as often terms and their meanings, with no names above them.
            has_header = width > 2 or (lines[0].bold and not lines[1].bold)
            joined.append(Table(run[-1].page, [each.cells for each in lines], has_header))
            continue
        for item in run:
            last = joined[-1] if joined else None
            if isinstance(item, Table) and isinstance(last, Table) and _continues(last, item):
                last.rows.extend(item.rows)
                joined[-1] = Table(item.page, last.rows, last.has_header)
            else:
                joined.append(item)
    return joined


def _could_head_a_table(line: Line) -> bool:
    return any(map(str.isalpha, line.cells[0])) and not _is_item(line)


def _continues(last: Table, table: Table) -> bool:
    return table.page == last.page + 1 and len(table.rows[0]) == len(last.rows[0])


def _paragraphs(items: Sequence[Item]) -> Iterator[Table | list[Line]]:
    lines: list[Line] = []
    for item in items:
        if lines and (isinstance(item, Table) or _starts_anew(lines, item)):
            yield lines
            lines = []
        if isinstance(item, Table):
            yield item
        else:
            lines.append(item)
    if lines:
        yield lines


def _starts_anew(lines: Sequence[Line], line: Line) -> bool:
    last = lines[-1]
    ended = last.text.endswith(_ENDS)
    if _is_item(line) and (ended or _is_item(lines[0]) or _BULLET.match(line.text)):
        return True
    if line.page != last.page or line.baseline < last.baseline:  # The next page or column.
        return ended
    is_indented = ended and line.left > last.left + line.size and not _is_item(lines[0])
    is_short = ended and last.right - last.left < 0.7 * (line.right - line.left)
    return is_indented or is_short or line.baseline - last.baseline > _PARAGRAPH_STEP * line.size


def _is_item(line: Line) -> bool:
    return bool(_BULLET.match(line.text) or _STEP.match(line.text) or _has_bare_number(line))


def _has_bare_number(line: Line) -> bool:
    return len(line.cells) == 2 and line.cells[0].isdecimal() and len(line.cells[0]) < 3


def _opening(line: Line, *, is_heading: bool) -> str:
    text = ". ".join(line.cells) if _has_bare_number(line) and not is_heading else line.text
    return f"- {text[bullet.end() :]}" if (bullet := _BULLET.match(text)) else text


class _Speller:
    """Tells a hyphen that breaks a word from one that belongs to it, by the rest of the text."""

    def __init__(self, lines: Sequence[Line]) -> None:
        text = "\n".join(line.text for line in lines).lower()
        whole = _BROKEN_WORD.sub(" ", text)
        self._words = set(re.findall(r"\w+", whole))
        self._compounds = {
            pair for each in re.findall(r"[\w-]+", whole) for pair in pairwise(each.split("-"))
        }
        proven = sum(start + end in self._words for start, end in _BROKEN_WORD.findall(text))
        self._breaks_words = proven >= 3

    def joined(self, opening: str, lines: Sequence[Line]) -> str:
        text = "\n".join([opening, *(line.text for line in lines)])
        return _BROKEN_WORD.sub(self._mended, text).replace("\n", " ")

    def _mended(self, word: re.Match[str]) -> str:
        start, end = word[1].lower(), word[2].lower()
        is_compound = (start, end) in self._compounds or {start, end} <= self._words
        is_likely = self._breaks_words and word[2].islower() and start.isalpha() and not is_compound
        return word[1] + ("" if is_likely or start + end in self._words else "-") + word[2]
