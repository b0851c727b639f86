"""PowerPoint: each slide is a section, with its title, its shapes in order, and its notes."""

from collections.abc import Iterator
from functools import lru_cache
from html import escape
from itertools import accumulate, groupby
from pathlib import Path
from typing import Any

from lxml import etree
from pptx import Presentation
from pptx.opc.constants import RELATIONSHIP_TYPE

from factloom.read.formats.notation import PRIVATE, as_shown, from_office
from factloom.read.formats.visible import place_mark, visible_text
from factloom.read.reader import COMMENT, HIDDEN, PICTURE, Omissions

_ON = ("1", "true")
_TITLES = ("title", "ctrTitle")
_FURNITURE = ("dt", "ftr", "hdr", "sldNum", "sldImg")
_FRAMED = {"chart": "chart", "diagram": "diagram"}
_PLACEHOLDER = "*/{*}nvPr/{*}ph"
_FILLS = ("blipFill", "gradFill", "pattFill", "spPr/{*}solidFill", "fillRef")
_PAINT = [f".//{{*}}{each}" for each in (*_FILLS, "graphic", "highlight")]
_theme = lru_cache(maxsize=4)(etree.fromstring)

Box = tuple[int, int, int, int]
"""Left, top, width and height."""


def read(path: Path, _encoding: str, left_out: Omissions) -> list[str]:
    html: list[str] = []
    deck = Presentation(str(path))
    for number, slide in enumerate(deck.slides, start=1):
        if slide.element.get("show") in ("0", "false"):
            left_out.add("hidden slide", _text(slide.element))
            continue
        if any(each.reltype.endswith("/comments") for each in slide.part.rels.values()):
            left_out.add(f"slide's {COMMENT}")
        boxes = _boxes(slide)
        shapes: list[Any] = []
        for shape in _in_order(list(slide.shapes.element), boxes):
            left, top, width, height = boxes.get(shape) or _box(shape)
            is_past = left > (deck.slide_width or left) or top > (deck.slide_height or top)
            if is_past or min(left + width, top + height) < 0:  # Authors park drafts there.
                left_out.add_text(HIDDEN, _text(shape))
            else:
                _drop_camouflaged(shape, slide, left_out)
                shapes += _shapes([shape], left_out)
        shapes.sort(key=lambda shape: _role(shape) not in _TITLES)
        if slide.has_notes_slide:
            shapes += _shapes(slide.notes_slide.shapes.element, left_out)
        shown = "".join(_shape(shape, "h2" if html else "h1", left_out) for shape in shapes)
        html.append(f"<p>{place_mark(f'slide {number}')}</p>{shown}")
    return [visible_text("".join(html), left_out)]


def _boxes(slide: Any) -> dict[Any, Box]:
    """A placeholder may take its place from the layout."""
    return {e.element: (e.left or 0, e.top or 0, e.width or 0, e.height or 0) for e in slide.shapes}


def _drop_camouflaged(shape: Any, slide: Any, left_out: Omissions) -> None:
    """Take out the text that has the colour of its background."""
    inks = shape.findall(".//{*}r/{*}rPr/{*}solidFill")
    paper = _background(shape, slide) if inks else ""
    for ink in inks if paper else ():
        look = ink.getparent()
        is_outlined = any(len(each) for each in look if _name(each) in ("ln", "effectLst"))
        if _colour(ink, slide) == paper and not is_outlined:
            left_out.add_text(HIDDEN, _text(look.getparent()))
            look.getparent().clear()


def _background(shape: Any, slide: Any) -> str:
    """The shape's fill or else the slide's. It is unknown where anything else is painted."""
    if (own := shape.find("{*}spPr/{*}solidFill")) is not None:
        return _colour(own, slide)
    layers = slide, slide.slide_layout, slide.slide_layout.slide_master
    boxes = {each: box for layer in layers for each, box in _boxes(layer).items()}
    a = boxes.get(shape) or _box(shape)
    for other, b in boxes.items():
        overlaps = all(a[n] <= b[n] + b[n + 2] and b[n] <= a[n] + a[n + 2] for n in (0, 1))
        inherits = all(each.find(_PLACEHOLDER) is not None for each in (shape, other))
        if (overlaps or inherits) and any(other.find(each) is not None for each in _PAINT):
            return ""
    fills = (fill for layer in layers for fill in layer.element.iterfind("{*}cSld/{*}bg/*"))
    if (fill := next(fills, None)) is None:
        return "FFFFFF"
    return _colour(fill if fill.get("idx") == "1001" else fill[0], slide)  # The theme's plain one.


def _colour(fill: Any, slide: Any) -> str:
    """As RRGGBB. A gradient, a picture or a tint has none."""
    if len(fill) != 1 or len(colour := fill[0]):
        return ""
    if _name(colour) == "schemeClr":
        master = slide.slide_layout.slide_master
        own = slide.element.find(".//{*}overrideClrMapping")
        roles = master.element.find("{*}clrMap") if own is None else own
        name = roles.get(colour.get("val"), colour.get("val"))
        theme = _theme(master.part.part_related_by(RELATIONSHIP_TYPE.THEME).blob)
        colour = next(theme.iterfind(f".//{{*}}clrScheme/{{*}}{name}/*"), colour)
    return str(colour.get("lastClr") or colour.get("val", "")).upper()


def _box(shape: Any) -> Box:
    corner, size = shape.find(".//{*}xfrm/{*}off"), shape.find(".//{*}xfrm/{*}ext")
    if corner is None or size is None:
        return 0, 0, 0, 0
    return int(corner.get("x")), int(corner.get("y")), int(size.get("cx")), int(size.get("cy"))


def _in_order(shapes: list[Any], boxes: dict[Any, Box]) -> list[Any]:
    """Part the shapes at the widest gap, down or across, and then each part in turn."""
    placed = {each: boxes.get(each) or _box(each) for each in shapes if _text(each).strip()}
    cuts = []
    for axis in (1, 0):
        in_turn = sorted(placed, key=lambda each: placed[each][axis])
        ends = accumulate((placed[each][axis] + placed[each][axis + 2] for each in in_turn), max)
        starts = (placed[each][axis] for each in in_turn[1:])
        gaps = enumerate(zip(starts, ends, strict=False), start=1)
        cuts += [(start - end, in_turn, place) for place, (start, end) in gaps]
    if not cuts:
        return shapes
    gap, in_turn, place = max(cuts, key=lambda cut: cut[0])
    parts = (cuts[0][1][:1], cuts[0][1][1:]) if gap < 0 else (in_turn[:place], in_turn[place:])
    rest = [each for each in shapes if each not in placed]
    return [each for part in parts for each in _in_order(part, boxes)] + rest


def _shapes(group: Any, left_out: Omissions) -> Iterator[Any]:
    for shape in group:
        name, properties = _name(shape), shape.find("*/{*}cNvPr")
        if properties is not None and properties.get("hidden") in _ON:
            left_out.add_text(HIDDEN, _text(shape))
        elif name in ("grpSp", "AlternateContent"):
            yield from _shapes(
                _in_order(list(shape if name == "grpSp" else shape[0]), {}), left_out
            )
        elif name == "pic":
            left_out.add(PICTURE)
        elif _role(shape) == "ftr":
            left_out.add_text("slide footer", _text(shape))
        elif name in ("sp", "graphicFrame") and _role(shape) not in _FURNITURE:
            yield shape


def _shape(shape: Any, heading: str, left_out: Omissions) -> str:
    if (table := shape.find(".//{*}tbl")) is not None:
        return f"<table>{''.join(map(_row, table.iterfind('{*}tr')))}</table>"
    if (framed := shape.find(".//{*}graphicData")) is not None:
        left_out.add(_FRAMED.get(framed.get("uri", "").rpartition("/")[2], "embedded file"))
        return ""
    if _role(shape) in _TITLES:
        return f"<{heading}>{_body(shape)}</{heading}>"
    return _body(shape)


def _row(row: Any) -> str:
    cells = (
        f'<td colspan="{int(cell.get("gridSpan", 1))}" rowspan="{int(cell.get("rowSpan", 1))}">'
        + _body(cell)
        for cell in row.iterfind("{*}tc")
        if cell.get("hMerge") not in _ON and cell.get("vMerge") not in _ON
    )
    return f"<tr>{''.join(cells)}"


def _body(holder: Any) -> str:
    html = []
    for kind, group in groupby(holder.iterfind("{*}txBody/{*}p"), _list_kind):
        tag = "li" if kind else "p"
        items = "".join(f"<{tag}>{''.join(map(_run, each))}</{tag}>" for each in group)
        html.append(f"<{kind}>{items}</{kind}>" if kind else items)
    return "".join(html)


def _list_kind(paragraph: Any) -> str:
    if paragraph.find("{*}pPr/{*}buAutoNum") is not None:
        return "ol"
    return "" if paragraph.find("{*}pPr/{*}buChar") is None else "ul"


def _run(run: Any) -> str:
    if _name(run) == "br":
        return "<br>"
    if (equation := run.find(".//{*}oMath")) is not None:
        return f"<math>{escape(from_office(equation))}</math>"
    text, look = run.findtext("{*}t") or "", run.find("{*}rPr")
    if look is None:
        return escape(text)
    font = look.find("{*}sym" if text and ord(text[0]) in PRIVATE else "{*}latin")
    text = escape(as_shown(text, None if font is None else font.get("typeface")))
    if rise := float(look.get("baseline", "0").rstrip("%")):
        text = f"<sup>{text}</sup>" if rise > 0 else f"<sub>{text}</sub>"
    return text if look.get("strike", "noStrike") == "noStrike" else f"<del>{text}</del>"


def _role(shape: Any) -> str:
    placeholder = shape.find(_PLACEHOLDER)
    return "" if placeholder is None else str(placeholder.get("type", ""))


def _name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def _text(element: Any) -> str:
    return " ".join(each.text or "" for each in element.iter("{*}t"))
