"""HTML files, with the style sheets that were saved beside them."""

from functools import partial
from pathlib import Path
from urllib.parse import unquote, urlsplit

from factloom.data.files import read_text
from factloom.data.formats.visible import Page, closed, under_title
from factloom.data.omissions import Omissions


def read(path: Path, encoding: str, left_out: Omissions) -> list[str]:
    html = read_text(path, encoding)
    is_xml = path.suffix.lower() == ".xhtml" or html.startswith("<?xml")
    page = Page(closed(html) if is_xml else html, left_out, partial(_sheet, path.parent))
    return [under_title(page.title(), page.text())]


def _sheet(folder: Path, address: str) -> str:
    """Nothing is fetched."""
    parts = urlsplit(address)
    file = folder / unquote(parts.path).lstrip("/")
    is_here = not parts.netloc and file.suffix == ".css" and file.is_file()
    return file.read_text(encoding="utf-8-sig", errors="replace") if is_here else ""
