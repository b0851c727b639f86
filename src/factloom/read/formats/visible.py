"""Reduce HTML to what its reader sees: headings, paragraphs, lists, definitions, code and tables.

The result is plain text with Markdown's marks for those six, and no others.
"""

import re
import textwrap
from collections.abc import Callable, Iterator
from itertools import pairwise, takewhile

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from factloom.read.formats.equations import from_mathml, grouped
from factloom.read.formats.panels import panel_labels
from factloom.read.formats.styles import Look, Styles, is_for_screens
from factloom.read.reader import COMMENT, HIDDEN, PICTURE, STRUCK, Omissions
from factloom.read.tables.headers import Across, has_digit, spell_out_pairs, spell_out_table

VOID = frozenset("area base br col embed hr img input link meta source track wbr".split())
_BLOCKS = frozenset(
    """address article aside blockquote body caption center dd details div dt fieldset figcaption
    figure footer form header hgroup hr legend li main option p section summary tbody td tfoot th
    thead tr""".split()
)
_NEVER_SHOWN = frozenset("datalist head noscript rp script style template title".split())
PROGRAM = "x-program"
"""Our tag for code that only a site's build could turn into text."""
_MENU = "navigation menu"
_LEFT_OUT = {
    **dict.fromkeys(("del", "s", "strike"), STRUCK),
    **dict.fromkeys(("img", "svg", "canvas"), PICTURE),
    **dict.fromkeys(("audio", "embed", "iframe", "object", "video"), "embedded file"),
    "nav": _MENU,
    PROGRAM: "code fragment",
}
_MENU_ROLES = ("navigation", "search", "doc-toc")
_ANCHOR_MARKS = frozenset("¶#§🔗↩↑\uf0c1")
_NO_POWER = re.compile(r"st|nd|rd|th|er|re|TM|[®™©°†‡*]+")
# A number that is raised after a word, a stop or a year marks a note.
_NO_BASE = re.compile(r"(?:[^\W\d]{5}|[.,;:!?”\"]|(?<![\d.,])(?:1[5-9]|20)\d\d)$")
_CITATION = re.compile(r"\d{1,3}(?:[,–-] ?\d{1,3})*")
_SPACES, _LINE_END = re.compile(r"\s+"), re.compile(r" ?\n[ \n]*")
_SELF_CLOSED = re.compile(r"<([a-zA-Z][\w:-]*)((?:\s[^<>]*)?)/>")
# Man pages write a flag's dashes as minus signs, which nobody types.
TYPED = str.maketrans("\u2212\u2010\u2011\u2044\xa0", "---/ ", "\xad\u200b\u2060\ufeff")
# Chats and posts have no markup, and cross a word out with a stroke on each letter.
_STROKED = re.compile(r"(?:[^\n][\u0335\u0336])+")
_PICTURE_DATA = re.compile(r"data:[\w/+.-]{3,80};base64,[\w+/=]{20,}")
_MATH_CLASS = re.compile(r"\b(?:math|latex|tex|equation|formula)", re.IGNORECASE)
_SIGN = re.compile(r"\b(?:(check|tick|yes)(?:mark)?|times|xmark|cross|close|x|no)\b")
_OPEN, _CLOSE = "\ufdd0", "\ufdd1"  # Unicode keeps these for a program's own use.
_MARK = re.compile(f"{_OPEN}([^{_CLOSE}]*){_CLOSE}")
_ALONE = re.compile(f"(?:\\A|(?<=\n\n))({_OPEN}[^{_CLOSE}]*{_CLOSE})(?:\n\n|\\Z)")
_MOST_COLUMNS = 200  # Beyond them spans are ignored, or a small file could make a vast grid.

Linked = Callable[[str], str]
"""Gives the style sheet at an address."""


def visible_text(html: str, left_out: Omissions) -> str:
    return Page(f"<body>{html}", left_out).text()


def under_title(title: str, text: str) -> str:
    """A heading at the top says more than a title that was set for a tab or a catalogue."""
    return f"# {title}\n\n{text}" if title and text and not text.startswith("# ") else text


def place_mark(label: str) -> str:
    """It may stand within a paragraph, or as one."""
    return f"{_OPEN}{label}{_CLOSE}"


def take_places(marked: str) -> tuple[str, list[tuple[int, str]]]:
    """Return the text without its marks, and where each new label begins."""
    parts = _MARK.split(_ALONE.sub(r"\1", marked))
    places: list[tuple[int, str]] = []
    start = len(parts[0])
    for label, text in zip(parts[1::2], parts[2::2], strict=True):
        if text and not (places and places[-1][1] == label):
            places.append((start, label))
        start += len(text)
    return "".join(parts[::2]), places


def closed(xhtml: str) -> str:
    """HTML takes <a/> for an opening tag, which would then hold the rest of the page."""
    return _SELF_CLOSED.sub(
        lambda tag: tag[0] if tag[1].lower() in VOID else f"<{tag[1]}{tag[2]}></{tag[1]}>", xhtml
    )


class _Flow:
    """Finished blocks, and the pieces of the paragraph that is still open."""

    def __init__(self) -> None:
        self.blocks: list[str] = []
        self.pieces: list[str] = []
        self.script = ("", "")
        """The tag and the text of the last power or index."""
        self.script_end = 0

    def add(self, *blocks: str) -> list[str]:
        """End the paragraph, and put `blocks` after it."""
        if self.pieces:
            joined = re.sub("  +", " ", "".join(self.pieces))
            blocks, self.pieces = (_LINE_END.sub("\n", joined).strip(), *blocks), []
            self.script = ("", "")
        self.blocks += filter(None, blocks)
        return self.blocks

    def after_digit(self) -> bool:
        return bool(self.pieces) and self.pieces[-1][-1:].isdigit()


class Page:
    def __init__(self, html: str, left_out: Omissions, linked: Linked = lambda _: "") -> None:
        try:
            self._page = LexborHTMLParser(html)
        except SelectolaxError as error:  # Any text at all can be parsed as HTML.
            raise MemoryError from error
        self._left_out = left_out
        sheets = [
            each.text() if each.tag == "style" else linked(each.attrs.sget("href"))
            for each in self._page.css("style, link[rel=stylesheet]")
            if is_for_screens(each.attrs.get("media")) and not _is_fallback(each)
        ]
        self._styles = Styles(self._page, sheets)
        self._labels = panel_labels(self._page)

    def title(self) -> str:
        title = self._page.css_first("head > title")
        return " ".join(title.text().split()) if title else ""

    def text(self) -> str:
        body = self._page.body
        return "\n\n".join(self._blocks(body)).translate(TYPED) if body else ""

    def _words(self, text: str) -> str:
        if not text.isascii() or "base64," in text:
            for stroked in _STROKED.findall(text):
                self._left_out.add(STRUCK, stroked[::2])
            text, pictures = _PICTURE_DATA.subn("", _STROKED.sub("", text))
            if pictures:
                self._left_out.add(PICTURE, count=pictures)
        return _SPACES.sub(" ", text)

    def _blocks(self, node: LexborNode) -> list[str]:
        flow = _Flow()
        for child in self._shown(node):
            self._read(child, flow)
        return flow.add()

    def _line(self, node: LexborNode) -> str:
        return " ".join(" ".join(self._blocks(node)).split())

    def _shown(self, node: LexborNode) -> Iterator[LexborNode]:
        for child in node.iter(include_text=True):
            if child.is_text_node and self._styles.hides_text_of(node) and child.text().strip():
                self._left_out.add(HIDDEN, child.text())
            elif child.is_text_node:
                yield child
            elif child.is_comment_node:
                self._left_out.add_text(COMMENT, child.comment_content or "")
            elif child.is_element_node and (child.tag not in _NEVER_SHOWN or _tex(child)):
                if not (reason := self._reason_to_omit(child)):
                    yield child
                elif reason in (HIDDEN, STRUCK, _LEFT_OUT[PROGRAM]):
                    self._left_out.add_text(reason, child.text(separator=" "))
                else:
                    self._left_out.add(reason)

    def _reason_to_omit(self, node: LexborNode) -> str | None:
        tag, given = node.tag or "", node.attributes
        if tag in _LEFT_OUT and not _tex(node):
            return _LEFT_OUT[tag]
        if given.get("role") in _MENU_ROLES:
            return _MENU
        # MathML stands hidden beside a picture of itself.
        if "mathml" in (given.get("class") or "") or tag == "mjx-assistive-mml":
            return None
        if node.mem_id in self._labels:
            return None
        looks = self._styles.looks_of(node)
        if (
            given.get("hidden", "until-found") != "until-found"
            or given.get("aria-hidden") == "true"
            or (tag == "dialog" and "open" not in given)
            or Look.ABSENT in looks
            or Look.INVISIBLE in looks
        ):
            return HIDDEN
        return STRUCK if Look.STRUCK in looks else None

    def _role(self, node: LexborNode) -> str:
        """Its tag, or the one that its style stands in for."""
        tag = node.tag or ""
        if tag in ("span", "a", "b", "i", "em", "strong", "small", "font", "label"):
            looks = self._styles.looks_of(node)
            for look, meant in ((Look.BLOCK, "div"), (Look.RAISED, "sup"), (Look.LOWERED, "sub")):
                if look in looks and not (tag == "a" and (meant != "div" or _is_anchor(node))):
                    return meant
        return tag

    def _read(self, node: LexborNode, flow: _Flow) -> None:
        if label := self._labels.get(node.mem_id):
            flow.add(f"{label}:")
        match tag := self._role(node):
            case "-text":
                flow.pieces.append(self._words(node.text()))
            case "script" | "img":
                flow.pieces.append(f"${_tex(node)}$")
            case "br":
                flow.pieces.append("\n")
            case "h1" | "h2" | "h3" | "h4" | "h5" | "h6":
                flow.add((line := self._line(node)) and f"{'#' * int(tag[1])} {line}")
            case "ul" | "ol" | "menu":
                flow.add(self._list(node))
            case "dl":
                flow.add(*self._definitions(node))
            case "pre":
                flow.add(_fenced("".join(self._as_typed(node))))
            case "table":
                flow.add(*self._table(node))
            case "code" | "kbd" | "samp" | "tt" if not node.css_first("pre"):
                code = _SPACES.sub(" ", "".join(self._as_typed(node)))
                flow.pieces.append(re.sub(r"\S(?:.*\S)?", r"`\g<0>`", code))
            case "sup" | "sub":
                self._add_script(node, tag, flow)
            case "math" | "mml:math" | "m:math":
                flow.pieces += [" " * flow.after_digit(), from_mathml(node, self._left_out)]
            case "rt":
                flow.pieces.append(f"({self._line(node)})")
            case "input" if node.attrs.get("type") == "checkbox":
                flow.pieces.append("[x] " if "checked" in node.attrs else "[ ] ")
            case "a" if _is_anchor(node):
                pass
            case "a" if _is_footnote_mark(node):
                flow.pieces.append(f"[{self._line(node).strip('[]^')}]")
            case _:
                if tag in _BLOCKS:
                    flow.add()
                for child in self._shown(node):
                    self._read(child, flow)
                if tag in _BLOCKS:
                    flow.add()

    def _as_typed(self, node: LexborNode) -> Iterator[str]:
        for child in self._shown(node):
            if child.is_text_node:
                yield child.text()
            elif child.tag in ("sup", "sub"):
                yield self._script(child, child.tag, self._line(child), "0")
            elif child.tag != "button":
                yield from self._as_typed(child)
                yield "\n" if child.tag in ("br", "div", "p") else ""

    def _add_script(self, node: LexborNode, tag: str, flow: _Flow) -> None:
        """Editors part a script wherever its font changes, as between a sign and its digits."""
        text, (last_tag, last) = self._line(node), flow.script
        goes_on = last_tag == tag and flow.script_end == len(flow.pieces)
        if goes_on and flow.pieces[-1][-1:] not in "] " and not _is_note(node, text):
            text = last + text
            flow.pieces.pop()
        flow.pieces.append(self._script(node, tag, text, "".join(flow.pieces[-3:])))
        flow.script, flow.script_end = (tag, text), len(flow.pieces)

    def _script(self, node: LexborNode, tag: str, text: str, before: str) -> str:
        """A power, an index, a footnote's mark, or half of a fraction."""
        after_digit, is_cited = before[-1:].isdigit(), _NO_BASE.search(before[-12:])
        last, following = node.prev, node.next
        end = " " if node.text()[-1:].isspace() else ""
        if not text or (tag == "sup" and _NO_POWER.fullmatch(text)):
            return text + end
        if _is_note(node, text) or (tag == "sup" and is_cited and _CITATION.fullmatch(text)):
            return f"[{text.strip('[]')}]{end}"
        if tag == "sup":
            below = following.next if following and _is_slash(following) else None
            if below and self._role(below) == "sub":
                return " " * after_digit + grouped(text)
            return f"^{grouped(text)}{end}"
        is_plain = (last and _is_slash(last)) or (text.isdigit() and not after_digit)  # As in H2O.
        return f"{'' if is_plain else '_'}{grouped(text)}{end}"

    def _list(self, node: LexborNode) -> str:
        step = -1 if "reversed" in node.attrs else 1
        number = _number(node, "start", 1 if step > 0 else sum(1 for _ in node.iter())) - step
        items = []
        for child in self._shown(node):
            flow, mark = _Flow(), "  "  # Some pages put a list beside the item that it belongs to.
            self._read(child, flow)
            if child.tag == "li":
                number = _number(child, "value", number + step)
                mark = f"{number}. " if node.tag == "ol" else "- "
            items.append(_hanging(mark, flow.add()))
        return "\n".join(filter(None, items))

    def _definitions(self, node: LexborNode) -> list[str]:
        entries: list[list[str]] = []
        last = None
        for child in self._shown(node):
            if child.tag == "div":
                entries += ([each] for each in self._definitions(child))
            elif child.tag == "dd" and entries:
                entries[-1].append(_hanging(": ", self._blocks(child)))
            elif child.tag == last == "dt":
                entries[-1].append(self._line(child))
            elif child.text().strip():
                flow = _Flow()
                self._read(child, flow)
                entries.append(flow.add())
            else:
                continue
            last = child.tag
        return ["\n".join(filter(None, each)) for each in entries]

    def _table(self, node: LexborNode) -> list[str]:
        captions, rows, marks = [], [], []
        for part in sorted(self._shown(node), key=lambda each: each.tag == "tfoot"):
            if part.tag == "caption":
                captions.append(self._line(part))
                continue
            for row in self._shown(part):
                if cells := self._cells(row):
                    rows.append(cells)
                    marks.append(part.tag == "thead" or all(map(_is_heading, cells)))
        if len(rows) < 2 or max(map(len, rows)) < 2 or (_holds_a_page(node) and not marks[0]):
            return [*captions, *(text for row in rows for c in row for text in self._blocks(c))]
        grid, kinds = self._grid(rows), {tuple(map(_is_heading, row)) for row in rows}
        pairs = {(True, False), (True, False) * 2, (True, False) * 3}
        if (
            kinds & pairs
            and kinds <= {*pairs, (True,), (False,)}
            and not (marks[0] and rows[0][1:])
        ):
            return [
                *captions,
                spell_out_pairs([r[n : n + 2] for r in grid for n in range(0, len(r), 2)]),
            ]
        # A later row of header cells names the columns anew. One with a figure is a total.
        anew = (
            n
            for n in range(1, len(rows) - 1)
            if marks[n] and not marks[n - 1] and len(rows[n]) > 1 and marks[0]
            if not any(map(has_digit, grid[n]))
        )
        for start, end in pairwise([0, *anew, len(rows)]):
            marked = len(list(takewhile(bool, marks[start:end])))
            captions += spell_out_table(grid[start:end], marked)
        return captions

    def _cells(self, row: LexborNode) -> list[LexborNode]:
        """A cell that is crossed out or invisible is emptied, and keeps the next in its column."""
        shown, cells = {each.mem_id for each in self._shown(row)}, []
        for cell in (each for each in row.iter() if each.tag in ("td", "th")):
            if cell.mem_id not in shown:
                if "hidden" in cell.attrs or Look.ABSENT in self._styles.looks_of(cell):
                    continue
                for child in list(cell.iter(include_text=True)):
                    child.decompose()
            cells.append(cell)
        return cells

    def _grid(self, rows: list[list[LexborNode]]) -> list[list[str]]:
        """A cell that spans rows or columns stands in each of them."""
        grid: list[dict[int, str]] = [{} for _ in rows]
        for number, row in enumerate(rows):
            column = 0
            for cell in row:
                while column in grid[number]:
                    column += 1
                width = max(1, min(_number(cell, "colspan", 1), _MOST_COLUMNS - column))
                text = self._line(cell) or _icon(cell)
                text = Across(text) if width > 1 and len(row) == 1 and not grid[number] else text
                spanned = dict.fromkeys(range(column, column + width), text)
                height = _number(cell, "rowspan", 1) if column < _MOST_COLUMNS else 1
                for each in grid[number : number + max(height, 1)]:
                    each.update(spanned)
        return [[row.get(n, "") for n in range(1 + max(row))] for row in grid]


def _hanging(mark: str, blocks: list[str]) -> str:
    text = "\n".join(blocks)
    return text and mark + textwrap.indent(text, " " * len(mark)).lstrip(" ")


def _fenced(code: str) -> str:
    code = textwrap.dedent("\n".join(line.rstrip() for line in code.split("\n"))).strip("\n")
    fence = "~~~" if "```" in code else "```"
    return code and f"{fence}\n{code}\n{fence}"


def _number(node: LexborNode, attribute: str, usual: int) -> int:
    given = (node.attrs.get(attribute) or "").strip()
    return int(given) if given.isdecimal() and len(given) < 10 else usual


def _tex(node: LexborNode) -> str:
    """MathJax keeps an equation in a script, and others in the text of its picture."""
    if node.tag == "script" and (node.attrs.get("type") or "").startswith("math/tex"):
        return " ".join(node.text().split())
    if node.tag == "img" and _MATH_CLASS.search(node.attrs.get("class") or ""):
        return " ".join((node.attrs.get("alt") or "").split()).strip("$")
    return ""


def _is_note(script: LexborNode, text: str) -> bool:
    return text.startswith("[") or bool(script.css_first("a[href*='#']"))


def _is_anchor(link: LexborNode) -> bool:
    """The mark beside a heading or a footnote that links to a place on the page."""
    is_local = "#" in (link.attrs.get("href") or "")
    return is_local and link.text().strip(" \ufe0e\ufe0f") in _ANCHOR_MARKS


def _is_footnote_mark(link: LexborNode) -> bool:
    said = " ".join(link.attrs.get(each) or "" for each in ("class", "role", "epub:type"))
    is_raised = link.first_child is not None and link.first_child.tag == "sup"
    is_local = "#" in (link.attrs.get("href") or "")
    return is_local and (is_raised or "noteref" in said or "footnote-ref" in said)


def _is_slash(node: LexborNode) -> bool:
    return node.is_text_node and node.text().strip() in ("/", "\u2044")


def _is_fallback(node: LexborNode) -> bool:
    return node.parent is not None and node.parent.tag == "noscript"


def _is_heading(cell: LexborNode) -> bool:
    bold = "".join(each.text() for each in cell.css("b, strong")).split()
    return cell.tag == "th" or (bool(bold) and bold == cell.text().split())


def _icon(cell: LexborNode) -> str:
    """What a cell says that holds only a picture, such as a tick."""
    for each in cell.css("svg, img, i, span"):
        named = (each.attrs.get(name) for name in ("aria-label", "alt", "title"))
        if said := next(filter(None, named), "") or "".join(e.text() for e in each.css("title")):
            return " ".join(said.split())
        if sign := _SIGN.search(f"{each.attrs.get('class')} {each.attrs.get('src')}"):
            return "✓" if sign[1] else "✗"
    return ""


def _holds_a_page(table: LexborNode) -> bool:
    """Such a table only lays things out."""
    return table.attrs.get("role") == "presentation" or bool(
        table.css_first("td table, td h1, td h2, td pre")
    )
