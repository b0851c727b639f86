"""HTML, and Word by way of HTML."""

import re
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

import mammoth
from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from factloom.console import counted
from factloom.data.files import parsing, read_text, require_small_archive
from factloom.data.reader import Reader
from factloom.data.statements import spell_out_rows

_NOT_CONTENT = ["title", "script", "style", "template", "noscript", "nav"]
_ONLY_LOOKS = ["a", "b", "strong", "i", "em", "img"]
_WORD_STYLES = """
p[style-name='Title'] => h1:fresh
p[style-name='List Number'] => ol > li:fresh
p[style-name='List Bullet'] => ul > li:fresh
"""
_WIDEST_SPAN = 1000


def read_html(path: Path, reader: Reader) -> str:
    with parsing(path, "HTML"):
        return _markdown(read_text(path, reader.encoding), path, reader)


def read_word(path: Path, reader: Reader) -> str:
    """Page headers and footers are stored apart from the text, and are not read."""
    with parsing(path, "a Word document"):
        require_small_archive(path)
        without_data = mammoth.images.img_element(lambda _: {})
        html = mammoth.convert_to_html(path, style_map=_WORD_STYLES, convert_image=without_data)
        return _markdown(html.value, path, reader)


def _markdown(html: str, path: Path, reader: Reader) -> str:
    page = BeautifulSoup(html, "html5lib")  # It closes omitted tags as a browser does.
    title = _plain(page.title) if page.title else ""
    if pictures := len(page("img")):
        reader.skipped[f"{counted(pictures, 'picture')} in {path}"] = "only text is read"
    if page.nav:
        reader.skipped[f"the navigation of {path}"] = "it is marked <nav>"
    for tag in page(_NOT_CONTENT):
        tag.extract()
    converter = _Converter(
        heading_style="atx",
        bullets="-",
        strip=_ONLY_LOOKS,
        sup_symbol="<sup>",
        escape_asterisks=False,
        escape_underscores=False,
    )
    text = re.sub(r"<sup>(.*?)</sup>", r"^\1", converter.convert_soup(page))
    text = re.sub(r"\n{3,}", "\n\n", re.sub(r"(?m)[ \t]+$", "", text.replace("\xa0", " "))).strip()
    return f"# {title}\n\n{text}" if title and text and not text.startswith("# ") else text


class _Converter(MarkdownConverter):
    def process_tag(self, node: Tag, parent_tags: Any = None) -> str:
        if node.name == "table":
            rows = [row for row in node("tr") if row.find_parent("table") is node]
            cells = [row.find_all(["td", "th"], recursive=False) for row in rows]
            if len(rows) > 1 and max(map(len, cells)) > 1 and not node.find(["table", "h1", "h2"]):
                caption = _plain(node.caption) if node.caption else ""
                return f"\n\n{caption}\n\n{_table(cells)}\n\n"
            for part in [node, *(cell for row in cells for cell in row), *rows]:
                part.name = "div"  # The table only lays the page out.
        return str(super().process_tag(node, parent_tags))  # type: ignore[misc]


def _table(cells: Sequence[Sequence[Tag]]) -> str:
    """A cell that spans rows or columns stands in each of them."""
    grid: list[dict[int, str]] = [{} for _ in cells]
    for number, row in enumerate(cells):
        for cell in row:
            first = next(column for column in count() if column not in grid[number])
            columns = range(first, first + _span(cell, "colspan"))
            for spanned in grid[number : number + _span(cell, "rowspan")]:
                spanned.update(dict.fromkeys(columns, _plain(cell)))
    rows = [[row.get(n, "") for n in range(1 + max(row, default=0))] for row in grid]
    kinds = [[cell.name for cell in row] for row in cells]
    if ["th", "td"] in kinds and all(each in (["th", "td"], ["th"], ["td"]) for each in kinds):
        return "\n".join(f"- {': '.join(filter(None, dict.fromkeys(row)))}" for row in rows)
    heads = max(1, next((n for n, each in enumerate(kinds) if "td" in each), 1))
    columns_of_heads = zip(*rows[:heads], strict=False)
    names = [" ".join(filter(None, dict.fromkeys(parts))) for parts in columns_of_heads]
    return spell_out_rows([names, *rows[heads:]])


def _span(cell: Tag, direction: str) -> int:
    given = str(cell.get(direction, ""))
    return min(max(int(given), 1), _WIDEST_SPAN) if given.isdecimal() else 1


def _plain(tag: Tag) -> str:
    for raised in tag("sup"):  # Or 10 to the 3 would read as 103.
        raised.insert(0, "^")
        raised.unwrap()
    for block in tag(["br", "p", "div", "li"]):
        block.insert_before(" ")
        block.insert_after(" ")
    return " ".join(tag.get_text().split())
