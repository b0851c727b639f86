"""Read documents from texts, tables, and folders of them."""

import hashlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path

from factloom.errors import UserError
from factloom.read.corpus import Document, Origin, Question, pair_text
from factloom.read.folders import walk
from factloom.read.formats.opening import TEXTS, NothingShown, read_document
from factloom.read.questions import (
    holds_questions,
    is_sheet_of_pairs,
    question_columns,
    questions_of,
)
from factloom.read.reader import Reader
from factloom.read.segments import spell_out_row
from factloom.read.tables import squad
from factloom.read.tables.grids import Schema
from factloom.read.tables.hub import is_dataset
from factloom.read.tables.opening import TABLES, read_table
from factloom.read.tables.rows import Row, column_key

_SUFFIXES = (*TEXTS, *TABLES)
_KNOWN_FORMATS = f"factloom reads {', '.join(_SUFFIXES)}"
_MEANT_AS_DOCUMENTS = (".txt", ".md", ".markdown", ".jsonl", ".ndjson")
_WHOLE_ROW = "*"
_MATERIAL_COLUMNS = ("kind", "doc_id", "source", "by")
_QUESTIONS = "holds questions, not documents"
_A_SHEET = f"{_QUESTIONS}. To teach them, name the file"


def read_documents(
    paths: Iterable[Path],
    reader: Reader,
    test_files: Collection[Path] = (),
    example_files: Collection[Path] = (),
) -> list[Document]:
    """Return the documents under `paths`. The reader notes each file as read or as skipped."""
    given = {path: list(_files(path, reader)) for path in dict.fromkeys(paths)}
    tests = {path.resolve() for path in test_files}
    asked = tests | {path.resolve() for path in example_files}
    roots: dict[Path, Path] = {}
    seen, withheld = set(), set()
    for file, root in ((file, root) for root, files in given.items() for file in files):
        if (real := file.resolve()) in seen:
            reader.skipped[str(file)] = "given more than once, and read once"
        elif real in asked and file not in given:
            reader.skipped[str(file)] = _QUESTIONS
        elif real in tests and _would_leak(file, reader):
            reader.skipped[str(file)] = "holds the test questions, which are never trained on"
            withheld.add(real)
        else:
            seen.add(real)
            roots[file] = root
    ids = _ids(roots)
    found = {
        file: (_read_file if file in given else _read_found)(file, name, reader)
        for file, name in ids.items()
    }
    if not any(found.values()):  # Beside documents, such a sheet is more likely their test.
        sheets = [file for file in ids if reader.skipped.get(str(file)) == _A_SHEET]
        for file in sheets:
            del reader.skipped[str(file)]
            found[file] = _read_file(file, ids[file], reader)
    documents = [document for each in found.values() for document in each]
    reader.read.extend(str(file) for file, each in found.items() if each)
    reader.origins.extend(_origin(roots[file], file, each) for file, each in found.items() if each)
    if reader.interpreted.intersection(found):
        reader.open_to_reading.add("documents")
        typed = (own for file, own in found.items() if file not in reader.interpreted)
        reader.as_typed.extend(document for own in typed for document in own)
    read_files = {Path(file).resolve() for file in reader.read}
    read_files |= withheld if documents else set()
    for path, files in given.items():
        if not any(file.resolve() in read_files for file in files):
            reasons = [f"\nSkipped {file}: {why}." for file, why in reader.skipped.items()]
            raise UserError(f"{path} holds no documents: {_KNOWN_FORMATS}.{''.join(reasons[:20])}")
    return documents


def _ids(roots: dict[Path, Path]) -> dict[Path, str]:
    """Two files named README.md must not pass for paraphrases of one document."""
    names = {
        file: file.name if file == root else file.relative_to(root).as_posix()
        for file, root in roots.items()
    }
    uses = Counter(names.values())
    return {file: name if uses[name] == 1 else file.as_posix() for file, name in names.items()}


def documents_of(rows: Sequence[Row], name: str, reader: Reader) -> list[Document]:
    several_sheets = len({row.sheet for row in rows}) > 1

    def id_of(row: Row) -> str:
        place = f"{name}:{row.sheet}:{row.line}" if several_sheets else f"{name}:{row.line}"
        return row.optional(reader.column("id", row)) or place + f":{row.table}" * (row.table > 1)

    if is_sheet_of_pairs(rows[0], reader):
        return list(_documents_of_pairs(rows, id_of, reader))
    rows = [
        part
        for row in rows
        for part in (squad.paragraph_rows(row) if squad.is_article(row) else [row])
    ]

    for ours in reader.columns.keys() & {"title", "id"}:
        if not any(row.has(reader.column(ours, row)) for row in rows):
            rows[0].present(reader.column(ours))
    documents = []
    for row in rows:
        text, title, own_id = (reader.column(ours, row) for ours in ("text", "title", "id"))
        whole = reader.column("text") == _WHOLE_ROW
        body = _spelled_out(row, own_id) if whole else row.required(text)
        caption = row.caption if whole and "title" not in reader.columns else ""
        if caption or (whole and len({name.strip() for name in row.cells}) < len(row.cells)):
            reader.interpreted.add(Path(row.path))
        # Sheets such as Summer and Winter may differ in nothing else.
        above = filter(None, (row.sheet * several_sheets, row.optional(title) or caption))
        documents.append(Document(body, " > ".join(above) or None, id_of(row), _places(row)))
    return documents


def _documents_of_pairs(
    rows: Sequence[Row], id_of: Callable[[Row], str], reader: Reader
) -> Iterator[Document]:
    """Each pair is trained on as an example, and is a document that an answer can rest on."""
    for row, pair in questions_of(rows, reader):
        if pair.answerable:
            reader.pairs.append(Question(pair.question, pair.answers, id_of(row)))
            title = row.optional(reader.column("title", row))
            yield Document(
                pair_text(pair.question, pair.answers[0]), title, id_of(row), _places(row)
            )
        else:
            reader.skipped[f"the questions of {row.path} without an answer"] = "nothing to teach"


def _places(row: Row) -> tuple[tuple[int, str], ...]:
    return ((0, f"sheet {row.sheet}"),) if row.sheet else ()


def _origin(root: Path, file: Path, documents: Sequence[Document]) -> Origin:
    ids, digest = tuple(dict.fromkeys(str(each.id) for each in documents)), None
    if not file.exists():  # It is on the hub.
        return Origin(str(root), str(file), ids)
    if file.is_file():
        with file.open("rb") as content:
            digest = hashlib.file_digest(content, "sha256").hexdigest()
    return Origin(str(root.absolute()), str(file.absolute()), ids, digest)


def _would_leak(test_file: Path, reader: Reader) -> bool:
    """A file of questions may hold documents too, as SQuAD's do, in a column of their own."""
    if not _is_table(test_file):
        return False
    text, question = reader.column("text"), reader.column("question")
    if text == _WHOLE_ROW or column_key(text) in (column_key(question), "question"):
        return True
    first = read_table(test_file, Schema(question_columns(reader).needed, [text]), reader)[0]
    return holds_questions(first, reader) and not squad.is_article(first)


def _spelled_out(row: Row, id_column: str) -> str:
    cells = {
        name: row.filled(name, ", ".join(map(str, cell)) if isinstance(cell, list) else str(cell))
        for name, cell in row.cells.items()
        if cell not in (None, [])
        and str(cell).strip()
        and column_key(name) != column_key(id_column)
    }
    names = [name.strip() for name in cells]  # Two columns may share a name, or have none.
    return row.filled(_WHOLE_ROW, spell_out_row(names, list(cells.values())))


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
        if all(map(rows[0].has, _MATERIAL_COLUMNS)):
            reader.skipped[str(path)] = "factloom's own material: give it as --material"
        elif is_sheet_of_pairs(rows[0], reader):
            reader.skipped[str(path)] = _A_SHEET
        elif holds_questions(rows[0], reader):
            reader.skipped[str(path)] = _QUESTIONS
        else:
            return documents_of(rows, name, reader)
    except UserError as error:
        if path.suffix.lower() in _MEANT_AS_DOCUMENTS and not isinstance(error, NothingShown):
            raise
        reader.skipped[str(path)] = str(error).removeprefix(str(path)).strip(",. ")
    return []


def _read_file(path: Path, name: str, reader: Reader) -> list[Document]:
    if _is_table(path):
        return documents_of(_rows(path, reader), name, reader)
    return [read_document(path, name, reader)]


def _is_table(path: Path) -> bool:
    return path.suffix.lower() in TABLES or is_dataset(path)


def _rows(path: Path, reader: Reader) -> list[Row]:
    text, *others = (reader.column(ours) for ours in ("text", "title", "id"))
    if text == _WHOLE_ROW:
        named = [reader.columns[ours] for ours in ("title", "id") if ours in reader.columns]
        schema = Schema(named, others, takes_caption="title" not in reader.columns)
    elif "text" in reader.columns:
        schema = Schema([text, "text"], others)
    else:
        pairs = question_columns(reader)
        schema = Schema(["text", *pairs.needed], [*others, *pairs.answers], pairs.answers)
    return read_table(path, schema, reader)
