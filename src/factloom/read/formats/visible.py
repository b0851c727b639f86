"""Reduce HTML to what its reader sees: headings, paragraphs, lists, definitions, code and tables.

The result is plain text with Markdown's marks for those six, and no others.
"""

import re
import textwrap
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, pairwise, takewhile

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from factloom.read.formats.notation import from_mathml, grouped, script_mark, with_scripts
from factloom.read.formats.styles import ABSENT, INVISIBLE, Styles, is_for_screens
from factloom.read.reader import COMMENT, HIDDEN, PICTURE, STRUCK, Omissions
from factloom.read.tables.headers import Subheading, has_digit, spell_out_pairs, spell_out_table

VOID = frozenset("area base br col embed hr img input link meta source track wbr".split())
_BLOCKS = frozenset(
    """address article aside blockquote body caption center dd details div dt fieldset figcaption
    figure footer form header hgroup hr legend li main option p section summary tbody td tfoot th
    thead tr""".split()
)
_INLINE = frozenset("a b em font i label small span strong".split())
_NEVER_SHOWN = frozenset("datalist head noscript rp script style template title".split())
PROGRAM = "x-program"
"""Our tag for code that only a site's build could turn into text."""
_MENU = "navigation menu"
_LEFT_OUT = {
    **dict.fromkeys((ABSENT, INVISIBLE), HIDDEN),
    **dict.fromkeys(("del", "s", "strike"), STRUCK),
    **dict.fromkeys(("img", "svg", "canvas"), PICTURE),
    **dict.fromkeys(("audio", "embed", "iframe", "object", "video"), "embedded file"),
    "nav": _MENU,
    PROGRAM: "code fragment",
}
_MENU_ROLES = ("navigation", "search", "doc-toc")
_TABS = """[role=tab], [data-toggle=tab], [data-bs-toggle=tab], .tabbed-labels > label,
    .sd-tab-label, .tablinks"""
_PANELS = "[role=tabpanel], .tab-pane, .tabbed-block, .sd-tab-content, .tabcontent"
_FOLDED = ".collapse, .accordion-content, .accordion-body, .accordion + .panel, .faq-answer"
_ANCHOR_MARKS = frozenset("¶#§🔗↩↑\uf0c1")
_SPACES, _GAP, _LINE_END = re.compile(r"\s+"), re.compile("  +"), re.compile(r" ?\n[ \n]*")
_SELF_CLOSED = re.compile(r"<([a-zA-Z][\w:-]*)((?:\s[^<>]*)?)/>")
# Man pages write a flag's dashes as minus signs, which nobody types.
_TYPED = str.maketrans("\u2212\u2010\u2011\u2044\xa0", "---/ ", "\xad\u200b\u2060\ufeff")
# Chats and posts have no markup, and cross a word out with a stroke on each letter.
_STROKED = re.compile(r"(?:[^\n][\u0335\u0336])+")
_PICTURE_DATA = re.compile(r"data:[\w/+.-]{3,80};base64,[\w+/=]{20,}")
_MATH_CLASS = re.compile(r"\b(?:math|latex|tex|equation|formula)", re.IGNORECASE)
_SIGN = re.compile(r"\b(?:(check|tick|yes)(?:mark)?|times|xmark|cross|close|x|no)\b")
# Unicode keeps these for a program's own use.
_OPEN, _CLOSE, _EQUATION = "\ufdd0", "\ufdd1", "\ufdd5"
_MIXED_NUMBER = re.compile(rf"{_EQUATION}(?<=\d.)")
_MARK = re.compile(f"{_OPEN}([^{_CLOSE}]*){_CLOSE}")
_ALONE = re.compile(f"(?:\\A|(?<=\n\n))({_OPEN}[^{_CLOSE}]*{_CLOSE})(?:\n\n|\\Z)")
# Which cells are headings in a row of labels and their values.
_PAIRS = {(True, False) * count for count in (1, 2, 3)}
_MOST_COLUMNS = 200  # Beyond them spans are ignored, or a small file could make a vast grid.

Linked = Callable[[str], str]
"""Gives the style sheet at an address."""


def visible_text(html: str, left_out: Omissions) -> str:
    return Page(f"<body>{html}", left_out).text()


def under_title(title: str, texts: list[str], lead: str = "") -> list[str]:
    """Put the title first and `lead` next. A heading at the top is the title if there is none."""
    first, *others = [*filter(None, texts)] or [""]
    top, _, rest = first.partition("\n\n")
    if top.lstrip("# ") == title or (not title and top.startswith("# ")):
        title, first = top.lstrip("# "), rest
    return [f"# {title}" if title and (lead or top) else "", lead, first, *others]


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


class _Block(str):
    """Finished text, which ends the paragraph before it."""


def _in_blocks(pieces: Iterable[str]) -> list[str]:
    blocks: list[str] = []
    for is_finished, group in groupby(pieces, lambda piece: isinstance(piece, _Block)):
        own = list(group)
        blocks += own if is_finished else [_paragraph("".join(own))]
    return list(filter(None, blocks))


def _paragraph(text: str) -> str:
    text = _MIXED_NUMBER.sub(" ", text).replace(_EQUATION, "")
    return _LINE_END.sub("\n", _GAP.sub(" ", with_scripts(text))).strip()


class Page:
    def __init__(self, html: str, left_out: Omissions, linked: Linked = lambda _: "") -> None:
        try:
            self._page = LexborHTMLParser(html)
        except SelectolaxError as error:  # Any text at all can be parsed as HTML.
            raise MemoryError from error
        self._left_out = left_out
        sheets = [
            each.text() if each.tag == "style" else linked(each.attrs.sget("href"))
            for each in self._page.css(":not(noscript) > :is(style, link[rel=stylesheet])")
            if is_for_screens(each.attrs.get("media"))
        ]
        self._styles = Styles(self._page, sheets)
        self._labels = _panel_labels(self._page)

    def title(self) -> str:
        title = self._page.css_first("head > title")
        return " ".join(title.text().split()) if title else ""

    def text(self) -> str:
        body = self._page.body
        return "\n\n".join(self._blocks(body)).translate(_TYPED) if body else ""

    def _words(self, text: str) -> str:
        if not text.isascii() or "base64," in text:
            for stroked in _STROKED.findall(text):
                self._left_out.add(STRUCK, stroked[::2])
            text, pictures = _PICTURE_DATA.subn("", _STROKED.sub("", text))
            if pictures:
                self._left_out.add(PICTURE, count=pictures)
        return _SPACES.sub(" ", text)

    def _blocks(self, node: LexborNode) -> list[str]:
        return _in_blocks(piece for child in self._shown(node) for piece in self._read(child))

    def _line(self, node: LexborNode) -> str:
        return " ".join(" ".join(self._blocks(node)).split())

    def _shown(self, node: LexborNode) -> Iterator[LexborNode]:
        hides_text = self._styles.of(node).hides_text
        for child in node.iter(include_text=True):
            if child.is_text_node and hides_text and child.text().strip():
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
        return _LEFT_OUT.get(self._styles.of(node).effect)

    def _role(self, node: LexborNode) -> str:
        """Its tag, or the one that its style stands in for."""
        tag = node.tag or ""
        effect = self._styles.of(node).effect if tag in _INLINE else ""
        is_link = tag == "a" and (effect != "div" or _is_anchor(node))
        return effect if effect in ("div", "sup", "sub") and not is_link else tag

    def _read(self, node: LexborNode) -> Iterator[str]:
        if label := self._labels.get(node.mem_id):
            yield _Block(f"{label}:")
        match tag := self._role(node):
            case "-text":
                yield self._words(node.text())
            case "script" | "img":
                yield f"${_tex(node)}$"
            case "br":
                yield "\n"
            case "h1" | "h2" | "h3" | "h4" | "h5" | "h6":
                yield _Block((line := self._line(node)) and f"{'#' * int(tag[1])} {line}")
            case "ul" | "ol" | "menu":
                yield _Block(self._list(node))
            case "dl":
                yield from map(_Block, ["", *self._definitions(node)])
            case "pre":
                yield _Block(_fenced("".join(self._as_typed(node))))
            case "table":
                yield from map(_Block, ["", *self._table(node)])
            case "code" | "kbd" | "samp" | "tt" if not node.css_first("pre"):
                code = _SPACES.sub(" ", "".join(self._as_typed(node)))
                yield re.sub(r"\S(?:.*\S)?", r"`\g<0>`", code)
            case "sup" | "sub":
                text = self._line(node)
                is_note = text and (text[0] == "[" or node.css_first("a[href*='#']"))
                yield f"[{text.strip('[]')}]" if is_note else script_mark(tag, text)
                yield " " if node.text()[-1:].isspace() else ""
            case "math" | "mml:math" | "m:math":
                yield _EQUATION + from_mathml(node, self._left_out)
            case "rt":
                yield f"({self._line(node)})"
            case "input" if node.attrs.get("type") == "checkbox":
                yield "[x] " if "checked" in node.attrs else "[ ] "
            case "a" if _is_anchor(node):
                pass
            case "a" if _is_footnote_mark(node):
                yield f"[{self._line(node).strip('[]^')}]"
            case _ if tag in _BLOCKS:
                yield from map(_Block, ["", *self._blocks(node)])
            case _:
                for child in self._shown(node):
                    yield from self._read(child)

    def _as_typed(self, node: LexborNode) -> Iterator[str]:
        for child in self._shown(node):
            if child.is_text_node:
                yield child.text()
            elif child.tag in ("sup", "sub") and (text := self._line(child)):
                yield ("^" if child.tag == "sup" else "_") + grouped(text)
            elif child.tag != "button":
                yield from self._as_typed(child)
                yield "\n" if child.tag in ("br", "div", "p") else ""

    def _list(self, node: LexborNode) -> str:
        step = -1 if "reversed" in node.attrs else 1
        number = _number(node, "start", 1 if step > 0 else sum(1 for _ in node.iter())) - step
        items = []
        for child in self._shown(node):
            mark = "  "  # Some pages put a list beside the item that it belongs to.
            if child.tag == "li":
                number = _number(child, "value", number + step)
                mark = f"{number}. " if node.tag == "ol" else "- "
            items.append(_hanging(mark, _in_blocks(self._read(child))))
        return "\n".join(filter(None, items))

    def _definitions(self, node: LexborNode) -> list[str]:
        entries: list[list[str]] = []
        last = None
        for child in (e for e in self._shown(node) if e.is_element_node or e.text().strip()):
            if child.tag == "div":
                entries += ([each] for each in self._definitions(child))
            elif child.tag == "dd" and entries:
                entries[-1].append(_hanging(": ", self._blocks(child)))
            elif child.tag == last == "dt":
                entries[-1].append(self._line(child))
            else:
                entries.append(_in_blocks(self._read(child)))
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
        has_header = marks[0] and len(rows[0]) > 1
        if kinds & _PAIRS and kinds <= {*_PAIRS, (True,), (False,)} and not has_header:
            pairs = [row[n : n + 2] for row in grid for n in range(0, len(row), 2)]
            return [*captions, spell_out_pairs(pairs)]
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
                if self._styles.of(cell).effect == ABSENT:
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
                text = (
                    Subheading(text) if width > 1 and len(row) == 1 and not grid[number] else text
                )
                spanned = dict.fromkeys(range(column, column + width), text)
                height = _number(cell, "rowspan", 1) if column < _MOST_COLUMNS else 1
                for each in grid[number : number + max(height, 1)]:
                    each.update(spanned)
        return [[row.get(n, "") for n in range(1 + max(row))] for row in grid]


def _panel_labels(page: LexborHTMLParser) -> dict[int, str]:
    """Tabs and folded sections start hidden, but are read. Each takes the words of its tab."""
    tabs, panels = ([*{e.mem_id: e for e in page.css(each)}.values()] for each in (_TABS, _PANELS))
    openers = page.css("[aria-expanded][aria-controls]:not([aria-haspopup])")
    opened = {name for each in openers for name in each.attrs.sget("aria-controls").split()}
    named = {each.id: each for each in page.css("[id]")} if opened or tabs else {}
    folded = [*page.css(_FOLDED), *panels, *(named[each] for each in opened & named.keys())]
    labels = dict.fromkeys((each.mem_id for each in folded), "")
    for tab, in_turn in zip(
        tabs, panels if len(panels) == len(tabs) else [None] * len(tabs), strict=True
    ):
        target = tab.attrs.get("aria-controls") or tab.attrs.sget("href").lstrip("#")
        if panel := named.get(target, in_turn):
            labels[panel.mem_id] = " ".join(tab.text().split())
            tab.remove()
    return labels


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


def _is_anchor(link: LexborNode) -> bool:
    """The mark beside a heading or a footnote that links to a place on the page."""
    is_local = "#" in (link.attrs.get("href") or "")
    return is_local and link.text().strip(" \ufe0e\ufe0f") in _ANCHOR_MARKS


def _is_footnote_mark(link: LexborNode) -> bool:
    said = " ".join(link.attrs.get(each) or "" for each in ("class", "role", "epub:type"))
    is_raised = link.first_child is not None and link.first_child.tag == "sup"
    is_local = "#" in (link.attrs.get("href") or "")
    return is_local and (is_raised or "noteref" in said or "footnote-ref" in said)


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
