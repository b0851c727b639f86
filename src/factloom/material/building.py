"""Build a run's material. Every command that trains, or shows what would be trained, comes here."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from factloom.material import checks
from factloom.material.items import Item, documents_by_key, example_item, passages_of
from factloom.material.updating.earlier import EarlierRun
from factloom.material.writer import Writer
from factloom.read.corpus import Corpus, pair_text
from factloom.read.files import PathLike


def build_material(
    corpus: Corpus,
    writer: Writer | None,
    file: PathLike | None = None,
    earlier: EarlierRun | None = None,
) -> tuple[list[Item], list[str]]:
    """Return the checked items, and remarks on them. `file` is a user's own material."""
    remarks: list[str] = []
    given = None if file is None or (earlier and earlier.edited) else Path(file)
    if given:
        items = _given_items(given, corpus, writer, remarks, earlier)
    else:
        items = list(prepare_items(corpus, writer, remarks, earlier))
    if earlier and earlier.from_base:
        items = [replace(each, earlier=False) for each in items]
    items = checks.without_tests(items, corpus, remarks)
    items = checks.with_one_answer_each(items, remarks)
    return items if given else checks.with_own_test(items, remarks), remarks


def prepare_items(
    corpus: Corpus, writer: Writer | None, remarks: list[str], earlier: EarlierRun | None = None
) -> Iterator[Item]:
    """Yield each document's items, and then the examples. Only what is new goes to `writer`."""
    documents = documents_by_key(corpus)
    kept, unwritten = earlier.carry_over(documents) if earlier else ({}, documents)
    written = {}
    if writer and unwritten:
        written = dict(zip(unwritten, writer.write([*unwritten.values()], remarks), strict=True))
    rehearsed = {each.id for each in corpus.earlier.documents} if corpus.earlier else set()
    rows = {pair_text(each.question, each.answers[0]): each.question for each in corpus.examples}
    for key, document in documents.items():
        new = [] if key in kept else list(passages_of(document))
        # The question of a row of a sheet states no fact.
        asked = rows.get(document.text, "") if rows else ""
        new += (each for each in written.get(key, ()) if not (each.source and each.source in asked))
        if (paraphrase := key[1]) or document.id in rehearsed:
            new = [replace(e, paraphrase=paraphrase, earlier=e.doc_id in rehearsed) for e in new]
        yield from (*kept.get(key, ()), *new)
    yield from earlier.pairs() if earlier else map(example_item, corpus.examples)


def _given_items(
    file: Path,
    corpus: Corpus,
    writer: Writer | None,
    remarks: list[str],
    earlier: EarlierRun | None,
) -> list[Item]:
    """The file's rows, with what it lacks of the examples and of an earlier run's material."""
    items = checks.read_checked(file, corpus)
    remarks += checks.remarks_on_file(items, corpus, file)
    if any(each.earlier for each in items):  # It already has what is rehearsed.
        earlier = None
    rehearsed = Corpus(earlier.difference.untouched) if earlier else None
    rest = Corpus((), corpus.examples, earlier=rehearsed)
    examples = {each.question for each in items if each.kind == "example"}
    lacking = prepare_items(rest, writer, remarks, earlier)
    return items + [e for e in lacking if e.kind != "example" or e.question not in examples]
