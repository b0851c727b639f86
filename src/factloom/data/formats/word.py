"""Word documents. mammoth makes HTML of them, once what it would misread has been rewritten."""

from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import mammoth
from lxml import etree

from factloom.data.files import require_small_archive
from factloom.data.formats.equations import OFFICE_MATH, from_office
from factloom.data.formats.visible import visible_text
from factloom.data.omissions import COMMENT, HIDDEN, STRUCK, Omissions

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_STYLE_MAP = """
p[style-name='Title'] => h1:fresh
p[style-name='List Number'] => ol > li:fresh
p[style-name='List Bullet'] => ul > li:fresh
p[style-name='Source Code'] => pre:separator('\\n')
p[style-name='HTML Preformatted'] => pre:separator('\\n')
p[style-name^='toc '] => nav > p:fresh
r[style-name='Verbatim Char'] => code
r[style-name='HTML Code'] => code
"""
_EFFECTS = {f"{_W}vanish": HIDDEN, f"{_W}strike": STRUCK, f"{_W}dstrike": STRUCK}
_RISES = (f"{_W}vertAlign", f"{_W}position")
_OFF = ("0", "false", "off")
_LEAST_RISE, _LONGEST_SCRIPT = 5, 8  # Half points, and characters.
_WITH_TEXT = (f"{_W}document", f"{_W}footnotes", f"{_W}endnotes")
_STORED_APART = {
    f"{_W}comment": COMMENT,
    f"{_W}hdr": "page header",
    f"{_W}ftr": "page footer",
}
_DRAWN = {
    "{http://schemas.openxmlformats.org/drawingml/2006/chart}chartSpace": "chart",
    "{http://schemas.openxmlformats.org/drawingml/2006/diagram}dataModel": "diagram",
}


def read(path: Path, _encoding: str, left_out: Omissions) -> list[str]:
    require_small_archive(path)
    without_data = mammoth.images.img_element(lambda _: {})
    html = mammoth.convert_to_html(
        _rewritten(path, left_out),
        style_map=_STYLE_MAP,
        convert_image=without_data,
        include_embedded_style_map=False,
    )
    return [visible_text(html.value, left_out)]


def _rewritten(path: Path, left_out: Omissions) -> BytesIO:
    copy = BytesIO()
    with ZipFile(path) as original, ZipFile(copy, "w") as rewritten:
        names = original.namelist()
        parts = {
            name: etree.fromstring(original.read(name))
            for name in names
            if name.endswith(".xml") and name.startswith("word/") and "/glossary/" not in name
        }
        styles = {
            style.get(f"{_W}styleId"): style
            for part in parts.values()
            for style in part.iterfind(f"{_W}style")
        }
        for name in names:
            if (part := parts.get(name)) is None:
                is_read = name.endswith((".xml", ".rels"))
                rewritten.writestr(name, original.read(name) if is_read else b"")
                continue
            if part.tag in _WITH_TEXT:
                _drop_unseen(part, styles, left_out)
                _simplify(part)
                _spell_out_equations(part)
            elif part.tag in _DRAWN:
                left_out.add(_DRAWN[part.tag])
            for each in part.iter(*_STORED_APART):
                left_out.add_text(_STORED_APART[each.tag], _text(each))
            rewritten.writestr(name, etree.tostring(part))
    return copy


def _drop_unseen(part: Any, styles: dict[str, Any], left_out: Omissions) -> None:
    for deleted in part.iter(f"{_W}del"):
        left_out.add_text("tracked deletion", _text(deleted))
    for _ in part.iter(f"{_W}object", f"{_W}altChunk"):
        left_out.add("embedded file")
    for kind, mark in ((HIDDEN, "trPr/{*}hidden"), ("unfilled field", "sdtPr/{*}showingPlcHdr")):
        for found in part.findall(f".//{_W}{mark}"):
            if found.get(f"{_W}val") not in _OFF:
                holder = found.getparent().getparent()
                left_out.add_text(kind, _text(holder))
                etree.strip_elements(holder, f"{_W}r")
    for paragraph in part.iter(f"{_W}p"):
        inherited = _of_style(paragraph.find(f"{_W}pPr/{_W}pStyle"), styles)
        unseen = {HIDDEN: "", STRUCK: ""}
        for run in paragraph.iter(f"{_W}r", f"{OFFICE_MATH}r"):
            look = inherited | _of_style(run.find(f"{_W}rPr/{_W}rStyle"), styles) | _own(run)
            on = (name for name, value in look.items() if name in _EFFECTS and value not in _OFF)
            if effect := next(on, None):
                unseen[_EFFECTS[effect]] += _text(run)
                run[:] = run.findall(f"{_W}fldChar")  # A field's start and end must stay paired.
            elif run.tag == f"{_W}r" and (rise := _rise(look, run)):
                _set(run, "rPr", "vertAlign", rise)
        for reason, text in unseen.items():
            left_out.add_text(reason, text)


def _rise(look: dict[str, str], run: Any) -> str:
    """mammoth sees a power only where the run itself says so, and not by its style or position."""
    named, position = (look.get(each, "") for each in _RISES)
    half_points = int(position) if position.removeprefix("-").isdecimal() else 0
    if named or abs(half_points) < _LEAST_RISE or len(_text(run)) > _LONGEST_SCRIPT:
        return named
    return "superscript" if half_points > 0 else "subscript"


def _set(holder: Any, group: str, name: str, value: str) -> None:
    for tag in (_W + group, _W + name):
        found = holder.find(tag)
        holder = etree.SubElement(holder, tag) if found is None else found
    holder.set(f"{_W}val", value)


def _of_style(reference: Any, styles: dict[str, Any]) -> dict[str, str]:
    look: dict[str, str] = {}
    seen = set()
    while reference is not None and (name := reference.get(f"{_W}val")) in styles:
        if name in seen:
            break
        seen.add(name)
        look, reference = _own(styles[name]) | look, styles[name].find(f"{_W}basedOn")
    return look


def _own(holder: Any) -> dict[str, str]:
    settings = holder.iterfind(f"{_W}rPr/*")
    return {s.tag: s.get(f"{_W}val", "") for s in settings if s.tag in _EFFECTS or s.tag in _RISES}


def _simplify(part: Any) -> None:
    """mammoth passes over these, and would lose their text or join the words around them."""
    etree.strip_elements(part, f"{_W}rt")
    etree.strip_tags(part, *(_W + each for each in ("fldSimple", "dir", "bdo", "ruby", "rubyBase")))
    for gap in part.iter(f"{_W}br", f"{_W}cr", f"{_W}ptab"):
        gap.tag = f"{_W}tab" if gap.tag == f"{_W}ptab" else f"{_W}br"
        gap.attrib.clear()
    for skipped in part.findall(f".//{_W}trPr/{_W}gridBefore"):
        if (width := skipped.get(f"{_W}val", "0")) != "0":
            skipped.getparent().addnext(cell := etree.Element(f"{_W}tc"))
            _set(cell, "tcPr", "gridSpan", width)


def _spell_out_equations(part: Any) -> None:
    for name in ("oMathPara", "oMath"):
        for equation in part.findall(f".//{OFFICE_MATH}{name}"):
            text, before = from_office(equation), equation.getprevious()
            after_digit = before is not None and _text(before)[-1:].isdigit()
            equation.clear()
            equation.tag = f"{_W}r"
            etree.SubElement(equation, f"{_W}t").text = " " * after_digit + text


def _text(element: Any) -> str:
    return "".join(each.text or "" for each in element.iter("{*}t", f"{_W}delText"))
