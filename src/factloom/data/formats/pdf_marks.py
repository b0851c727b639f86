"""What is drawn on a PDF's page: runs of letters, and ruled lines. Places count from the top."""

import math
from collections.abc import Iterator
from ctypes import c_double, c_float, c_int, create_string_buffer
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import pypdfium2.raw as pdfium
from pypdfium2 import PdfMatrix

UNKNOWN = "\ufffd"
_LIGATURES = {0xFB00 + n: letters for n, letters in enumerate("ff fi fl ffi ffl st st".split())}
_LINE_END_HYPHEN = 2
_FIXED_PITCH = ("cour", "mono", "monl", "cmtt", "sftt", "consol", "menlo")
_BOLD = ("bold", "-medi", "cmbx", "sfbx")
_STRAIGHT = 0.5  # Points.

Box = tuple[float, float, float, float]
"""Left, top, right and bottom."""


@dataclass(slots=True)
class Run:
    """Letters on one baseline, with no space between them."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    bold: bool
    fixed_pitch: bool
    invisible: bool
    spaced: bool
    """Whether a space comes before it."""


class Sheet:
    """A page, turned so that its text is upright."""

    def __init__(self, page: Any) -> None:
        self._page, self._text = page, page.get_textpage()
        self._count = self._text.count_chars()
        angles = [self._angle(self._count * n // 10) for n in range(10)] if self._count else [0]
        self._turn = max(angles, key=angles.count) // 90 * 90
        if self._turn != page.get_rotation():  # PDFium puts each line in order as it is shown.
            page.set_rotation(self._turn)
            self._text = page.get_textpage()
            self._count = self._text.count_chars()
        turned = PdfMatrix().rotate(self._turn, ccw=True).scale(1, -1)
        left, top, _, bottom = turned.on_rect(*page.get_bbox())
        self._view = turned.translate(-left, -top)
        self.height: float = bottom - top

    def runs(self) -> Iterator[Run]:
        text, x, y = self._text.raw, c_double(), c_double()
        letter_at, origin_of = pdfium.FPDFText_GetUnicode, pdfium.FPDFText_GetCharOrigin
        height = x if self._turn % 180 else y
        letters: list[str] = []
        level, spaced = 0.0, True
        for place in range(self._count + 1):
            code = letter_at(text, place) if place < self._count else 32
            letter = "-" if code == _LINE_END_HYPHEN else chr(min(code, 0x10FFFF))
            if not (is_space := letter.isspace()):
                origin_of(text, place, x, y)
            moves = not is_space and abs(height.value - level) > _STRAIGHT
            if letters and (is_space or (moves and self._angle(place) == self._turn)):
                yield self._run("".join(letters), place - len(letters), spaced)
                letters, spaced = [], False
            if is_space:
                spaced = True
            else:
                letters.append(letter if letter >= " " else UNKNOWN)
                level = height.value

    def rules(self) -> Iterator[Box]:
        """Straight lines across or down the page, and the sides of boxes."""
        for path in self._page.get_objects([pdfium.FPDF_PAGEOBJ_PATH]):
            matrix, holder = path.get_matrix(), path
            while holder := holder.container:
                matrix = matrix.multiply(holder.get_matrix())
            for (_, x0, y0), (kind, x1, y1) in pairwise(_points(path, matrix.multiply(self._view))):
                is_straight = min(abs(x0 - x1), abs(y0 - y1)) < _STRAIGHT
                if kind == pdfium.FPDF_SEGMENT_LINETO and is_straight:
                    yield min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)

    def strikes(self) -> Iterator[Box]:
        """The areas that a reviewer's notes cross out."""
        for number in range(pdfium.FPDFPage_GetAnnotCount(self._page)):
            note, area = pdfium.FPDFPage_GetAnnot(self._page, number), pdfium.FS_QUADPOINTSF()
            if pdfium.FPDFAnnot_GetSubtype(note) == pdfium.FPDF_ANNOT_STRIKEOUT:
                for line in range(pdfium.FPDFAnnot_CountAttachmentPoints(note)):
                    pdfium.FPDFAnnot_GetAttachmentPoints(note, line, area)
                    across, up = (area.x1, area.x2, area.x3), (area.y1, area.y2, area.y3)
                    yield self._view.on_rect(min(across), min(up), max(across), max(up))
            pdfium.FPDFPage_CloseAnnot(note)

    def pictures(self) -> int:
        return sum(1 for _ in self._page.get_objects([pdfium.FPDF_PAGEOBJ_IMAGE]))

    def _angle(self, place: int) -> int:
        matrix = pdfium.FS_MATRIX()
        pdfium.FPDFText_GetMatrix(self._text.raw, place, matrix)
        return round(-math.degrees(math.atan2(matrix.b, matrix.a))) % 360

    def _run(self, letters: str, first: int, spaced: bool) -> Run:
        text, matrix, name = self._text.raw, pdfium.FS_MATRIX(), create_string_buffer(128)
        x, y, box = c_double(), c_double(), pdfium.FS_RECTF()
        pdfium.FPDFText_GetMatrix(text, first, matrix)
        pdfium.FPDFText_GetFontInfo(text, first, name, len(name), c_int())
        pdfium.FPDFText_GetCharOrigin(text, first, x, y)
        pdfium.FPDFText_GetLooseCharBox(text, first + len(letters) - 1, box)
        left, baseline = self._view.on_point(x.value, y.value)
        _, top, right, bottom = self._view.on_rect(box.left, box.bottom, box.right, box.top)
        size = abs(pdfium.FPDFText_GetFontSize(text, first)) * math.hypot(matrix.c, matrix.d)
        font = name.value.decode("latin-1").lower()
        if font and all(
            pdfium.FPDFText_HasUnicodeMapError(text, first + n) for n in range(len(letters))
        ):
            letters = UNKNOWN * len(letters)
        mode = pdfium.FPDFTextObj_GetTextRenderMode(pdfium.FPDFText_GetTextObject(text, first))
        # Where C's characters have 16 bits, a rare letter comes as two.
        whole = letters.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return Run(
            whole.translate(_LIGATURES),
            left,
            right,
            baseline,
            size if size > 2 else max(bottom - top, 1),  # A font of bitmaps has no true size.
            bold=any(mark in font for mark in _BOLD),
            fixed_pitch=any(mark in font for mark in _FIXED_PITCH),
            invisible=mode == pdfium.FPDF_TEXTRENDERMODE_INVISIBLE,
            spaced=spaced,
        )


def _points(path: Any, matrix: Any) -> Iterator[tuple[int, float, float]]:
    x, y = c_float(), c_float()
    for number in range(pdfium.FPDFPath_CountSegments(path)):
        segment = pdfium.FPDFPath_GetPathSegment(path, number)
        pdfium.FPDFPathSegment_GetPoint(segment, x, y)
        yield pdfium.FPDFPathSegment_GetType(segment), *matrix.on_point(x.value, y.value)
