"""Choose the reader for a file that is one document, and find the document's title."""

import re
from importlib import import_module
from pathlib import Path

from factloom.errors import UserError
from factloom.read.corpus import Document
from factloom.read.files import (
    LARGEST_FILE,
    LARGEST_PARSED,
    needing,
    parsing,
    read_pieces,
    require_at_most,
)
from factloom.read.formats.visible import take_places
from factloom.read.reader import Omissions, Reader

PLAIN = (".txt", ".md", ".markdown")
"""Those that formats 1 and 2 took as they were typed."""
# For each suffix: the module whose `read` gives the text in pieces, and the format's name.
_CONVERTED = {
    **dict.fromkeys((".md", ".markdown"), ("markdown", "Markdown")),
    ".mdx": ("markdown", "MDX"),
    ".rst": ("restructured", "reStructuredText"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), ("web_pages", "HTML")),
    ".pdf": ("pdf", "a PDF"),
    ".docx": ("word", "a Word document"),
    ".pptx": ("slides", "a PowerPoint file"),
    ".epub": ("books", "an EPUB"),
    ".ipynb": ("notebooks", "a notebook"),
}
_PARSED_WHOLE = (".rst", ".html", ".htm", ".xhtml")
TEXTS = (".txt", *_CONVERTED)

_TERMINAL_STYLE = re.compile(r".\x08|\x1b\[[\d;]*m")
_FRONT_MATTER = re.compile(r"---\n(?:\w[\w-]*:.*\n(?:[ \t-].*\n)*?)+---\n")
_FRONT_MATTER_TITLE = re.compile(r"""^title: *(["']?)(?P<title>\S.*?)\1 *$""", re.MULTILINE)
_HEADING = re.compile(r"\s*(?:#+ +(?P<atx>\S.*?)(?<! )(?: +#+)?|(?P<setext>\S.*)\n=+) *\n")


class NothingShown(UserError):
    """The file holds only settings, pictures or the like."""


def read_document(path: Path, name: str, reader: Reader) -> Document:
    """A large text is joined once, and never copied."""
    left_out = Omissions()
    pieces = [each for each in _pieces(path, reader, left_out) if each]
    places: list[tuple[int, str]] = []
    if pieces and path.suffix.lower() in (".pdf", ".pptx"):
        pieces[0], places = take_places(pieces[0].strip())
    length = sum(map(len, pieces))
    while pieces and not pieces[-1].strip():
        pieces.pop()
    if not pieces:
        but = f" but what is left out: {left_out}" if str(left_out) else ""
        raise NothingShown(f"{path} has no text{but}. Fill it, or leave it out.")
    left_out.report(path, reader.skipped)
    title, opening = _take_title("".join(pieces[:2]))
    pieces[:2] = [opening.lstrip()]
    cut = length - sum(map(len, pieces))
    pieces[-1] = pieces[-1].rstrip()
    title = title or re.sub(r"[_\s-]+", " ", path.stem).strip()
    moved = tuple((max(0, start - cut), label) for start, label in places)
    return Document("".join(pieces).lstrip(), title, name, moved)


def _pieces(path: Path, reader: Reader, left_out: Omissions) -> list[str]:
    suffix = path.suffix.lower()
    if suffix not in _CONVERTED:
        require_at_most(path, LARGEST_FILE)
        pieces = read_pieces(path, reader.encoding_of(path))
        return list(map(_without_terminal_styles, pieces))
    module, name = _CONVERTED[suffix]
    require_at_most(path, LARGEST_PARSED if suffix in _PARSED_WHOLE else LARGEST_FILE)
    reader.interpreted.add(path)
    with needing("documents", path):
        read = import_module(f"{__package__}.{module}").read
    with parsing(path, name):
        return list(read(path, reader.encoding_of(path), left_out))


def _without_terminal_styles(text: str) -> str:
    """A saved man page or log makes a letter bold by typing over it, or by a colour code."""
    return _TERMINAL_STYLE.sub("", text) if "\b" in text or "\x1b" in text else text


def _take_title(text: str) -> tuple[str | None, str]:
    """Part a heading at the top from the rest. In plain text, front matter stays."""
    front_matter = _FRONT_MATTER.match(text)
    if front_matter and (named := _FRONT_MATTER_TITLE.search(front_matter[0])):
        return named["title"], text
    start = front_matter.end() if front_matter else 0
    heading = _HEADING.match(text, start)
    if heading and text[heading.end() :].strip():
        return (heading["atx"] or heading["setext"]).strip(), text[:start] + text[heading.end() :]
    return None, text
