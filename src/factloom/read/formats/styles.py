"""What a page's CSS does to an element's meaning: it may hide it, cross it out or raise it."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import tinycss2
from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError
from tinycss2.color3 import parse_color

# A saved page seldom comes with the sheets of Tailwind, Bootstrap or Bulma, which have these.
_DEFAULT_SHEET = """
[hidden]:not([hidden=until-found]), dialog:not([open]) { display: none !important }
[aria-hidden=true] { visibility: hidden !important }
.hidden, .d-none, .is-hidden { display: none }
.line-through, .text-decoration-line-through, .strike, .strikethrough {
    text-decoration: line-through }
[class*=bg-] { background: unknown }
"""
_ON_SOME_SCREENS = re.compile(r"\b(?:sm|md|lg|xl|xxl|2xl)[:-](?:block|flex|grid|inline|table)")
_ATTRIBUTES = {"color": "color", "bgcolor": "background", "background": "background"}
_ZERO, _FAR_OFF = r"0*\.?0+[a-z%]*", r"-(?:999|\d{4,})[a-z%]+"
ABSENT, INVISIBLE = "absent", "invisible"  # What is invisible keeps its place, as in a table.
# The first whose values all match. An effect is one of those two, or the tag that does the same.
_EFFECTS = [
    (ABSENT, {"display": "none"}),
    (ABSENT, {"mso-hide": "all|screen"}),
    *((INVISIBLE, {name: "hidden|collapse"}) for name in ("visibility", "content-visibility")),
    (INVISIBLE, {"opacity": _ZERO}),
    *((INVISIBLE, {name: _FAR_OFF}) for name in ("left", "top", "margin-left", "text-indent")),
    *(
        (INVISIBLE, {n: _ZERO, "overflow": "hidden|clip"})
        for n in ("height", "max-height", "width")
    ),
    ("del", {"text-decoration": ".*line-through.*"}),
    ("div", {"display": "block|flex|grid|list-item|table.*"}),
    ("sup", {"vertical-align": "super"}),
    ("sub", {"vertical-align": "sub"}),
]
_PROPERTIES = {"color", "background", "background-clip", "font-size"}
_PROPERTIES |= {name for _, values in _EFFECTS for name in values}
_SHORTHAND = re.compile(r"^-webkit-|-line$|(?<=background)-(?:color|image)$")
_SPECIFICITY = [re.compile(each) for each in (r"#", r"[.\[:]", r"(?:^|[\s>+~])[a-zA-Z]")]


class Declaration(NamedTuple):
    name: str
    value: str
    is_important: bool


class Style(NamedTuple):
    effect: str = ""
    hides_text: bool = False
    """Whether its own text has no size, no colour, or the colour of its background."""
    color: str = "unknown"
    background: str = "white"


Rule = tuple[str, list[Declaration]]
"""A selector, and what it declares."""


class Styles:
    def __init__(self, page: LexborHTMLParser, sheets: Iterable[str]) -> None:
        self._styles: dict[int, Style] = {}
        self._declared: dict[int, list[Declaration]] = defaultdict(list)
        for selector, declarations in _cascade(_DEFAULT_SHEET, *sheets):
            with suppress(SelectolaxError):  # A browser also passes over what it cannot parse.
                for node in page.css(selector):
                    self._declared[node.mem_id] += declarations

    def of(self, node: LexborNode) -> Style:
        if node.mem_id not in self._styles:
            outer = self.of(node.parent) if node.parent and node.tag != "html" else Style()
            inline = ""
            if given := node.attributes:
                older = (f"{css}:{given[e]};" for e, css in _ATTRIBUTES.items() if given.get(e))
                shown = "display:unknown;" * bool(_ON_SOME_SCREENS.search(given.get("class") or ""))
                inline = "".join([*older, shown, given.get("style") or ""])
            declared = tuple(self._declared.get(node.mem_id, ()))
            self._styles[node.mem_id] = _computed(declared, inline, outer)
        return self._styles[node.mem_id]


def is_for_screens(media: str | None) -> bool:
    return any(each.strip().lower() in ("", "all", "screen") for each in (media or "").split(","))


@lru_cache(maxsize=4096)
def _computed(declared: tuple[Declaration, ...], inline: str, outer: Style) -> Style:
    in_order = sorted([*declared, *_declarations(inline)], key=lambda each: each.is_important)
    style = {"color": outer.color, "background": outer.background}
    style |= {each.name: each.value for each in in_order}

    def has(values: dict[str, str]) -> bool:
        return all(re.fullmatch(form, style.get(name, "")) for name, form in values.items())

    ink, paper = (parse_color(style[name]) for name in ("color", "background"))
    if style.get("background-clip") == "text":  # The background paints the letters.
        style["color"], ink = "unknown", None
    opacities = [getattr(each, "alpha", None) for each in (ink, paper)]
    is_faint = opacities[0] == 0 or (opacities == [1, 1] and math.dist(ink, paper) < 0.08)
    effect = next((effect for effect, values in _EFFECTS if has(values)), "")
    return Style(effect, is_faint or has({"font-size": _ZERO}), style["color"], style["background"])


@lru_cache(maxsize=16)  # The pages of a site or a book share their sheets.
def _cascade(*sheets: str) -> list[Rule]:
    """The rules, from the weakest to the strongest."""
    rules = (rule for sheet in sheets for rule in _rules(tinycss2.parse_stylesheet(sheet)))
    return sorted(rules, key=lambda rule: [len(each.findall(rule[0])) for each in _SPECIFICITY])


def _rules(parsed: Iterable[Any]) -> Iterator[Rule]:
    for rule in parsed:
        if rule.type == "qualified-rule" and (declarations := list(_declarations(rule.content))):
            prelude = tinycss2.serialize(rule.prelude)
            selectors = re.split(r",(?![^(]*\))", prelude)
            yield from ((each.strip(), declarations) for each in selectors if "::" not in each)
        elif rule.type == "at-rule" and rule.content:
            is_media, condition = rule.lower_at_keyword == "media", tinycss2.serialize(rule.prelude)
            inner = _rules(tinycss2.parse_rule_list(rule.content))
            if rule.lower_at_keyword == "layer" or (is_media and is_for_screens(condition)):
                yield from inner
            elif is_media and "print" not in condition:  # What some screens may show is read.
                for selector, declarations in inner:
                    yield selector, [each._replace(value="unknown") for each in declarations]


def _declarations(content: Any) -> Iterator[Declaration]:
    for each in tinycss2.parse_blocks_contents(content, skip_comments=True):
        if each.type == "declaration":
            name = _SHORTHAND.sub("", each.lower_name)
            value = tinycss2.serialize(each.value).strip().lower()
            shows_through = name == "background" and value in ("none", "transparent")
            if name in _PROPERTIES and value != "inherit" and not shows_through:
                yield Declaration(name, value, each.important)
