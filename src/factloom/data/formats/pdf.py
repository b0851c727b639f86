"""A PDF has only letters at places. Make headings, paragraphs, lists and tables of them again."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import pdfplumber

from factloom.data.files import LARGEST_UNPACKED, parsing, require_at_most
from factloom.data.formats.pdf_pages import Line, Table, read_page, running_lines
from factloom.data.reader import Reader
from factloom.data.statements import spell_out_rows
from factloom.errors import UserError

_BULLET = re.compile(r"(?:[•◦▪●■–*\uf0b7-]|\(cid:127\))\s+")
_STEP = re.compile(r"\d{1,3}[.)]\s+")
_UNKNOWN_LETTER = re.compile(r"\(cid:\d+\)")
_HEADING_SIZE = 1.1  # Of the body's size.
_LONGEST_HEADING = 120
_PARAGRAPH_GAP = 0.7  # Of the type's size.
_OCR = "Run it through OCR, for example with ocrmypdf"

Item = Line | Table

# It warns of every odd font and colour, which says nothing to our users.
logging.getLogger("pdfminer").setLevel(logging.ERROR)


def read_pdf(path: Path, reader: Reader) -> str:
    require_at_most(path, LARGEST_UNPACKED)
    items: list[Item] = []
    pictured = set()
    with parsing(path, "a PDF"), pdfplumber.open(path) as pdf:
        for page in pdf.pages:
            items += read_page(page)
            pictured |= {page.page_number} if page.images else set()
            page.close()
        pages = len(pdf.pages)
    lines = [each for each in items if isinstance(each, Line)]
    sizes = Counter(line.size for line in lines for _ in line.text)
    body_size = max(sizes, key=sizes.__getitem__, default=0.0)
    running = running_lines(lines, pages, body_size)
    left_out = set(map(id, running))
    items = [each for each in items if id(each) not in left_out]
    if not items:
        raise UserError(f"{path} has no text, so it is probably a scan. {_OCR}.")
    if running:
        forms = {re.sub(r"\d+", "", line.text): f'"{line.text}"' for line in reversed(running)}
        reader.skipped[f"the page headers and footers of {path}"] = ", ".join(
            reversed(forms.values())
        )
    if scanned := sorted(pictured - {each.page for each in items}):
        reader.skipped[f"{path}, page {', '.join(map(str, scanned))}"] = f"it has no text. {_OCR}"
    text = _markdown(_with_tables(items), body_size)
    text, unknown = _UNKNOWN_LETTER.subn("\ufffd", text)
    if 2 * unknown > len("".join(text.split())):
        raise UserError(f"The fonts of {path} do not say which letters they show. {_OCR}.")
    if unknown:
        reader.skipped[f"{unknown:,} of the letters in {path}"] = "their font does not name them"
    return text


def _with_tables(items: Sequence[Item]) -> list[Item]:
    """Make tables of lines that are set in columns, and join a table that goes over a page."""
    joined: list[Item] = []
    for width, group in groupby(items, lambda each: isinstance(each, Line) and len(each.cells)):
        run = list(group)
        rows = [each.cells for each in run if isinstance(each, Line)]
        # A list has a mark where a table has the name of its first column.
        if (
            width > 1
            and len(run) > 1
            and any(map(str.isalpha, rows[0][0]))
            and not _is_item(run[0])
        ):
            joined.append(Table(run[-1].page, rows))
            continue
        for item in run:
            last = joined[-1] if joined else None
            if isinstance(item, Table) and isinstance(last, Table) and _continues(last, item):
                joined[-1] = Table(item.page, last.rows + item.rows)
            else:
                joined.append(item)
    return joined


def _continues(last: Table, table: Table) -> bool:
    return table.page == last.page + 1 and len(table.rows[0]) == len(last.rows[0])


def _markdown(items: Sequence[Item], body_size: float) -> str:
    def heading_size(item: Item) -> float:
        if isinstance(item, Table) or len(item.text) > _LONGEST_HEADING:
            return 0
        stands_out = item.bold and not item.text.endswith((".", ":", ",", "!"))
        return item.size if item.size > _HEADING_SIZE * body_size or stands_out else 0

    sizes = sorted(set(map(heading_size, items)), reverse=True)
    words = {
        word for each in items if isinstance(each, Line) for word in re.findall(r"\w+", each.text)
    }
    blocks = []
    for size, group in groupby(items, heading_size):
        marks = "#" * min(6, 1 + sizes.index(size)) + " " if size else ""
        for block in _paragraphs(list(group)):
            if isinstance(block, Table):
                names, *rows = block.rows
                blocks.append(spell_out_rows([names, *(row for row in rows if row != names)]))
            else:
                blocks.append(marks + _joined(block, words, is_heading=bool(size)))
    return "\n\n".join(blocks)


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
    ended = last.text.endswith((".", "!", "?", ":"))
    if _is_item(line) and (ended or _is_item(lines[0]) or _BULLET.match(line.text)):
        return True
    if line.page != last.page or line.top < last.top:  # The next page, or the next column.
        return ended
    return line.top - last.bottom > _PARAGRAPH_GAP * line.size


def _is_item(item: Item) -> bool:
    if isinstance(item, Table):
        return False
    return bool(_BULLET.match(item.text) or _STEP.match(item.text) or _has_bare_number(item))


def _has_bare_number(line: Line) -> bool:
    return len(line.cells) == 2 and line.cells[0].isdecimal() and len(line.cells[0]) < 3


def _joined(lines: Sequence[Line], words: set[str], *, is_heading: bool) -> str:
    """A hyphen at a line's end goes if the word stands whole elsewhere in the document."""
    text = (
        ". ".join(lines[0].cells)
        if _has_bare_number(lines[0]) and not is_heading
        else lines[0].text
    )
    text = f"- {text[bullet.end() :]}" if (bullet := _BULLET.match(text)) else text
    for line in lines[1:]:
        start, end = re.search(r"(\w+)-$", text[-50:]), re.match(r"\w+", line.text)
        if start and end:
            text = (text[:-1] if start[1] + end[0] in words else text) + line.text
        else:
            text += f" {line.text}"
    return text
