"""What a PDF's page shows: runs of letters, and ruled lines. Places count from the top left."""

import math
from collections.abc import Iterator
from ctypes import c_double, c_float, c_int, c_uint, c_ushort, create_string_buffer
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any

import pypdfium2.raw as pdfium
import regex
from pypdfium2 import PdfMatrix

from factloom.read.formats.notation import PRIVATE, as_shown
from factloom.read.reader import HIDDEN

UNKNOWN = "\ufffd"
_LETTERS = {
    **dict.fromkeys(range(32), UNKNOWN),
    2: "-",  # PDFium's code for a hyphen that ends a line.
    **{0xFB00 + n: letters for n, letters in enumerate("ff fi fl ffi ffl st st".split())},
}
_OF_TEX = dict(zip(range(27, 32), "ff fi fl ffi ffl".split(), strict=True))
_OF_TEX |= {16: "“", 17: "”", 21: "–", 22: "—", 136: "•"}
_FACES = regex.compile(
    r"(?i)(?P<code>cour|mono|monl|(?:cm|sf|tx|ec)\w?tt|consol|menlo|typewriter)"
    r"|(?P<bold>bold|-medi|black|demi|cmbx|sfbx)"
)
_BOXES = (pdfium.FPDF_FORMFIELD_CHECKBOX, pdfium.FPDF_FORMFIELD_RADIOBUTTON)
_FAINT, _PALE = 12, 150  # Shades of grey, of 255.

Box = tuple[float, float, float, float]
"""Left, top, right and bottom."""


@dataclass(slots=True)
class Run:
    """Letters of one font on one baseline."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    face: str | None = None
    spaced: bool = True
    """Whether a space comes before it."""
    is_fenced: bool = False
    """Whether a rule comes before it."""
    angle: int = 0
    """Against the clock."""
    unseen: str = ""
    """Why it is no part of what a person reads."""


class PageContent:
    """A page, turned clockwise by `turn` degrees."""

    def __init__(self, page: Any, turn: int) -> None:
        page.set_rotation(turn)  # PDFium puts each line in order as it is shown.
        self._page, self._turn, self._text = page, turn, page.get_textpage()
        turned = PdfMatrix().rotate(turn).scale(1, -1)
        left, top, right, bottom = turned.on_rect(*page.get_bbox())
        self._view, self.height = turned.translate(-left, -top), bottom - top
        self._scale = min(1, 2000 / max(right - left, self.height))
        self.pictures = sum(1 for _ in page.get_objects([pdfium.FPDF_PAGEOBJ_IMAGE]))
        self.rules: list[Box] = []
        self.drawings: list[Box] = []
        self.strikes: list[Box] = []
        """The areas that a reviewer's notes cross out."""
        self.runs = [*self._printed(), *self._drawn(), *self._filled_in()]

    def _printed(self) -> Iterator[Run]:
        text, spaced = self._text.raw, True
        codes = [pdfium.FPDFText_GetUnicode(text, n) for n in range(self._text.count_chars())]
        letters = "".join(chr(min(code, 0x10FFFF)) for code in codes)
        looks = {"grayscale": True, "draw_annots": False, "may_draw_forms": False}
        image = letters and self._page.render(self._scale, **looks).to_numpy()

        def owner(place: int) -> bytes:
            is_space = letters[place].isspace() and codes[place] not in _OF_TEX
            return b"" if is_space else bytes(pdfium.FPDFText_GetTextObject(text, place))

        for is_word, group in groupby(range(len(letters)), owner):
            if is_word:
                places = list(group)
                yield self._run(letters[places[0] : places[-1] + 1], places[0], spaced, image)
            spaced = not is_word

    def _run(self, letters: str, first: int, spaced: bool, image: Any) -> Run:
        text, matrix, name = self._text.raw, pdfium.FS_MATRIX(), create_string_buffer(128)
        x, y, places = c_double(), c_double(), range(first, first + len(letters))
        pdfium.FPDFText_GetMatrix(text, first, matrix)
        pdfium.FPDFText_GetFontInfo(text, first, name, len(name), c_int())
        pdfium.FPDFText_GetCharOrigin(text, first, x, y)
        ends = (self._text.get_charbox(n, loose=True) for n in (first, places[-1]))
        lefts, tops, rights, bottoms = zip(*(self._view.on_rect(*end) for end in ends), strict=True)
        size = abs(pdfium.FPDFText_GetFontSize(text, first)) * math.hypot(matrix.c, matrix.d)
        size = size if size > 2 else max(bottoms[0] - tops[0], 1)  # A font of bitmaps has none.
        font = name.value.decode("latin-1").rpartition("+")[2]
        if ord(letters[0]) in PRIVATE or "dings" in font:
            letters = as_shown(letters, font)
        elif not font:  # TeX's fonts of bitmaps have no name.
            letters = letters.translate(_OF_TEX)
            font = "cmtt" * (0.51 < (max(rights) - min(lefts)) / len(letters) / size < 0.53)
        elif all(pdfium.FPDFText_HasUnicodeMapError(text, n) for n in places):
            letters = UNKNOWN * len(letters)
        # Where C's characters have 16 bits, a rare letter comes as two.
        letters = letters.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        baseline, face = self._view.on_point(x.value, y.value)[1], _FACES.search(font)
        run = Run(letters.translate(_LETTERS), min(lefts), max(rights), baseline, size)
        run.face, run.spaced = face.lastgroup if face else None, spaced
        run.angle = round(math.degrees(math.atan2(matrix.b, matrix.a)) - self._turn) % 360
        run.unseen = self._why_unseen(run, first, image)
        return run

    def _why_unseen(self, run: Run, first: int, image: Any) -> str:
        """Text that is white, covered, clipped or off the page leaves its place in one shade."""
        _, top, _, bottom = self._view.on_rect(*self._text.get_charbox(first))
        edges = (top, bottom + 1, run.left, run.right + 1)
        top, bottom, left, right = (max(0, int(each * self._scale)) for each in edges)
        if not (shades := image[top:bottom, left:right]).size:
            return HIDDEN if bottom > top else ""
        *colour, opacity = paint = [c_uint() for _ in "rgba"]
        pdfium.FPDFText_GetFillColor(self._text.raw, first, *paint)
        ink = 255 - (255 - sum(each.value for each in colour) / 3) * opacity.value / 255
        lightest = int(shades.max())
        mode = pdfium.FPDFTextObj_GetTextRenderMode(
            pdfium.FPDFText_GetTextObject(self._text, first)
        )
        # This machine may have no font for other letters. OCR lays invisible text over a scan.
        is_blank = lightest - shades.min() < _FAINT and (run.text.isascii() or ink >= lightest)
        if is_blank or (mode == pdfium.FPDF_TEXTRENDERMODE_INVISIBLE and not self.pictures):
            return HIDDEN
        return "watermark" if run.size > 28 and _PALE < ink < lightest else ""

    def _drawn(self) -> Iterator[Run]:
        """Note the rules and the drawings, and give the ticks that are drawn as strokes."""
        for path in self._page.get_objects([pdfium.FPDF_PAGEOBJ_PATH]):
            matrix, holder = path.get_matrix(), path
            while holder.container:
                holder = holder.container
                matrix = matrix.multiply(holder.get_matrix())
            points = list(_points(path, matrix.multiply(self._view)))
            for (_, x0, y0), (kind, x1, y1) in pairwise(points):
                if kind == pdfium.FPDF_SEGMENT_LINETO and min(abs(x0 - x1), abs(y0 - y1)) < 0.5:
                    self.rules.append((min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)))
                elif kind == pdfium.FPDF_SEGMENT_LINETO and holder is not path:
                    self.drawings.append(self._view.on_rect(*holder.get_bounds()))
            match points:
                case (_, x0, y0), (_, x1, y1), (_, x2, y2) if x0 < x1 < x2 < x0 + 20:
                    yield from [Run("✓", x0, x2, y1, x2 - x0)] * (y2 + 1 < y0 < y1)

    def _filled_in(self) -> Iterator[Run]:
        form, value = self._page.formenv, (c_ushort * 8192)()
        for number in range(pdfium.FPDFPage_GetAnnotCount(self._page)):
            note, area = pdfium.FPDFPage_GetAnnot(self._page, number), pdfium.FS_QUADPOINTSF()
            if pdfium.FPDFAnnot_GetSubtype(note) == pdfium.FPDF_ANNOT_STRIKEOUT:
                for line in range(pdfium.FPDFAnnot_CountAttachmentPoints(note)):
                    pdfium.FPDFAnnot_GetAttachmentPoints(note, line, area)
                    self.strikes.append(self._view.on_rect(area.x3, area.y3, area.x2, area.y2))
            elif (
                form and (size := pdfium.FPDFAnnot_GetFormFieldValue(form, note, value, 16384)) > 2
            ):
                pdfium.FPDFAnnot_GetRect(note, box := pdfium.FS_RECTF())
                left, top, right, low = self._view.on_rect(box.left, box.bottom, box.right, box.top)
                said = " ".join(bytes(value)[: size - 2].decode("utf-16-le", "replace").split())
                if pdfium.FPDFAnnot_GetFormFieldType(form, note) in _BOXES:
                    said = "[x]" if pdfium.FPDFAnnot_IsChecked(form, note) else "[ ]"
                is_hidden = pdfium.FPDFAnnot_GetFlags(note) & pdfium.FPDF_ANNOT_FLAG_HIDDEN
                baseline = min(top + 14, (top + low) / 2 + 3.5)
                yield Run(said or "–", left, right, baseline, 10, unseen=HIDDEN * bool(is_hidden))
            pdfium.FPDFPage_CloseAnnot(note)


def _points(path: Any, matrix: Any) -> Iterator[tuple[int, float, float]]:
    x, y = c_float(), c_float()
    for number in range(pdfium.FPDFPath_CountSegments(path)):
        segment = pdfium.FPDFPath_GetPathSegment(path, number)
        pdfium.FPDFPathSegment_GetPoint(segment, x, y)
        yield pdfium.FPDFPathSegment_GetType(segment), *matrix.on_point(x.value, y.value)
