"""Read documents from text files, Markdown, JSON Lines and folders of them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from factloom.data.corpus import Document
from factloom.data.files import read_rows, read_text
from factloom.errors import UserError

_TEXT_SUFFIXES = (".txt", ".md", ".markdown")
_TABLE_SUFFIXES = (".jsonl", ".ndjson")
_KNOWN_FORMATS = "factloom reads .txt, .md and .jsonl"
_FRONT_MATTER = re.compile(r"---\n(?:\w[\w-]*:.*\n(?:[ \t-].*\n)*?)+---\n")
_FRONT_MATTER_TITLE = re.compile(r"""^title: *(["']?)(?P<title>\S.*?)\1 *$""", re.MULTILINE)
_HEADING = re.compile(r"\s*(?:#+ +(?P<atx>\S.*?)(?: +#+)?|(?P<setext>\S.*)\n=+) *\n")


def read_documents(paths: Iterable[Path]) -> tuple[list[Document], dict[str, str]]:
    """Return the documents under `paths`, and each file left out with the reason."""
    names: dict[Path, str] = {}
    skipped: dict[str, str] = {}
    seen: set[Path] = set()
    for path in paths:
        if path.is_dir():
            found = {file: file.relative_to(path).as_posix() for file in _walk(path, skipped)}
            if not found:
                raise UserError(f"{path} holds no documents: {_KNOWN_FORMATS}.")
        elif path.exists() and not _has_known_format(path):
            raise UserError(f"{path} is in an unknown format: {_KNOWN_FORMATS}. Convert it.")
        else:
            found = {path: path.name}
        for file, name in found.items():
            if file.resolve() in seen:
                skipped[str(file)] = "given more than once, and read once"
            else:
                seen.add(file.resolve())
                names[file] = name
    # Two files named README.md must not pass for paraphrases of one document.
    uses = Counter(names.values())
    documents = [
        document
        for file, name in names.items()
        for document in _read_file(file, name if uses[name] == 1 else file.as_posix())
    ]
    return documents, skipped


def _has_known_format(path: Path) -> bool:
    return path.suffix.lower() in _TEXT_SUFFIXES + _TABLE_SUFFIXES


def _walk(folder: Path, skipped: dict[str, str]) -> Iterator[Path]:
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise UserError(f"{folder} cannot be read: {error.strerror}.") from None
    for entry in entries:
        if reason := _reason_to_skip(entry):
            skipped[str(entry)] = reason
        elif entry.is_dir():
            yield from _walk(entry, skipped)
        else:
            yield entry


def _reason_to_skip(path: Path) -> str | None:
    if path.name.startswith("."):
        return "hidden"
    if path.is_dir():
        if path.is_symlink():
            return "a link to a folder: name it on the command line to read it"
        is_run = (path / "manifest.json").exists() and (path / "recipe.toml").exists()
        return "factloom's own output" if is_run or (path / "comparison.json").exists() else None
    if not _has_known_format(path):
        return _KNOWN_FORMATS
    if path.suffix.lower() in _TABLE_SUFFIXES:
        first = next(read_rows(path))
        if first.has("question") and not first.has("text"):
            return "holds questions, not documents"
    return None


def _read_file(path: Path, name: str) -> list[Document]:
    if path.suffix.lower() in _TABLE_SUFFIXES:
        return [
            Document(
                row.required("text"),
                row.optional("title"),
                row.optional("id") or f"{name}:{row.line}",
            )
            for row in read_rows(path)
        ]
    title, text = _take_title(read_text(path))
    return [Document(text.strip(), title or re.sub(r"[_\s-]+", " ", path.stem).strip(), name)]


def _take_title(text: str) -> tuple[str | None, str]:
    """Part a heading at the top from the rest. Front matter stays, since it holds facts too."""
    front_matter = _FRONT_MATTER.match(text)
    if front_matter and (named := _FRONT_MATTER_TITLE.search(front_matter[0])):
        return named["title"], text
    start = front_matter.end() if front_matter else 0
    heading = _HEADING.match(text, start)
    if heading and text[heading.end() :].strip():
        return (heading["atx"] or heading["setext"]).strip(), text[:start] + text[heading.end() :]
    return None, text
