"""Bring a run's material together: prepared now or given in a file, and what is rehearsed."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from factloom.console import counted
from factloom.data.corpus import Corpus
from factloom.data.files import PathLike
from factloom.data.words import words
from factloom.material.checks import read_checked, remarks_on_material
from factloom.material.items import USER, Item, examples_in
from factloom.material.preparing import example_item, prepare_items
from factloom.material.writers import Writer
from factloom.material.written.checks import contested, key_of
from factloom.pipeline.earlier import EarlierRun


def gather_material(
    corpus: Corpus,
    writer: Writer,
    file: PathLike | None = None,
    earlier: EarlierRun | None = None,
    *,
    as_format_2: bool = False,
) -> tuple[list[Item], list[str]]:
    """Return the items, and remarks on them."""
    remarks: list[str] = []
    if file is None:
        given = corpus.documents, corpus.examples
        items = list(prepare_items(*given, writer, remarks, in_parts=not as_format_2))
    else:
        items, remarks = given_material(corpus, Path(file))
    if earlier and not any(each.earlier for each in items):
        items += _unless_among(earlier.items(writer, remarks), examples_in(items))
    if file is None:  # In a user's own file, every row stands.
        items = _uncontested(items, remarks)
    return items if as_format_2 else _without_tests(items, corpus, remarks), remarks


def given_material(corpus: Corpus, file: Path) -> tuple[list[Item], list[str]]:
    """A user's file, with those of the corpus's examples that it lacks."""
    items = read_checked(file, corpus)
    remarks = list(remarks_on_material(items, corpus, file))
    is_test = _test_finder(corpus)
    if leaked := [each for each in items if is_test(each) and not each.earlier]:
        remarks.append(
            f"The scores will be too high: {len(leaked):,} of the test questions are also in "
            f'{file}, the first "{leaked[0].question}".'
        )
    return [*items, *_unless_among(map(example_item, corpus.examples), examples_in(items))], remarks


def _without_tests(items: list[Item], corpus: Corpus, remarks: list[str]) -> list[Item]:
    """They stay in the material, held back, so that the report can count them as repeats."""
    is_test = _test_finder(corpus)
    leaked = {each for each in items if each.earlier and is_test(each)}
    if not leaked:
        return items
    remarks.append(
        "The scores will be too high: an earlier run trained on "
        f"{counted(len(leaked), 'test question')}. This run does not rehearse them."
    )
    return [replace(each, held_back=True) if each in leaked else each for each in items]


def _test_finder(corpus: Corpus) -> Callable[[Item], bool]:
    """Whether training on an item would be training on a test question."""
    tests = {tuple(words(each.question)) for each in corpus.questions} - {()}
    return lambda item: not item.held_back and tuple(words(item.question)) in tests


def _uncontested(items: list[Item], remarks: list[str]) -> list[Item]:
    """A writer sees neither the examples nor an earlier run, and may contradict them."""
    clashing = contested(items)
    kept = [
        i for i in items if i.by == USER or not i.question or key_of(i.question) not in clashing
    ]
    if dropped := len(items) - len(kept):
        remarks.append(
            "Written questions left out, since an example or another run answers them "
            f"otherwise: {dropped:,}."
        )
    return kept


def _unless_among(items: Iterable[Item], examples: Iterable[Item]) -> Iterator[Item]:
    given = {each.question for each in examples}
    return (each for each in items if each.kind != "example" or each.question not in given)
