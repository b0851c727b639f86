"""Prepare material by itself, for people to read, edit and reuse."""

import errno
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from factloom.console import Progress, counted
from factloom.errors import TrainingError, UserError
from factloom.material.building import build_material
from factloom.material.files import write_material
from factloom.pipeline.writers import open_writer, require_use_for
from factloom.read.files import PathLike
from factloom.read.reader import Reader
from factloom.read.remarks import files_read, remarks_on
from factloom.read.sources import DocumentSource, QuestionSource, gather_corpus
from factloom.run.recipes import load_recipe

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def prepare(
    documents: DocumentSource,
    *,
    out: PathLike,
    examples: QuestionSource | None = None,
    writer: str = "auto",
    encoding: str = "utf-8",
    columns: Mapping[str, str] | None = None,
    recipe: PathLike = "default",
    settings: Mapping[str, Any] | None = None,
    quiet: bool = False,
) -> Path:
    """Write the items that `teach` would train on to `out`, a new file, and return its path.

    The recipe decides only whether questions are written. The other arguments are those of `teach`.
    """
    path, progress = Path(out), Progress(quiet)
    _require_new(path)
    chosen = load_recipe(recipe, settings)
    require_use_for(writer, chosen)
    corpus = gather_corpus(documents, None, examples, Reader(encoding, columns or {}))
    progress.say(*files_read(corpus.files), *remarks_on(corpus))
    author = open_writer(writer, [chosen], corpus.documents, None, progress)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=path.parent).close()  # Find out before the writer runs.
        items, remarks = build_material(corpus, author)
        write_material(path, items, overwrite=False)
    except OSError as error:
        _require_new(path)
        kind = TrainingError if error.errno in _NO_ROOM else UserError
        raise kind(f"{path} cannot be written: {error.strerror}.") from None
    kinds = Counter(each.kind for each in items)
    progress.say(*remarks, f"Prepared {', '.join(counted(n, kind) for kind, n in kinds.items())}.")
    return path


def _require_new(path: Path) -> None:
    if path.exists():
        raise UserError(f"{path} exists, and may hold your edits. Choose a new --out.")
