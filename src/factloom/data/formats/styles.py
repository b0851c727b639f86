"""Which elements a page's CSS hides or crosses out."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

import tinycss2
from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from factloom.data.omissions import HIDDEN, STRUCK

_ZERO = r"0*\.?0+[a-z%]*"
_EFFECTS = {
    name: (kind, re.compile(value))
    for name, kind, value in (
        ("display", HIDDEN, "none"),
        ("visibility", HIDDEN, "hidden|collapse"),
        ("content-visibility", HIDDEN, "hidden"),
        ("opacity", HIDDEN, _ZERO),
        ("font-size", HIDDEN, _ZERO),
        ("mso-hide", HIDDEN, "all|screen"),
        ("text-decoration", STRUCK, ".*line-through.*"),
    )
}
_ON_ANY_SCREEN = ("", "all", "screen")
_SPECIFICITY = [re.compile(each) for each in (r"#", r"[.\[:]", r"(?:^|[\s>+~])[a-zA-Z]")]
_INLINE = (1_000,)

Declaration = tuple[str, bool, bool]
"""A property, whether it is !important, and whether its value takes the text away."""
Claim = tuple[tuple[int, ...], bool]


class Styles:
    def __init__(self, page: LexborHTMLParser, sheets: Iterable[str]) -> None:
        rules = [rule for sheet in dict.fromkeys(sheets) for rule in _rules(sheet)]
        used = {name for _, (name, _, takes) in rules if takes}
        self._claims: dict[int, dict[str, Claim]] = defaultdict(dict)
        for order, (selector, (name, important, takes)) in enumerate(rules):
            if name in used:
                specificity = (len(each.findall(selector)) for each in _SPECIFICITY)
                claim = (important, *specificity, order), takes
                with suppress(SelectolaxError):  # A browser also passes over what it cannot parse.
                    for node in page.css(selector):
                        _stake(self._claims[node.mem_id], name, claim)

    def effect_on(self, node: LexborNode, inline: str | None) -> str | None:
        """HIDDEN, STRUCK or neither, by the declarations that win."""
        claims = dict(self._claims.get(node.mem_id, ()))
        for name, important, takes in _inline_declarations(inline) if inline else ():
            _stake(claims, name, ((important, *_INLINE), takes))
        for name, (_, takes) in claims.items():
            # Layouts give a container a size of 0, and its children their own.
            if takes and not (name == "font-size" and not node.text(deep=False).strip()):
                return _EFFECTS[name][0]
        return None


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
                yield from (each for each in inner if not each[1][2])


@lru_cache(maxsize=1024)
def _inline_declarations(style: str) -> list[Declaration]:
    return list(_declarations(style))


def _declarations(content: Any) -> Iterator[Declaration]:
    for each in tinycss2.parse_blocks_contents(content, skip_comments=True):
        if each.type == "declaration" and (
            (name := each.lower_name.removesuffix("-line")) in _EFFECTS
        ):
            value = tinycss2.serialize(each.value).strip().lower()
            yield name, each.important, bool(_EFFECTS[name][1].fullmatch(value))
