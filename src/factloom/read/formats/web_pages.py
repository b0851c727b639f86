"""HTML files, with the style sheets that were saved beside them."""

import codecs
import re
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import unquote, urlsplit

from factloom.errors import UserError
from factloom.read.files import first_bytes, read_text
from factloom.read.formats.visible import Page, closed, under_title
from factloom.read.reader import Omissions

_CHARSET = re.compile(rb"""<(?:meta\b[^>]*charset|\?xml\b[^>]*encoding)=["']?([\w-]+)""", re.I)
# Browsers take each of these for the larger set that Windows made of it.
_WIDER = {"ascii": "cp1252", "iso8859-1": "cp1252", "iso8859-9": "cp1254", "tis-620": "cp874"}
_WIDER |= {"gb2312": "gb18030", "gbk": "gb18030", "big5": "cp950"}
_WIDER |= {"shift_jis": "cp932", "euc_kr": "cp949"}


def read(path: Path, encoding: str, left_out: Omissions) -> list[str]:
    try:
        html = read_text(path, encoding)
    except UserError:
        # What a page declares comes second, since an editor that saves it anew leaves that line.
        if not (declared := _declared_encoding(path)):
            raise
        html = read_text(path, declared)
    is_xml = path.suffix.lower() == ".xhtml" or html.startswith("<?xml")
    page = Page(closed(html) if is_xml else html, left_out, partial(_sheet, path.parent))
    return [under_title(page.title(), page.text())]


def _declared_encoding(path: Path) -> str | None:
    if found := _CHARSET.search(first_bytes(path, 4096)):
        with suppress(LookupError):
            name = codecs.lookup(found[1].decode()).name
            return _WIDER.get(name, name)
    return None


def _sheet(folder: Path, address: str) -> str:
    """Nothing is fetched."""
    parts = urlsplit(address)
    file = folder / unquote(parts.path).lstrip("/")
    is_here = not parts.netloc and file.suffix == ".css" and file.is_file()
    return file.read_text(encoding="utf-8-sig", errors="replace") if is_here else ""
