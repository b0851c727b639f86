"""Read documents from texts, tables, and folders of them."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from factloom.data.corpus import Document
from factloom.data.files import LARGEST_FILE, needing, read_text, require_at_most
from factloom.data.folders import walk
from factloom.data.questions import holds_questions
from factloom.data.reader import Reader
from factloom.data.statements import spell_out_row
from factloom.data.tables import squad
from factloom.data.tables.grids import Wanted
from factloom.data.tables.hub import is_dataset
from factloom.data.tables.opening import JSON_LINES, TABLES, read_table
from factloom.data.tables.rows import Row, column_key
from factloom.errors import UserError

_PLAIN = (".txt", ".md", ".markdown")
_SUFFIXES = (*_PLAIN, ".pdf", ".docx", ".html", ".htm", *TABLES)
_KNOWN_FORMATS = f"factloom reads {', '.join(_SUFFIXES)}"
_WHOLE_ROW = "*"
_MATERIAL_COLUMNS = ("kind", "doc_id", "source", "by")
_FRONT_MATTER = re.compile(r"---\n(?:\w[\w-]*:.*\n(?:[ \t-].*\n)*?)+---\n")
_FRONT_MATTER_TITLE = re.compile(r"""^title: *(["']?)(?P<title>\S.*?)\1 *$""", re.MULTILINE)
_HEADING = re.compile(r"\s*(?:#+ +(?P<atx>\S.*?)(?: +#+)?|(?P<setext>\S.*)\n=+) *\n")


def read_documents(
    paths: Iterable[Path],
    reader: Reader,
    test_files: Collection[Path] = (),
    example_files: Collection[Path] = (),
) -> list[Document]:
    """Return the documents under `paths`. The reader notes each file as read or as skipped."""
    given = {path: list(_files(path, reader)) for path in dict.fromkeys(paths)}
    names: dict[Path, str] = {}
    seen = set()
    tests = {path.resolve() for path in test_files}
    asked = tests | {path.resolve() for path in example_files}
    withheld = set()
    for path, files in given.items():
        for file in files:
            if file.resolve() in seen:
                reader.skipped[str(file)] = "given more than once, and read once"
            elif file.resolve() in asked and file not in given:
                reader.skipped[str(file)] = "holds questions, not documents"
            elif file.resolve() in tests and _would_leak(file, reader):
                reader.skipped[str(file)] = "holds the test questions, which are never trained on"
                withheld.add(file.resolve())
            else:
                seen.add(file.resolve())
                names[file] = file.name if file == path else file.relative_to(path).as_posix()
    # Two files named README.md must not pass for paraphrases of one document.
    uses = Counter(names.values())
    documents = []
    for file, name in names.items():
        read = _read_file if file in given else _read_found
        if found := read(file, name if uses[name] == 1 else file.as_posix(), reader):
            documents += found
            reader.read.append(str(file))
    read_files = {Path(file).resolve() for file in reader.read}
    read_files |= withheld if documents else set()
    for path, files in given.items():
        if not any(file.resolve() in read_files for file in files):
            reasons = [f"\nSkipped {file}: {why}." for file, why in reader.skipped.items()]
            raise UserError(f"{path} holds no documents: {_KNOWN_FORMATS}.{''.join(reasons[:20])}")
    return documents


def documents_of(rows: Sequence[Row], name: str, reader: Reader) -> list[Document]:
    rows = [
        part
        for row in rows
        for part in (squad.paragraph_rows(row) if squad.is_article(row) else [row])
    ]

    for ours in reader.columns.keys() & {"title", "id"}:
        if not any(row.has(reader.column(ours, row)) for row in rows):
            rows[0].present(reader.column(ours))
    several_sheets = len({row.sheet for row in rows}) > 1
    documents = []
    for row in rows:
        text, title, own_id = (reader.column(ours, row) for ours in ("text", "title", "id"))
        place = f"{name}:{row.sheet}:{row.line}" if several_sheets else f"{name}:{row.line}"
        whole = reader.column("text") == _WHOLE_ROW
        body = _spelled_out(row, own_id) if whole else row.required(text)
        documents.append(Document(body, row.optional(title), row.optional(own_id) or place))
    return documents


def _would_leak(test_file: Path, reader: Reader) -> bool:
    """A file of questions may hold documents too, as SQuAD's do, in a column of their own."""
    if reader.as_format_2 or not _is_table(test_file):
        return False
    text, question = reader.column("text"), reader.column("question")
    if text == _WHOLE_ROW or column_key(text) in (column_key(question), "question"):
        return True
    first = read_table(test_file, Wanted([question, "question", "messages"], [text]), reader)[0]
    return holds_questions(first, reader) and not squad.is_article(first)


def _spelled_out(row: Row, id_column: str) -> str:
    cells = {
        name.strip(): row.filled(
            name, ", ".join(map(str, cell)) if isinstance(cell, list) else str(cell)
        )
        for name, cell in row.cells.items()
        if cell not in (None, [])
        and str(cell).strip()
        and column_key(name) != column_key(id_column)
    }
    return row.filled(_WHOLE_ROW, spell_out_row(list(cells), list(cells.values())))


def _files(path: Path, reader: Reader) -> Iterator[Path]:
    if path.is_dir() and not is_dataset(path):
        yield from walk(path, _SUFFIXES, reader.skipped)
    elif path.is_file() and path.suffix.lower() not in _SUFFIXES:
        raise UserError(f"{path} is in an unknown format: {_KNOWN_FORMATS}. Convert it.")
    else:
        yield path


def _read_found(path: Path, name: str, reader: Reader) -> list[Document]:
    """A folder holds tables and pages that were never meant as documents. They stop nothing."""
    try:
        if not _is_table(path):
            return _read_file(path, name, reader)
        rows = _rows(path, reader)
        if all(map(rows[0].has, _MATERIAL_COLUMNS)) and not reader.as_format_2:
            reader.skipped[str(path)] = "factloom's own material: give it as --material"
        elif holds_questions(rows[0], reader):
            reader.skipped[str(path)] = "holds questions, not documents"
        else:
            return documents_of(rows, name, reader)
    except UserError as error:
        if path.suffix.lower() in _PLAIN + JSON_LINES:
            raise
        reader.skipped[str(path)] = str(error).removeprefix(str(path)).strip(",. ")
    return []


def _read_file(path: Path, name: str, reader: Reader) -> list[Document]:
    if _is_table(path):
        return documents_of(_rows(path, reader), name, reader)
    if not (markdown := _markdown(path, reader)).strip():
        raise UserError(f"{path} has no text. Fill it, or leave it out.")
    title, text = _take_title(markdown)
    return [Document(text.strip(), title or re.sub(r"[_\s-]+", " ", path.stem).strip(), name)]


def _is_table(path: Path) -> bool:
    return path.suffix.lower() in TABLES or is_dataset(path)


def _rows(path: Path, reader: Reader) -> list[Row]:
    text, *others = (reader.column(ours) for ours in ("text", "title", "id"))
    named = [reader.columns[ours] for ours in ("title", "id") if ours in reader.columns]
    return read_table(path, Wanted(named if text == _WHOLE_ROW else [text, "text"], others), reader)


def _markdown(path: Path, reader: Reader) -> str:
    require_at_most(path, LARGEST_FILE)
    suffix = path.suffix.lower()
    if suffix not in (".pdf", ".docx", ".html", ".htm"):
        return read_text(path, reader.encoding)
    with needing("documents", path):
        from factloom.data.formats import markup, pdf
    read = {".pdf": pdf.read_pdf, ".docx": markup.read_word}.get(suffix, markup.read_html)
    return read(path, reader)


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
