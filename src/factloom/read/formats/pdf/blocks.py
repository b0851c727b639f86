"""Make headings, paragraphs, code and tables of a PDF's lines, once they are in order."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import regex

from factloom.read.formats.pdf.layout import BULLET, LETTER_WIDTH, MARK
from factloom.read.formats.pdf.lines import Line
from factloom.read.formats.visible import place_mark
from factloom.read.tables.headers import has_digit

HEADING_SIZE = 1.1  # Of the body's size.
_LONGEST_HEADING = 150
_ENDS = (*".!?:\u3002\uff01\uff1f",)
_BROKEN_WORD = re.compile(r"(?<!\w)(\w+)-\n(\w+)")
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\u3000-\u303f\u30fc\uff00-\uffef]"
_NO_SPACE = regex.compile(rf"(?<={_UNSPACED})\n(?={_UNSPACED})|(?<=\w[/_])\n")
_LOOSE_ACCENT = re.compile(r"(?i)([\xa8\xb4\xb8\u02dc])([aceinou])")


def text_of(lines: Sequence[Line]) -> str:
    return " ".join(line.text + " ".join(map(" ".join, line.rows)) for line in lines)


def as_html(lines: Sequence[Line], body_size: float) -> str:
    steps = Counter(round((b.baseline - a.baseline) / b.size, 1) for a, b in pairwise(lines))
    leading = next((step for step, count in steps.most_common() if 1 <= step < 2.5 < count), 1.2)
    # A sentence's last line may be nothing but the name of a file.
    prose = {line for last, line in pairwise(lines) if _goes_on(last, line)}

    def kind(line: Line) -> str | float:
        """A tag, or the size of a heading."""
        if line.rows or (line.face == "code" and line not in prose):
            return "table" if line.rows else "pre"
        is_bold = line.face == "bold" and line not in prose
        return line.size if line.size > HEADING_SIZE * body_size or is_bold else "p"

    blocks: list[list[Line]] = []
    still_open: dict[bool, list[Line]] = {}  # A footnote does not part a paragraph.
    for line in lines:
        block = still_open.get(line.face == "note")
        if not block or kind(block[0]) != kind(line) or _starts_anew(block, line, leading, prose):
            blocks.append(block := [])
            still_open[line.face == "note"] = block
        block.append(line)
    sizes = sorted({each for each in map(kind, lines) if not isinstance(each, str)}, reverse=True)
    hyphens = _Dehyphenator(lines)
    html: list[str] = []
    for block in blocks:
        tag = kind(block[0])
        if not isinstance(tag, str):
            is_sentence = len(words := text_of(block)) > _LONGEST_HEADING or words[-1] in ".:,"
            tag = "p" if is_sentence else f"h{min(6, 1 + sizes.index(tag))}"
        if tag == "table":
            html += (f"<p>{_mark(e)}</p>{hyphens.mended(_table(block[0], e))}" for e in block)
        else:
            text = _code(block) if tag == "pre" else hyphens.mended(_paragraph(block))
            html.append(f"<p>{_mark(block[0])}</p><{tag}>{text}</{tag}>")
    return "".join(html)


def _mark(line: Line) -> str:
    return place_mark(f"page {line.page}")


def _paragraph(lines: Sequence[Line]) -> str:
    texts = [re.sub(f"^{BULLET.pattern}", "- ", lines[0].text)]
    for last, line in pairwise(lines):
        # The first word may be the end of the last page's.
        texts.append(re.sub(r"^\w*", r"\g<0>" + _mark(line) * (line.page > last.page), line.text))
    return "\n".join(texts)


def _goes_on(last: Line, line: Line) -> bool:
    is_next = 0 < line.baseline - last.baseline < 1.45 * line.size
    is_open = last.face not in ("code", "bold") and not last.text.endswith(_ENDS)
    return is_next and is_open and line.left < last.left + 1 and len(last.text) > 40


def _code(lines: Sequence[Line]) -> str:
    left = min(line.left for line in lines)
    return "\n".join(" " * round((e.left - left) / (LETTER_WIDTH * e.size)) + e.text for e in lines)


def _table(first: Line, table: Line) -> str:
    """A table that goes on from the last page keeps its header."""
    is_headless = table is not first and table.rows[0] != first.rows[0]
    rows = first.rows[: is_headless and first.has_header is not False] + table.rows
    if first.has_header is False:
        rows = [[""] * len(rows[0]), *rows]
    cell = "<td>" if first.has_header is None else "<th>"
    body = "".join(f"<tr><td>{'<td>'.join(row)}" for row in rows[1:])
    return f"<table><tr>{cell}{cell.join(rows[0])}{body}</table>"


def _starts_anew(block: Sequence[Line], line: Line, leading: float, prose: set[Line]) -> bool:
    last = block[-1]
    if line.rows:
        is_next = line.page == last.page + 1 and len(line.rows[0]) == len(last.rows[0])
        drops_numbers = has_digit("".join(last.rows[-1])) > has_digit("".join(line.rows[0]))
        return bool(line.has_header) or drops_numbers or not is_next
    if line.face == "code" and line not in prose:
        return line.page != last.page
    ended, in_list = last.text.endswith(_ENDS), MARK.match(block[0].text)
    if MARK.match(line.text) and (ended or in_list or BULLET.match(line.text)):
        return True
    width = max(each.right - each.left for each in (block[0], line))
    is_short = last.right - last.left < (0.7 if ended else 0.4) * width
    if line.page != last.page or line.baseline < last.baseline:  # The next page or column.
        return ended or is_short or abs(line.size - last.size) > 0.6
    is_indented = ended and line.left > last.left + 0.8 * line.size and not in_list
    is_cut_off = not ended and last.right - last.left > max(0.9 * width, 15 * line.size)
    step = (line.baseline - last.baseline - last.depth) / line.size
    return is_indented or is_short or step > (2.3 if is_cut_off else leading + 0.3)


class _Dehyphenator:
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

    def mended(self, text: str) -> str:
        # TeX sets an accent as a sign of its own, before its letter.
        text = _LOOSE_ACCENT.sub(lambda e: e[2] + unicodedata.normalize("NFKD", e[1])[1:], text)
        return unicodedata.normalize("NFC", _NO_SPACE.sub("", _BROKEN_WORD.sub(self._word, text)))

    def _word(self, word: re.Match[str]) -> str:
        start, end = word[1].lower(), word[2].lower()
        is_compound = (start, end) in self._compounds or {start, end} <= self._words
        is_compound |= start in self._words and min(len(start), len(end)) > 5
        is_likely = self._breaks_words and word[2].islower() and start.isalpha() and not is_compound
        return word[1] + ("" if is_likely or start + end in self._words else "-") + word[2]
