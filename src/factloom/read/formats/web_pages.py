"""HTML files, with the style sheets that were saved beside them."""

import re
from functools import partial
from pathlib import Path
from urllib.parse import unquote, urlsplit

import webencodings

from factloom.read.files import WrongEncoding, read_text
from factloom.read.formats.visible import Page, closed, under_title
from factloom.read.reader import Omissions

_CHARSET = re.compile(rb"""<(?:meta\b[^>]*charset|\?xml\b[^>]*encoding)=["']?([\w-]+)""", re.I)


def read(path: Path, encoding: str, left_out: Omissions) -> list[str]:
    try:
        html = read_text(path, encoding)
    except WrongEncoding:
        # What a page declares comes second, since an editor that saves it anew leaves that line.
        label = _CHARSET.search(path.read_bytes(), endpos=4096)
        if not (declared := label and webencodings.lookup(label[1].decode())):
            raise
        html = read_text(path, declared.codec_info.name)
    is_xml = path.suffix.lower() == ".xhtml" or html.startswith("<?xml")
    page = Page(closed(html) if is_xml else html, left_out, partial(_sheet, path.parent))
    text = page.text()
    # A heading at the top says more than a title that was set for a tab or a catalogue.
    return [text] if text.startswith("# ") else under_title(page.title(), [text])


def _sheet(folder: Path, address: str) -> str:
    """Nothing is fetched."""
    parts = urlsplit(address)
    file = folder / unquote(parts.path).lstrip("/")
    is_here = not parts.netloc and file.suffix == ".css" and file.is_file()
    return file.read_text(encoding="utf-8-sig", errors="replace") if is_here else ""
