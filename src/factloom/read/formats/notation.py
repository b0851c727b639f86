"""Powers, equations and symbols on one line, as one would type them: 10^-3, (a+b)/2, 85 µm."""

import re
from itertools import pairwise
from typing import Any

from mammoth.docx.dingbats import dingbats
from selectolax.lexbor import LexborNode

from factloom.read.reader import STRUCK, Omissions

OFFICE_MATH = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"
_ONE_TERM = re.compile(r"[-+\u2212]?(?:\d+(?:[.,]\d+)*|[^\W\d_]+|\S)|\([^()]*\)")
_TIMES = "\u2062"
_INVISIBLE = str.maketrans({"\u2061": " ", "\u2063": ",", "\u2064": " "})
_SYMBOL_FONTS = {font.lower().replace(" ", ""): font for font, _ in dingbats}
PRIVATE = range(0xF020, 0xF100)
"""Where Office stores a sign of such a font, if not as a plain letter."""

# What a script means depends on its neighbours, so it is marked until its paragraph is whole.
_UP, _DOWN, _END = "\ufdd2", "\ufdd3", "\ufdd4"
# Editors part a script wherever its font changes, as between a sign and its digits.
_SCRIPT = re.compile(
    f"(?P<mark>[{_UP}{_DOWN}])(?P<text>(?:[^{_UP}-{_END}]|{_END}(?P=mark))*){_END}"
)
_NO_POWER = re.compile(r"st|nd|rd|th|er|re|TM|[®™©°†‡*]+")
# A number that is raised after a word, a stop or a year marks a note.
_NO_BASE = re.compile(r"(?:[^\W\d]{5}|[.,;:!?”\"]|(?<![\d.,])(?:1[5-9]|20)\d\d)$")
_CITATION = re.compile(r"\d{1,3}(?:[,–-] ?\d{1,3})*")
_OVER = re.compile(f" ?[/\u2044] ?{_DOWN}")


def as_shown(text: str, font: str | None) -> str:
    """Fonts such as Symbol and Wingdings show other signs than the letters that are stored."""
    family = _SYMBOL_FONTS.get(re.sub(r" |mt$|-regular$", "", (font or "").lower()))
    codes = (code - 0xF000 * (code in PRIVATE) for code in map(ord, text))
    return "".join(chr(dingbats.get((family, code), code)) for code in codes) if family else text


def script_mark(tag: str, text: str) -> str:
    return text and f"{_UP if tag == 'sup' else _DOWN}{text}{_END}"


def with_scripts(paragraph: str) -> str:
    return paragraph if paragraph.isascii() else _SCRIPT.sub(_script, paragraph)


def _script(found: re.Match[str]) -> str:
    """A power, an index, a footnote's mark, or half of a fraction."""
    text = found["text"].replace(_END + found["mark"], "")
    before = found.string[max(0, found.start() - 12) : found.start()].removesuffix(_END)
    after_digit = before[-1:].isdigit()
    if found["mark"] == _DOWN:  # It needs no sign in 1/4 or H2O.
        is_plain = before.rstrip().endswith(("/", "\u2044")) or (text.isdigit() and not after_digit)
        return grouped(text) if is_plain else f"_{grouped(text)}"
    if _NO_POWER.fullmatch(text):
        return text
    if _NO_BASE.search(before) and _CITATION.fullmatch(text):
        return f"[{text}]"
    if _OVER.match(found.string, found.end()):
        return " " * after_digit + grouped(text)
    return f"^{grouped(text)}"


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
        case "mo", [sign]:  # Even an unseen one, for the row around it.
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
        case "acc" | "bar":
            return grouped(part("e")) + sign("chr", "\u0302" if name == "acc" else "\u0305")
        case "f" if sign("type", "bar") == "noBar":
            return f"{part('num')} choose {part('den')}"
        case "f":
            return _fraction(part("num"), part("den"))
        case "sSup" | "sSub" | "sSubSup":
            return _scripted(part("e"), part("sub"), part("sup"))
        case "sPre" | "nary":
            lead = sign("chr", "∫") if name == "nary" else ""
            return f"{_scripted(lead, part('sub'), part('sup'))} {part('e')}"
        case "limLow":
            return _scripted(part("e"), part("lim"), "")
        case "limUpp":
            return _scripted(part("e"), "", part("lim"))
        case "rad":
            return _root(part("e"), part("deg"))
        case "d":
            inside = sign("sepChr", "|").join(each_of("e"))
            return sign("begChr", "(") + inside + sign("endChr", ")")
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
