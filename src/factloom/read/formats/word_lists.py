"""Word stores no number with a step, a clause or a heading. Count them as it does."""

import re
from collections import defaultdict
from typing import Any

from roman_numerals import RomanNumeral

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"


def setting(holder: Any, path: str, usual: str = "", attribute: str = "val") -> str:
    """A switch that has no value is on."""
    found = None if holder is None else holder.find(W + path.replace("/", f"/{W}"))
    return usual if found is None else str(found.get(W + attribute, "on" * (attribute == "val")))


class Numbering:
    def __init__(self, part: Any) -> None:
        self._kinds = {e.get(f"{W}abstractNumId"): e for e in part.iterfind(f"{W}abstractNum")}
        self._lists = {each.get(f"{W}numId"): each for each in part.iterfind(f"{W}num")}
        self._counts: dict[str, dict[int, int]] = defaultdict(dict)
        self._begun: set[tuple[str, int]] = set()

    def next_label(self, name: str, depth: int) -> str | None:
        """None for a bullet. Lists of one kind share their count, unless one starts it anew."""
        if (own := self._lists.get(name)) is None:
            return None
        kind = setting(own, "abstractNumId")
        defined = [*self._kinds.get(kind, own).iter(f"{W}lvl"), *own.iter(f"{W}lvl")]
        levels = {int(level.get(f"{W}ilvl", 0)): level for level in defined}
        if setting(levels.get(depth), "numFmt", "bullet") == "bullet":
            return None
        counts = self._counts[kind] = {n: c for n, c in self._counts[kind].items() if n <= depth}
        for above in range(depth):
            counts.setdefault(above, int(setting(levels.get(above), "start", "1")))
        counts[depth] = counts.get(depth, int(setting(levels[depth], "start", "1")) - 1) + 1
        anew = setting(own.find(f"{W}lvlOverride[@{W}ilvl='{depth}']"), "startOverride")
        if anew and (name, depth) not in self._begun:
            counts[depth] = int(anew)
        self._begun.add((name, depth))

        def number(slot: re.Match[str]) -> str:
            level = int(slot[1]) - 1
            form = "" if setting(levels[depth], "isLgl") else setting(levels.get(level), "numFmt")
            return _spelled(counts.get(level, 1), form)

        return re.sub(r"%(\d)", number, setting(levels[depth], "lvlText"))


def _spelled(count: int, form: str) -> str:
    text = f"{count:02}" if form == "decimalZero" else str(count)
    if form.endswith("Letter"):
        text = chr(ord("A") + (count - 1) % 26) * ((count + 25) // 26)
    elif form.endswith("Roman") and 0 < count < 4000:
        text = str(RomanNumeral(count))
    return text.lower() if form.startswith("lower") else text
