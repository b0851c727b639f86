"""Choose the reader for a file that is one document, and find the document's title."""

import re
from importlib import import_module
from pathlib import Path

from factloom.errors import UserError
from factloom.read.corpus import Document
from factloom.read.files import needing, parsing, read_text, require_readable_size
from factloom.read.formats.visible import take_places
from factloom.read.reader import Omissions, Reader

# For each suffix: the module whose `read` gives the text's blocks, and the format's name.
_FORMATS = {
    **dict.fromkeys((".md", ".markdown"), ("markdown", "Markdown")),
    ".mdx": ("markdown", "MDX"),
    ".rst": ("restructured", "reStructuredText"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), ("web_pages", "HTML")),
    ".pdf": ("pdf.reading", "a PDF"),
    ".docx": ("word", "a Word document"),
    ".pptx": ("slides", "a PowerPoint file"),
    ".epub": ("books", "an EPUB"),
    ".ipynb": ("notebooks", "a notebook"),
}
TEXTS = (".txt", *_FORMATS)

# A saved man page or log makes a letter bold by typing over it, or by a colour code.
_TERMINAL_STYLE = re.compile(r".\x08|\x1b\[[\d;]*m")
_FRONT_MATTER = re.compile(r"---\n(?:\w[\w-]*:.*\n(?:[ \t-].*\n)*?)+---\n")
_FRONT_MATTER_TITLE = re.compile(r"""^title: *(["']?)(?P<title>\S.*?)\1 *$""", re.MULTILINE)
_HEADING = re.compile(r"\s*(?:#+ +(?P<atx>\S.*?)(?<! )(?: +#+)?|(?P<setext>\S.*)\n=+) *\n\s*(?=\S)")


class NothingShown(UserError):
    """The file holds only settings, pictures or the like."""


def read_document(path: Path, name: str, reader: Reader) -> Document:
    require_readable_size(path)
    left_out = Omissions()
    text = _text(path, reader, left_out).strip()
    text, places = take_places(text) if path.suffix.lower() in (".pdf", ".pptx") else (text, [])
    if not (text := text.rstrip()):
        but = f" but what is left out: {left_out}" if str(left_out) else ""
        raise NothingShown(f"{path} has no text{but}. Fill it, or leave it out.")
    left_out.report(path, reader.skipped)
    title, body = _take_title(text)
    moved = tuple((max(0, start - len(text) + len(body)), label) for start, label in places)
    return Document(body, title or re.sub(r"[_\s-]+", " ", path.stem).strip(), name, moved)


def _text(path: Path, reader: Reader, left_out: Omissions) -> str:
    if path.suffix.lower() not in _FORMATS:
        text = read_text(path, reader.encoding)
        return _TERMINAL_STYLE.sub("", text) if "\b" in text or "\x1b" in text else text
    module, name = _FORMATS[path.suffix.lower()]
    reader.interpreted.add(path)
    with needing("documents", path):
        read = import_module(f"{__package__}.{module}").read
    with parsing(path, name):
        return "\n\n".join(filter(None, read(path, reader.encoding, left_out)))


def _take_title(text: str) -> tuple[str | None, str]:
    """Part a heading at the top from the rest. In plain text, front matter stays."""
    front_matter = _FRONT_MATTER.match(text)
    if front_matter and (named := _FRONT_MATTER_TITLE.search(front_matter[0])):
        return named["title"], text
    start = front_matter.end() if front_matter else 0
    if heading := _HEADING.match(text, start):
        return (heading["atx"] or heading["setext"]).strip(), text[:start] + text[heading.end() :]
    return None, text
