"""EPUB: an archive of XHTML chapters, and a list that gives their order."""

import posixpath
from functools import partial
from pathlib import Path
from urllib.parse import unquote
from zipfile import ZipFile

from lxml import etree

from factloom.errors import UserError
from factloom.read.formats.visible import Page, closed, under_title
from factloom.read.reader import PICTURE, Omissions

_ENCRYPTION = "META-INF/encryption.xml"


def read(path: Path, _encoding: str, left_out: Omissions) -> list[str]:
    with ZipFile(path) as book:
        names = set(book.namelist())

        def linked(chapter: str, address: str) -> str:
            name = _beside(chapter, address)
            return book.read(name).decode("utf-8-sig", "replace") if name in names else ""

        container = etree.fromstring(book.read("META-INF/container.xml"))
        root = container.find(".//{*}rootfile").get("full-path")
        package = etree.fromstring(book.read(root))
        items = {each.get("id"): each for each in package.iterfind("{*}manifest/{*}item")}
        locked = _locked(book) if _ENCRYPTION in names else set()
        chapters = []
        for entry in package.iterfind("{*}spine/{*}itemref"):
            item = items[entry.get("idref")]
            if (name := _beside(root, item.get("href"))) in locked:
                raise UserError(f"{path} is copy-protected. Use a copy without DRM.")
            if "nav" in item.get("properties", "").split():
                left_out.add("contents page")
            elif item.get("media-type", "").startswith("image/"):
                left_out.add(PICTURE)
            else:
                html = closed(book.read(name).decode("utf-8-sig"))
                chapters.append(Page(html, left_out, partial(linked, name)).text())
    return under_title(" ".join(package.findtext("{*}metadata//{*}title", "").split()), chapters)


def _beside(name: str, address: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(name), unquote(address)))


def _locked(book: ZipFile) -> set[str]:
    references = etree.fromstring(book.read(_ENCRYPTION)).iterfind(".//{*}CipherReference")
    return {unquote(each.get("URI", "")) for each in references}
