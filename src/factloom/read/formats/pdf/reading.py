"""A PDF has only letters at places. Find what a person would read, and in what order."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, takewhile
from pathlib import Path

import regex
from pypdfium2 import PdfDocument

from factloom.errors import UserError
from factloom.read.formats.pdf.blocks import HEADING_SIZE, as_html, text_of
from factloom.read.formats.pdf.content import UNKNOWN
from factloom.read.formats.pdf.layout import Row, columns_of, in_rows, with_tables
from factloom.read.formats.pdf.lines import FORMULA, WORD, Line, UprightPage, read_page
from factloom.read.formats.visible import visible_text
from factloom.read.reader import Omissions

_NO_PROSE = {
    "contents or index line": re.compile(r"(?:\. ?){6}\s*(?:\w{1,5}(?:, \d+)*)?$"),
    "spaced-out line": re.compile(r"(?:\b[a-z] ){3}.*(?:\b[a-z] ){3}"),
}
_INDEX = re.compile(r"\w, \d+$")
_DRAWN_SIGN = re.compile(rf"{re.escape(FORMULA)}|[{UNKNOWN}\uf8e5-\uf8ff]")
_RAISED = re.compile(r"<sup>([\w,]+)</sup>")
_NOTE = re.compile(r"(?:<sup>(\w{1,3})</sup>|([¹²³⁴-⁹]+)|(\d{1,3})[.)]?\s)\s*(?=\D{3})")
_NO_POWER = regex.compile(rf"(?<!\b(?:10|[a-zA-Z]|[ckm]m|ft))(?:{_RAISED.pattern}|([¹²³⁴-⁹]+))")


def read(path: Path, _encoding: str, left_out: Omissions) -> list[str]:
    uprights: list[UprightPage] = []
    with PdfDocument(path) as pdf:
        pdf.init_forms()
        for number, page in enumerate(pdf, start=1):
            uprights += read_page(page, number, left_out)
            page.close()
        pages = range(1, len(pdf) + 1)
    lines = [line for upright in uprights for line in upright.lines]
    sizes = Counter(line.size for line in lines for _ in line.text[::8])
    body_size = max(sizes, key=sizes.__getitem__, default=0.0)
    if sum(line.face == "code" for line in lines) > 0.9 * len(lines):  # As from a typewriter.
        for line in lines:
            line.face = None
    running = _running_lines(uprights, len(pages), body_size)
    left_out.add("running header or footer line", running[0].text if running else "", len(running))
    dropped, read, unread = set(running), [], set(pages)
    for upright in uprights:
        own = [line for line in upright.lines if line not in dropped]
        if 2 * sum(bool(_INDEX.search(line.text)) for line in own) > len(own) > 20:
            left_out.add("contents or index line", own[0].text, len(own))
        elif 5 * (text := text_of(own)).count(UNKNOWN) >= len(text):
            continue
        else:
            read += _laid_out(own, upright, body_size, left_out)
        unread.discard(own[0].page)
    if not read:
        raise UserError(
            f"{path} has no text that can be read, so it is probably a scan. "
            "Run it through OCR, for example with ocrmypdf."
        )
    left_out.add("blank or unreadable page", ", ".join(map(str, sorted(unread))), len(unread))
    text = visible_text(as_html(read, body_size), left_out)
    left_out.add("unnamed letter", count=text.count(UNKNOWN))
    return [text]


def _running_lines(uprights: Sequence[UprightPage], pages: int, body_size: float) -> list[Line]:
    """Headers and footers: at the edge of several pages, and alike but for the page's number."""

    def forms(line: Line) -> Iterator[Hashable]:
        yield line.text
        if line.size <= body_size * HEADING_SIZE:  # "Chapter 2" may well open page 2.
            for number in re.finditer(r"\b\d{1,5}\b", line.text):
                around = line.text[: number.start()], line.text[number.end() :]
                yield around, int(number[0]) - line.page

    outer = []
    for upright in uprights:
        rows = in_rows([line for line in upright.lines if not line.rows])
        for row in rows:
            gap = min(
                (abs(e[0].baseline - row[0].baseline) for e in rows if e is not row), default=99
            )
            is_apart = (row is rows[0] or row is rows[-1]) and gap > 2 * body_size
            margin = min(row[0].baseline, upright.height - row[0].baseline) / upright.height
            outer += [row] * (margin < (0.22 if is_apart else 0.1))
    seen = defaultdict(set)
    for line in (line for row in outer for line in row):
        for form in forms(line):
            for near in (-1, 0, 1):
                seen[form, round(line.baseline) + near].add(line.page)

    def repeats(line: Line) -> bool:
        counts = (len(seen[form, round(line.baseline)]) for form in forms(line))
        return max(counts) >= max(2, min(pages - 1, 3))

    return [line for row in outer if any(map(repeats, row)) for line in row]


def _laid_out(
    lines: list[Line], upright: UprightPage, body_size: float, left_out: Omissions
) -> list[Line]:
    read: list[Line] = []
    raised = set(re.findall(r"\w+", " ".join(_RAISED.findall(text_of(lines)))))
    for column in columns_of(lines):
        rows = list(_readable(column, left_out))
        small = len(list(takewhile(lambda row: row[-1].size < 0.95 * body_size, rows[::-1])))
        notes = (
            place
            for place, row in enumerate(rows)
            if (note := _NOTE.match(text_of(row))) and row[0].baseline > upright.height / 2
            if len(rows) - place <= max(small, 4 * (not note[3]))
            and (note[3] or "") in {"", *raised}
        )
        foot = next(notes, len(rows))
        read += with_tables(rows[:foot], upright.rules)
        read += (replace(e, face="note") for row in rows[foot:] for e in with_tables([row], ()))
    labels = []
    for line in read:
        if (note := _NOTE.match(line.text)) and (line.face == "note" or not note[3]):
            labels.append(label := unicodedata.normalize("NFKC", note[note.lastindex or 0]))
            line.text = f"[{label}] {line.text[note.end() :]}"

    def cited(mark: regex.Match[str]) -> str:
        own = unicodedata.normalize("NFKC", mark[1] or mark[2])
        return f"[{own}]" if own.partition(",")[0] in labels else mark[0]

    for line in read if labels else ():
        line.text = _NO_POWER.sub(cited, line.text)
        line.rows = [[_NO_POWER.sub(cited, cell) for cell in row] for row in line.rows]
    return read


def _readable(rows: Sequence[Row], left_out: Omissions) -> Iterator[Row]:
    for has_words, group in groupby(
        rows, lambda row: bool(WORD.search(text_of(row).replace(FORMULA, "")))
    ):
        own = list(group)
        if not has_words and _DRAWN_SIGN.search("".join(map(text_of, own))):
            left_out.add("displayed formula", f"page {own[0][0].page}")
            continue
        for row in own:
            words = " ".join(line.text for line in row if line.face != "code")
            if why := next((why for why, form in _NO_PROSE.items() if form.search(words)), ""):
                left_out.add(why, text_of(row))
            else:
                yield row
