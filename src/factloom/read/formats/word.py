"""Word documents. mammoth makes HTML of them, once what it would misread has been rewritten."""

import re
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import mammoth
from lxml import etree

from factloom.read.formats.notation import OFFICE_MATH, as_shown, from_office
from factloom.read.formats.visible import visible_text
from factloom.read.formats.word_lists import Numbering, W, setting
from factloom.read.reader import COMMENT, HIDDEN, STRUCK, Omissions

_STYLE_MAP = """
p[style-name='Title'] => h1:fresh
p[style-name='List Bullet'] => ul > li:fresh
p[style-name='Source Code'] => pre:separator('\\n')
p[style-name='HTML Preformatted'] => pre:separator('\\n')
p[style-name^='toc '] => nav > p:fresh
r[style-name='Verbatim Char'] => code
r[style-name='HTML Code'] => code
"""
_STRICT = re.compile(rb"http://purl.oclc.org/ooxml/(wordprocessingml|officeDocument|drawingml)/")
_EFFECTS = {"vanish": HIDDEN, "strike": STRUCK, "dstrike": STRUCK}
_OFF = ("", "0", "false", "off")
_LEAST_RISE, _LONGEST_SCRIPT = 5, 8  # Half points, and characters.
_WITH_TEXT = (f"{W}document", f"{W}footnotes", f"{W}endnotes")
_STORED_APART = {f"{W}comment": COMMENT, f"{W}hdr": "page header", f"{W}ftr": "page footer"}
_DRAWN = {"chartSpace": "chart", "dataModel": "diagram"}


def read(path: Path, _encoding: str, left_out: Omissions) -> list[str]:
    html = mammoth.convert_to_html(
        _rewritten(path, left_out),
        style_map=_STYLE_MAP,
        convert_image=mammoth.images.img_element(lambda _: {}),
        include_embedded_style_map=False,
    )
    return [visible_text(html.value, left_out)]


def _rewritten(path: Path, left_out: Omissions) -> BytesIO:
    with ZipFile(path) as original:
        parts = {
            name: etree.fromstring(
                _STRICT.sub(rb"http://schemas.openxmlformats.org/\1/2006/", original.read(name))
            )
            for name in original.namelist()
            if name.endswith((".xml", ".rels")) and not re.search("glossary/|^customXml", name)
        }
        others = set(original.namelist()) - parts.keys()
    roots = {part.tag: part for part in parts.values()}
    styles = {
        each.get(f"{W}styleId"): each
        for part in parts.values()
        for each in part.iterfind(f"{W}style")
    }
    numbering = Numbering(roots.get(f"{W}numbering", etree.Element("none")))
    with ZipFile(copy := BytesIO(), "w") as rewritten:
        for name, part in parts.items():
            if part.tag in _WITH_TEXT:
                _drop_unseen(part, left_out)
                for paragraph in list(part.iter(f"{W}p")):
                    _show(paragraph, styles, numbering, left_out)
                _simplify(part, styles)
            elif drawn := _DRAWN.get(etree.QName(part).localname):
                left_out.add(drawn)
            for each in part.iter(*_STORED_APART):
                left_out.add_text(_STORED_APART[each.tag], _text(each))
            rewritten.writestr(name, etree.tostring(part))
        for name in (each for each in others if not each.endswith((".xml", ".rels"))):
            rewritten.writestr(name, b"")
    return copy


def _drop_unseen(part: Any, left_out: Omissions) -> None:
    etree.strip_elements(part, "{*}Choice")  # mammoth reads the Fallback, which says the same.
    for deleted in part.iter(f"{W}del"):
        left_out.add_text("tracked deletion", _text(deleted))
    left_out.add("embedded file", count=len(list(part.iter(f"{W}object", f"{W}altChunk"))))
    for holder in list(part.iter(f"{W}tr", f"{W}sdt")):
        if setting(holder, "trPr/hidden") + setting(holder, "sdtPr/showingPlcHdr") not in _OFF:
            left_out.add_text(HIDDEN if holder.tag == f"{W}tr" else "unfilled field", _text(holder))
            etree.strip_elements(holder, f"{W}r")


def _show(
    paragraph: Any, styles: dict[str, Any], numbering: Numbering, left_out: Omissions
) -> None:
    """Give each run the signs and the rise that it shows, and the paragraph its number."""
    inherited, unseen = _styles(paragraph, "pPr/pStyle", styles), {HIDDEN: "", STRUCK: ""}
    for run in paragraph.iter(f"{W}r", f"{OFFICE_MATH}r"):
        looks = [run, *_styles(run, "rPr/rStyle", styles), *inherited]
        on = (why for name, why in _EFFECTS.items() if _first(looks, f"rPr/{name}") not in _OFF)
        if why := next(on, HIDDEN * _has_its_backgrounds_colour(looks, styles)):
            unseen[why] += _text(run)
            run[:] = run.findall(f"{W}fldChar")  # A field's start and end must stay paired.
        elif run.tag == f"{W}r" and (rise := _rise(looks)):
            _set(run, "rPr/vertAlign", rise)
        for text in run.iterfind(f"{W}t"):
            text.text = as_shown(text.text or "", _first(looks, "rPr/rFonts", "ascii"))
    for why, text in unseen.items():
        left_out.add_text(why, text)
    name, depth = (_first([paragraph, *inherited], f"pPr/numPr/{e}") for e in ("numId", "ilvl"))
    is_gone = any(
        setting(paragraph, f"pPr/rPr/{e}") not in _OFF for e in ("del", "moveFrom", "vanish")
    )
    if not is_gone and (label := numbering.next_label(name, int(depth or 0))) is not None:
        for each in ("numId", "ilvl"):
            _set(paragraph, f"pPr/numPr/{each}", "0")
        if _text(paragraph):
            paragraph.insert(0, _as_run(etree.Element(f"{W}r"), f"{label} "))


def _has_its_backgrounds_colour(looks: list[Any], styles: dict[str, Any]) -> bool:
    if not (ink := _first(looks, "rPr/color").upper()):
        return False
    holders = [*looks, *looks[0].iterancestors()]
    paths = ("rPr/shd", "pPr/shd", "tcPr/shd", "tblPr/shd")
    fills = (_first([holder], path, "fill").upper() for holder in holders for path in paths)
    if fill := next((each for each in fills if each not in ("", "AUTO")), ""):
        return ink == fill
    # A text box, a table's style or the page may give a background that is not worked out here.
    in_a_box = any(each.tag == f"{W}txbxContent" for each in holders)
    tables = (style for each in holders for style in _styles(each, "tblPr/tblStyle", styles))
    is_shaded = any(style.find(f".//{W}shd") is not None for style in tables)
    is_painted = _first(holders, "rPr/highlight") or _first(holders, "background")
    return ink == "FFFFFF" and not (in_a_box or is_shaded or is_painted)


def _rise(looks: list[Any]) -> str:
    """mammoth sees a power only where the run itself says so, and not by its style or position."""
    named, position = _first(looks, "rPr/vertAlign"), _first(looks, "rPr/position")
    half_points = int(position) if position.removeprefix("-").isdecimal() else 0
    if named or abs(half_points) < _LEAST_RISE or len(_text(looks[0])) > _LONGEST_SCRIPT:
        return named
    return "superscript" if half_points > 0 else "subscript"


def _styles(holder: Any, path: str, styles: dict[str, Any]) -> list[Any]:
    """The style that is named at `path`, and those that it is based on."""
    found, name = [], setting(holder, path, "none")
    while name in styles and styles[name] not in found:
        found.append(styles[name])
        name = setting(styles[name], "basedOn", "none")
    return found


def _first(holders: list[Any], path: str, attribute: str = "val") -> str:
    return next(filter(None, (setting(each, path, "", attribute) for each in holders)), "")


def _set(holder: Any, path: str, value: str) -> None:
    for name in path.split("/"):
        found = holder.find(W + name)
        holder = etree.SubElement(holder, W + name) if found is None else found
    holder.set(f"{W}val", value)


def _simplify(part: Any, styles: dict[str, Any]) -> None:
    """mammoth passes over these, and would lose their text or join the words around them."""
    etree.strip_elements(part, f"{W}rt")
    etree.strip_tags(part, *(W + each for each in ("fldSimple", "dir", "bdo", "ruby", "rubyBase")))
    for gap in part.iter(f"{W}br", f"{W}cr", f"{W}ptab"):
        gap.tag = f"{W}tab" if gap.tag == f"{W}ptab" else f"{W}br"
        gap.attrib.clear()
    for row in part.findall(f".//{W}tr"):
        if (width := setting(row, "trPr/gridBefore", "0")) != "0":
            row.find(f"{W}trPr").addnext(cell := etree.Element(f"{W}tc"))
            _set(cell, "tcPr/gridSpan", width)
    for table in part.findall(f".//{W}tbl[{W}tr]"):
        looks, top = _styles(table, "tblPr/tblStyle", styles), f"{W}tblStylePr[@{W}type='firstRow']"
        is_on = setting(table, "tblPr/tblLook", "", "firstRow") not in _OFF
        if is_on and any(each.find(top) is not None for each in looks):
            _set(table.find(f"{W}tr"), "trPr/tblHeader", "on")
    for name in ("oMathPara", "oMath"):
        for equation in part.findall(f".//{OFFICE_MATH}{name}"):
            before = equation.getprevious()
            after_digit = before is not None and _text(before)[-1:].isdigit()
            _as_run(equation, " " * after_digit + from_office(equation))


def _as_run(element: Any, text: str) -> Any:
    element.clear()
    element.tag = f"{W}r"
    etree.SubElement(element, f"{W}t").text = text
    return element


def _text(element: Any) -> str:
    return "".join(each.text or "" for each in element.iter("{*}t", f"{W}delText"))
