"""PowerPoint: each slide is a section, with its title, its shapes in order, and its notes."""

from collections.abc import Iterator
from html import escape
from itertools import groupby
from pathlib import Path
from typing import Any

from pptx import Presentation

from factloom.data.files import require_small_archive
from factloom.data.formats.equations import from_office
from factloom.data.formats.visible import visible_text
from factloom.data.omissions import COMMENT, HIDDEN, PICTURE, Omissions

_ON = ("1", "true")
_TITLES = ("title", "ctrTitle")
_FURNITURE = ("dt", "ftr", "hdr", "sldNum", "sldImg")
_FRAMED = {"chart": "chart", "diagram": "diagram"}


def read(path: Path, _encoding: str, left_out: Omissions) -> list[str]:
    require_small_archive(path)
    html: list[str] = []
    deck = Presentation(str(path))
    for slide in deck.slides:
        if slide.element.get("show") in ("0", "false"):
            left_out.add("hidden slide", _text(slide.element))
            continue
        if any(each.reltype.endswith("/comments") for each in slide.part.rels.values()):
            left_out.add(f"slide's {COMMENT}")
        shapes: list[Any] = []
        for shape in slide.shapes.element:
            if _is_beside_the_slide(shape, deck):
                left_out.add_text(HIDDEN, _text(shape))
            else:
                shapes += _shapes([shape], left_out)
        shapes.sort(key=lambda shape: _role(shape) not in _TITLES)
        if slide.has_notes_slide:
            shapes += _shapes(slide.notes_slide.shapes.element, left_out)
        for shape in shapes:
            html.append(_shape(shape, "h2" if html else "h1", left_out))
    return [visible_text("".join(html), left_out)]


def _is_beside_the_slide(shape: Any, deck: Any) -> bool:
    """Authors park drafts there."""
    corner, size = shape.find("*/{*}xfrm/{*}off"), shape.find("*/{*}xfrm/{*}ext")
    if corner is None or size is None:
        return False
    return any(
        int(corner.get(axis)) + int(size.get(f"c{axis}")) < 0 or 0 < end < int(corner.get(axis))
        for axis, end in (("x", deck.slide_width or 0), ("y", deck.slide_height or 0))
    )


def _shapes(group: Any, left_out: Omissions) -> Iterator[Any]:
    for shape in group:
        name, properties = _name(shape), shape.find("*/{*}cNvPr")
        if properties is not None and properties.get("hidden") in _ON:
            left_out.add_text(HIDDEN, _text(shape))
        elif name in ("grpSp", "AlternateContent"):
            yield from _shapes(shape if name == "grpSp" else shape[0], left_out)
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
    text, look = escape(run.findtext("{*}t") or ""), run.find("{*}rPr")
    if look is None:
        return text
    if rise := float(look.get("baseline", "0").rstrip("%")):
        text = f"<sup>{text}</sup>" if rise > 0 else f"<sub>{text}</sub>"
    return text if look.get("strike", "noStrike") == "noStrike" else f"<del>{text}</del>"


def _role(shape: Any) -> str:
    placeholder = shape.find("*/{*}nvPr/{*}ph")
    return "" if placeholder is None else str(placeholder.get("type", ""))


def _name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def _text(element: Any) -> str:
    return " ".join(each.text or "" for each in element.iter("{*}t"))
