"""Build a run's material. Every command that trains, or shows what would be trained, comes here."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from factloom.material import sifting
from factloom.material.checks import read_checked, remarks_on_material
from factloom.material.items import Item, examples_in
from factloom.material.preparing import example_item, prepare_items
from factloom.material.updating.earlier import EarlierRun
from factloom.material.writer import Writer
from factloom.read.corpus import Corpus
from factloom.read.files import PathLike


def gather_material(
    corpus: Corpus,
    writer: Writer | None,
    file: PathLike | None = None,
    earlier: EarlierRun | None = None,
) -> tuple[list[Item], list[str]]:
    """Return all the items, and remarks on them."""
    remarks: list[str] = []
    items = build_material(corpus, writer, remarks, file, earlier)
    return list(items), remarks


def build_material(
    corpus: Corpus,
    writer: Writer | None,
    remarks: list[str],
    file: PathLike | None = None,
    earlier: EarlierRun | None = None,
) -> Iterator[Item]:
    """Yield what is written now or given in `file`, and then what is rehearsed, all checked."""
    if earlier and not earlier.anew:
        own = earlier.items(writer, remarks)
    elif file is None:
        own = prepare_items(corpus.documents, corpus.examples, writer, remarks)
    else:
        own = _given(corpus, Path(file), remarks)
    items: list[Item] = []
    for item in sifting.without_tested_rows(own, corpus):
        if items or item.question or item.earlier or item.kind == "restatement":
            items.append(item)
        else:  # Nothing below bears on passages, so a vast corpus need not be held.
            yield item
    if earlier and earlier.anew and not any(each.earlier for each in items):
        items += _unless_among(earlier.items(writer, remarks), examples_in(items))
    if earlier and earlier.from_base:
        items = [replace(each, earlier=False) for each in items]
    items = sifting.without_tests(items, corpus, remarks)
    items = sifting.with_one_answer_each(items, remarks)
    yield from sifting.with_own_test(items, remarks) if file is None else items


def _given(corpus: Corpus, file: Path, remarks: list[str]) -> Iterator[Item]:
    """A user's file, with those of the corpus's examples that it lacks."""
    items = read_checked(file, corpus)
    remarks += remarks_on_material(items, corpus, file)
    yield from items
    yield from _unless_among(map(example_item, corpus.examples), examples_in(items))


def _unless_among(items: Iterable[Item], examples: Iterable[Item]) -> Iterator[Item]:
    given = {each.question for each in examples}
    return (each for each in items if each.kind != "example" or each.question not in given)
