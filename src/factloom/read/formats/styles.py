"""What a page's CSS does to an element's meaning: it may hide it, cross it out or raise it."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import Enum, auto
from functools import lru_cache
from typing import Any

import tinycss2
from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError
from tinycss2.color3 import parse_color


class Look(Enum):
    ABSENT = auto()
    INVISIBLE = auto()
    """It keeps its place, which matters in a table."""
    STRUCK = auto()
    RAISED = auto()
    LOWERED = auto()
    BLOCK = auto()
    # The rest mean something only together, or on some elements.
    NO_SIZE = auto()
    FLAT = auto()
    CLIPPED = auto()
    CLEAR = auto()
    PAINTED = auto()


_ZERO, _FAR_OFF = r"0*\.?0+[a-z%]*", r"-(?:999|\d{4,})[a-z%]+"
_VALUES = {
    "display": {"none": Look.ABSENT, "block|flex|grid|list-item|table.*": Look.BLOCK},
    "mso-hide": {"all|screen": Look.ABSENT},
    "visibility": {"hidden|collapse": Look.INVISIBLE},
    "content-visibility": {"hidden": Look.INVISIBLE},
    "opacity": {_ZERO: Look.INVISIBLE},
    **{name: {_FAR_OFF: Look.INVISIBLE} for name in ("left", "top", "margin-left", "text-indent")},
    "text-decoration": {".*line-through.*": Look.STRUCK},
    "vertical-align": {"super": Look.RAISED, "sub": Look.LOWERED},
    "font-size": {_ZERO: Look.NO_SIZE},
    **{name: {_ZERO: Look.FLAT} for name in ("height", "max-height", "width")},
    "overflow": {"hidden|clip": Look.CLIPPED},
    "color": {rf"transparent|rgba\(.*[,/] *{_ZERO}\)": Look.CLEAR},
    "background-clip": {"text": Look.PAINTED},
}
_PAINTS = {
    "color": "ink",
    **dict.fromkeys(("background", "background-color", "background-image"), "paper"),
}
_WHITE: tuple[int, ...] = (255, 255, 255)
_OLDER = {"color": "color", "bgcolor": "background", "background": "background"}
_HIDING = (Look.ABSENT, Look.INVISIBLE, Look.STRUCK, Look.NO_SIZE, Look.FLAT, Look.CLEAR)
# A saved page seldom comes with the sheets of Tailwind, Bootstrap or Bulma, which define these.
USUAL_CLASSES = {
    **dict.fromkeys(("hidden", "d-none", "is-hidden"), ("display", Look.ABSENT)),
    **dict.fromkeys(
        ("line-through", "text-decoration-line-through", "strike", "strikethrough"),
        ("text-decoration", Look.STRUCK),
    ),
}
_ON_SOME_SCREENS = re.compile(r"\b(?:sm|md|lg|xl|xxl|2xl)[:-](?:block|flex|grid|inline|table)")
_ON_ANY_SCREEN = ("", "all", "screen")
_SPECIFICITY = [re.compile(each) for each in (r"#", r"[.\[:]", r"(?:^|[\s>+~])[a-zA-Z]")]
_INLINE = (1_000,)

Paint = tuple[int, ...]
"""A colour, or nothing for a picture, a variable or the like."""
Declaration = tuple[str, bool, Look | Paint | None]
"""A property, whether it is !important, and what its value does."""
Claim = tuple[tuple[int, ...], Look | Paint | None]


class Styles:
    def __init__(self, page: LexborHTMLParser, sheets: Iterable[str]) -> None:
        rules = [rule for sheet in dict.fromkeys(sheets) for rule in _rules(sheet)]
        used = {"display", *(name for _, (name, _, look) in rules if look is not None)}
        self._paints: dict[int, dict[str, Paint]] = {}
        self._is_inked = "ink" in used or bool(page.css_first("[style*=color i], font[color]"))
        self._claims: dict[int, dict[str, Claim]] = defaultdict(dict)
        for order, (selector, (name, important, look)) in enumerate(rules):
            if name in used:
                specificity = (len(each.findall(selector)) for each in _SPECIFICITY)
                claim = (important, *specificity, order), look
                with suppress(SelectolaxError):  # A browser also passes over what it cannot parse.
                    for node in page.css(selector):
                        _stake(self._claims[node.mem_id], name, claim)

    def _winners(self, node: LexborNode) -> dict[str, Look | Paint]:
        given, claims = node.attributes, dict(self._claims.get(node.mem_id, ()))
        if (classes := given.get("class")) and not _ON_SOME_SCREENS.search(classes):
            for name, usual in filter(None, map(USUAL_CLASSES.get, classes.split())):
                _stake(claims, name, ((False, 0, 1), usual))
        older = "".join(f"{css}:{given[each]};" for each, css in _OLDER.items() if given.get(each))
        for name, important, look in _inline_declarations(older + (given.get("style") or "")):
            _stake(claims, name, ((important, *_INLINE), look))
        return {name: look for name, (_, look) in claims.items() if look is not None}

    def hides_text_of(self, node: LexborNode) -> bool:
        """Whether that has the colour of its background."""
        paints = self._paints_of(node) if self._is_inked else {}
        return (
            bool(ink := paints.get("ink"))
            and math.dist(ink or (), paints["paper"] or (999,) * 3) < 20
        )

    def _paints_of(self, node: LexborNode) -> dict[str, Paint]:
        if node.mem_id not in self._paints:
            outer = node.parent if node.tag != "html" else None
            paints = dict(self._paints_of(outer)) if outer else {"paper": _WHITE}
            if "bg-" in (node.attrs.get("class") or ""):  # From a sheet that was not saved.
                paints["paper"] = ()
            own = self._winners(node).items()
            self._paints[node.mem_id] = paints | {n: e for n, e in own if isinstance(e, tuple)}
        return self._paints[node.mem_id]

    def looks_of(self, node: LexborNode) -> set[Look]:
        if not (node.attributes or node.mem_id in self._claims):
            return set()
        looks = {each for each in self._winners(node).values() if isinstance(each, Look)}
        # Layouts give a container a size of 0, and its children their own.
        is_tiny = Look.NO_SIZE in looks and node.text(deep=False).strip()
        is_clear = Look.CLEAR in looks and Look.PAINTED not in looks
        if is_tiny or is_clear or {Look.FLAT, Look.CLIPPED} <= looks:
            looks.add(Look.INVISIBLE)
        return looks


def is_for_screens(media: str | None) -> bool:
    return any(each.strip().lower() in _ON_ANY_SCREEN for each in (media or "").split(","))


def _stake(claims: dict[str, Claim], name: str, claim: Claim) -> None:
    if name not in claims or claim[0] >= claims[name][0]:
        claims[name] = claim


@lru_cache(maxsize=16)  # The pages of a site or a book share their sheets.
def _rules(sheet: str) -> list[tuple[str, Declaration]]:
    return list(_flattened(tinycss2.parse_stylesheet(sheet)))


def _flattened(rules: Iterable[Any]) -> Iterator[tuple[str, Declaration]]:
    for rule in rules:
        if rule.type == "qualified-rule":
            prelude = tinycss2.serialize(rule.prelude)
            selectors = [prelude] if "(" in prelude else prelude.split(",")
            for declaration in _declarations(rule.content):
                yield from ((each.strip(), declaration) for each in selectors if "::" not in each)
        elif rule.type == "at-rule" and rule.content:
            is_media, condition = rule.lower_at_keyword == "media", tinycss2.serialize(rule.prelude)
            if rule.lower_at_keyword == "layer" or (is_media and is_for_screens(condition)):
                yield from _flattened(tinycss2.parse_rule_list(rule.content))
            elif is_media and "print" not in condition:  # What some screens show is kept.
                inner = _flattened(tinycss2.parse_rule_list(rule.content))
                yield from (
                    each for each in inner if each[1][2] not in _HIDING and each[1][0] != "ink"
                )


@lru_cache(maxsize=1024)
def _inline_declarations(style: str) -> list[Declaration]:
    return list(_declarations(style))


def _declarations(content: Any) -> Iterator[Declaration]:
    for each in tinycss2.parse_blocks_contents(content, skip_comments=True):
        if each.type != "declaration":
            continue
        name = each.lower_name.removeprefix("-webkit-").removesuffix("-line")
        value = tinycss2.serialize(each.value).strip().lower()
        if name in _VALUES:
            looks = (look for form, look in _VALUES[name].items() if re.fullmatch(form, value))
            yield name, each.important, next(looks, None)
        if name in _PAINTS and value not in ("none", "transparent", "inherit"):
            colour = parse_color(value)
            is_solid = getattr(colour, "alpha", 0) == 1
            paint = tuple(round(255 * part) for part in colour[:3]) if is_solid else ()
            yield _PAINTS[name], each.important, paint
