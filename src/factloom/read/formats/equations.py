"""Equations on one line, as one would type them: (a+b)/2, 10^-3, sqrt(x)."""

import re
from itertools import pairwise
from typing import Any

from selectolax.lexbor import LexborNode

from factloom.read.reader import STRUCK, Omissions

OFFICE_MATH = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"
_ONE_TERM = re.compile(r"[-+\u2212]?(?:\d+(?:[.,]\d+)*|[^\W\d_]+|\S)|\([^()]*\)")
_TIMES = "\u2062"
_INVISIBLE = str.maketrans({"\u2061": " ", "\u2063": ",", "\u2064": " "})


def grouped(text: str) -> str:
    return text if not text or _ONE_TERM.fullmatch(text) else f"({text})"


def from_mathml(node: LexborNode, left_out: Omissions) -> str:
    name = (node.tag or "").rpartition(":")[2]
    if node.is_text_node:
        return " ".join(node.text().split()).translate(_INVISIBLE)
    if name in ("annotation", "annotation-xml", "mphantom"):
        return ""
    if name in ("mspace", "mtext"):
        return re.sub(r"\s+", " ", node.text()) or " "
    if name == "menclose" and "strike" in (node.attrs.get("notation") or ""):
        left_out.add_text(STRUCK, node.text())
        return ""
    if name == "mprescripts":
        return name
    children = node.iter(include_text=True, skip_empty=True)
    parts = [from_mathml(each, left_out) for each in children if not each.is_comment_node]
    match name, parts:
        case "mo", [sign]:
            return sign
        case "mfrac", [above, below] if node.attrs.get("linethickness") in ("0", "0px", "0pt"):
            return f"{above} choose {below}"
        case "mmultiscripts", [base, *after, "mprescripts", below, above]:
            return f"{_scripted('', below, above)} {_scripted(base, *[*after, '', ''][:2])}"
        case "mmultiscripts", [base, below, above]:
            return _scripted(base, below, above)
        case "mfrac", [above, below]:
            return _fraction(above, below)
        case "msup" | "mover", [base, above]:
            return _scripted(base, "", above)
        case "msub" | "munder", [base, below]:
            return _scripted(base, below, "")
        case "msubsup" | "munderover", [base, below, above]:
            return _scripted(base, below, above)
        case "mroot", [base, degree]:
            return _root(base, degree)
        case "msqrt", _:
            return _root(_in_a_row(parts), "")
        case "mfenced", _:
            opening, closing = node.attrs.sget("open", "("), node.attrs.sget("close", ")")
            return f"{opening}{', '.join(parts)}{closing}"
        case "mtable" | "mtr" | "mmultiscripts", _:
            return ("; " if name == "mtable" else ", ").join(filter(None, parts))
    return _in_a_row(parts)


def from_office(element: Any) -> str:
    """Take the XML that Word and PowerPoint store."""
    name = str(element.tag).rpartition("}")[2]

    def each_of(child: str) -> list[str]:
        return [from_office(each) for each in element.findall(OFFICE_MATH + child)]

    def part(child: str) -> str:
        return "".join(each_of(child))

    def sign(setting: str, usual: str) -> str:
        found = element.find(f"{OFFICE_MATH}{name}Pr/{OFFICE_MATH}{setting}")
        return usual if found is None else str(found.get(f"{OFFICE_MATH}val", usual))

    match name:
        case "t":
            return str(element.text or "")
        case "del":
            return ""
        case "acc":
            return grouped(part("e")) + sign("chr", "\u0302")
        case "bar":
            return grouped(part("e")) + "\u0305"
        case "f" if sign("type", "bar") == "noBar":
            return f"{part('num')} choose {part('den')}"
        case "f":
            return _fraction(part("num"), part("den"))
        case "sSup" | "sSub" | "sSubSup":
            return _scripted(part("e"), part("sub"), part("sup"))
        case "sPre":
            return f"{_scripted('', part('sub'), part('sup'))} {part('e')}"
        case "limLow":
            return _scripted(part("e"), part("lim"), "")
        case "limUpp":
            return _scripted(part("e"), "", part("lim"))
        case "nary":
            return f"{_scripted(sign('chr', '∫'), part('sub'), part('sup'))} {part('e')}"
        case "rad":
            return _root(part("e"), part("deg"))
        case "d":
            return (
                sign("begChr", "(") + sign("sepChr", "|").join(each_of("e")) + sign("endChr", ")")
            )
        case "func":
            return f"{part('fName')} {part('e')}"
        case "m" | "eqArr" | "oMathPara":
            return "; ".join(each_of("mr") + each_of("e") + each_of("oMath"))
        case "mr":
            return ", ".join(each_of("e"))
    return _in_a_row([from_office(each) for each in element])


def _fraction(above: str, below: str) -> str:
    return f"{grouped(above)}/{grouped(below)}"


def _scripted(base: str, below: str, above: str) -> str:
    marks = (("_", below), ("^", above))
    return grouped(base) + "".join(mark + grouped(text) for mark, text in marks if text)


def _root(base: str, degree: str) -> str:
    return f"{grouped(base)}^(1/{grouped(degree)})" if degree else f"sqrt({base})"


def _in_a_row(parts: list[str]) -> str:
    """Two and a half is not 21/2, and x squared times y is not x^2y."""
    row: list[str] = []
    for last, part in pairwise(["", *filter(None, parts)]):
        if part == _TIMES:
            continue
        if last == _TIMES and row and part[0].isdigit():
            row.append("*")
        touches = row and row[-1][-1].isalnum() and part[0].isalnum()
        if touches and ("/" in part or any(mark in row[-1] for mark in "/^_")):
            row.append(" ")
        row.append(part)
    return "".join(row)
