"""Markdown and MDX. A large file is parsed a piece at a time: tokens take far more than text."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.common.utils import normalizeReference
from markdown_it.token import Token

from factloom.read.files import read_text
from factloom.read.formats.front_matter import take_front_matter
from factloom.read.formats.markdown_dialects import (
    COMMENT_OPENING,
    DEEPEST,
    OWN_HTML,
    mended,
    parser,
)
from factloom.read.formats.visible import VOID, closed, under_title, visible_text
from factloom.read.reader import Omissions

PIECE = 1 << 15
"""Characters that are parsed at once, unless a block that cannot be cut is longer."""
_LONGEST_WAIT = 1 << 22
"""How far the end of an HTML element or of a comment is sought."""
_DEFINITION = re.compile(r"^ {0,3}\[([^][\n^][^][\n]*)\]:", re.MULTILINE)
_TABLE_PART = re.compile(r"\s*</?t(?:r|d|h|head|body|foot)\b")
_STRUCK = re.compile(r"(?<!~)~~(?=\S)([^~<>\n]+)(?<=\S)~~")
_TAG = re.compile(r"<(/?)([A-Za-z][\w-]*)((?:\s[^<>]*)?/?)>")
_NEED_NO_END = frozenset("br dd dt hr li p tbody td tfoot th thead tr wbr".split())
_CONTAINERS = frozenset("del details div s section span strike table".split())
_OWN_FORMS = {
    "image": "<img>",
    "softbreak": "<br>",
    "hardbreak": "<br>",
    "footnote_reference_close": "</div>",
}


def read(path: Path, encoding: str, left_out: Omissions) -> list[str]:
    source = mended(read_text(path, encoding))
    title, facts, start = take_front_matter(source, left_out)
    md = parser(mdx=path.suffix.lower() == ".mdx")
    # A link may rest on a line of another piece.
    labels = map(normalizeReference, _DEFINITION.findall(source))
    env = {"references": dict.fromkeys(labels, {"href": "", "title": ""})}  # noqa: RUF024
    lead = visible_text(facts, left_out)
    texts = [visible_text(_html(tokens), left_out) for tokens in _pieces(source, start, md, env)]
    return under_title(title, texts, lead)


def markdown_as_html(source: str) -> str:
    return _html(parser(mdx=False).parse(mended(source)))


def _pieces(source: str, start: int, md: MarkdownIt, env: dict[str, Any]) -> Iterator[list[Token]]:
    """The last block of a piece may be unfinished, so the next piece starts with it again."""
    size, header = PIECE, ""
    while start + size < len(source):
        limit = start + size
        end = source.rfind("\n", start, limit) + 1 or source.rfind(" ", start, limit) + 1 or limit
        lines = (header + source[start:end]).split("\n")
        tokens = md.parse("\n".join(lines), env)
        if place := _last_start(tokens, patient=size < _LONGEST_WAIT):
            line = (tokens[place].map or [0])[0]
            yield tokens[:place]
            start, size, header = end - len("\n".join(lines[line:])), PIECE, ""
        elif _may_be_cut(tokens) and (size >= _LONGEST_WAIT or not any(map(_is_open, tokens))):
            yield tokens
            is_table = tokens and tokens[0].type == "table_open" and source[end] != "\n"
            line = (tokens[0].map or [0])[0] if tokens else 0
            header = "".join(f"{each}\n" for each in lines[line : line + 2]) if is_table else ""
            start, size = end, PIECE
        else:
            size *= 2
    yield md.parse(header + source[start:], env)


def _last_start(tokens: Sequence[Token], *, patient: bool) -> int:
    """Where the last block or item of a list begins that no HTML element or comment holds."""
    last, depth = 0, 0
    for place, token in enumerate(tokens):
        is_item = token.level == 1 and token.type == "list_item_open"
        is_later_item = is_item and tokens[place - 1].type == "list_item_close"
        if token.map and depth <= 0 and (token.level == 0 or is_later_item):
            last = place
        if patient and token.type in ("html_block", OWN_HTML):
            tags = (tag for tag in _TAG.finditer(token.content) if tag[2].lower() in _CONTAINERS)
            depth = max(0, depth + sum(-1 if tag[1] else 1 for tag in tags))
        elif patient and _is_open(token):
            break
    return last


def _is_open(token: Token) -> bool:
    return token.type == "inline" and bool(
        (first := token.children and token.children[0])
        and first.type == "text"
        and COMMENT_OPENING.match(first.content)
    )


def _may_be_cut(tokens: Sequence[Token]) -> bool:
    return not tokens or tokens[0].type in ("paragraph_open", "table_open")


def _html(tokens: Sequence[Token]) -> str:
    if any(each.level >= DEEPEST - 1 for each in tokens):  # The parser drops what lies deeper.
        raise RecursionError
    return "".join(_rendered(tokens, _ended(tokens, "html_block")))


def _rendered(tokens: Sequence[Token], ended: Counter[str]) -> Iterator[str]:
    literal = _literal_marks(tokens)
    for place, token in enumerate(tokens):
        match token.type:
            case "text":
                yield escape(token.content)
            case "inline":
                children = token.children or []
                yield from _rendered(children, _ended(children, "html_inline") or ended)
            case "html_block" | "html_inline":
                html = closed(_TAG.sub(lambda tag: _tag_or_text(tag, ended), token.content))
                is_code = "<pre" in html or "<code" in html
                yield html if is_code else _STRUCK.sub(r"<del>\1</del>", html)
            case "code_block" if ended["table"] and _TABLE_PART.match(token.content):
                yield token.content  # An indented row of an HTML table, after a blank line.
            case "code_inline":
                yield f"<code>{escape(token.content)}</code>"
            case "fence" | "code_block":
                yield f"<pre>{escape(token.content)}</pre>"
            case "math_inline" | "math_inline_double":
                yield escape(f"${token.content}$")
            case "math_block" | "math_block_label":
                yield f"<p>$${escape(token.content.strip())}$$</p>"
            case "footnote_ref":
                yield escape(f"[{token.meta['label']}]")
            case "footnote_reference_open":
                yield f"<div>[{escape(token.meta['label'])}] "
            case "paragraph_open" if tokens[place - 1].type == "footnote_reference_open":
                pass
            case "ordered_list_open":
                yield f"<ol start={token.attrs.get('start', 1)}>"
            case name if name == OWN_HTML or name in _OWN_FORMS:
                yield _OWN_FORMS.get(name, token.content)
            case _ if place in literal:
                yield token.markup
            case _ if token.tag:
                yield f"<{'/' * (token.nesting < 0)}{token.tag}>"


def _ended(tokens: Sequence[Token], kind: str) -> Counter[str]:
    tags = (tag for each in tokens if each.type == kind for tag in _TAG.finditer(each.content))
    return Counter(tag[2].lower() for tag in tags if tag[1])


def _tag_or_text(tag: re.Match[str], ended: Counter[str]) -> str:
    """In "--out <dir>" and "List<String>", which nothing closes, the author meant no tag."""
    name = tag[2].lower()
    is_whole = tag[3].endswith("/") or (name in VOID and "=" in tag[3])
    is_tag = tag[1] or is_whole or "=" in tag[3] or ended[name] or name in _NEED_NO_END
    return tag[0] if is_tag else escape(tag[0])


def _literal_marks(tokens: Sequence[Token]) -> set[int]:
    """The marks that are no emphasis: those of 2*3*4, 10~20 or 30~40, and __init__."""
    literal: set[int] = set()
    opened = []
    for place, token in enumerate(tokens):
        if token.tag in ("em", "strong", "s") and token.nesting > 0:
            opened.append(place)
        elif token.tag in ("em", "strong", "s"):
            start = opened.pop()
            before, inside = tokens[start - 1].content if start else "", tokens[start + 1].content
            in_a_word = before[-1:].isascii() and before[-1:].isalnum()
            is_a_name = token.markup == "__" and inside.isidentifier() and inside.islower()
            is_a_range = token.markup == "~" and before[-1:].isalnum()
            if is_a_name or is_a_range or (in_a_word and token.markup in ("*", "**")):
                literal |= {start, place}
    return literal
