"""The checks of material as a whole, which hold for any writer and for any file."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from random import Random

from factloom.console import counted
from factloom.errors import UserError
from factloom.material.files import read_numbered
from factloom.material.items import (
    USER,
    Item,
    Key,
    Material,
    by_document,
    documents_by_key,
    wordings_by_fact,
)
from factloom.read.corpus import Corpus, pair_text
from factloom.read.matching import agree, is_yes_or_no, key_of

_HELD_BACK_SHARE, _MOST_HELD_BACK = 1 / 12, 100
_LONGEST_QUOTED = 80


def read_checked(path: Path, corpus: Corpus) -> list[Item]:
    """Read a user's file, and refuse the first row that belongs to other documents."""
    rows = list(read_numbered(path))
    if misfit := first_misfit(rows, corpus):
        raise UserError(f"{path}, {misfit}")
    return [item for _, item in rows]


def first_misfit(rows: Iterable[tuple[int, Item]], corpus: Corpus) -> str | None:
    """Say which numbered row does not come from the corpus's documents, and why."""
    documents, titles, place = documents_by_key(corpus), dict[Key, str](), 0
    for number, item in rows:
        if item.key is None:
            continue
        if item.key not in documents:
            return (
                f'line {number}: the document "{item.doc_id}" is not among those given. Give the '
                "documents that this material was prepared from, or prepare these."
            )
        text = documents[item.key].text
        # Rows mostly come in the document's order, which keeps the search linear.
        if (place := text.find(item.source, place)) < 0 and (place := text.find(item.source)) < 0:
            return (
                f'line {number}: its "source" is not in the document "{item.doc_id}". If that has '
                "changed, prepare it again, or `factloom update` a run of this material, which "
                'keeps your edits. If you edited the row, leave "source" as it was, or remove it.'
            )
        title = item.title if item.kind == "passage" else None
        if title and titles.setdefault(item.key, title) != title:
            return (
                f'line {number}: the passages of "{item.doc_id}" have different titles. '
                "Give them all the same."
            )
    return None


def remarks_on_file(material: Material, corpus: Corpus, path: Path) -> Iterator[str]:
    own = [item for item in material if not item.earlier]
    covered = {
        (each.doc_id, "".join(passage.source for passage in each.passages))
        for group in by_document(own)
        for each in group
    }
    written = sum(item.by == USER and item.kind != "example" for item in own)
    yield f"Read {counted(len(own), 'item')} from {path}, {written:,} edited or added by you."
    if partial := [each.id for each in corpus.documents if (each.id, each.text) not in covered]:
        yield (
            f"Documents with text that no passage of {path} rests on: {len(partial):,}, the first "
            f'"{partial[0]}". That text is not taught. If they have changed, prepare them again.'
        )


def without_tests(items: list[Item], corpus: Corpus, remarks: list[str]) -> list[Item]:
    """Those that an earlier run trained on stay, held back, for the report to count as repeats."""
    earlier = corpus.earlier.questions if corpus.earlier else ()
    if not (tests := {key_of(each.question) for each in (*corpus.questions, *earlier)}):
        return items
    # A row of a sheet is a document too. If it is a test, nothing that rests on it is taught.
    tested = (each for each in corpus.examples if key_of(each.question) in tests)
    texts = {pair_text(each.question, each.answers[0]) for each in tested}
    rows = {key for key, each in documents_by_key(corpus).items() if each.text in texts}
    if rows and all(each.text in texts for each in corpus.documents):
        raise UserError(
            "Every row that was given to teach is also a test question, and those are never "
            "trained on. Give other --questions, or none."
        )
    items = [each for each in items if each.earlier or each.key not in rows]

    asked = {each for each in items if each.question and key_of(each.question) in tests}
    if new := [each.question for each in items if each in asked and not each.earlier]:
        remarks.append(
            "Held back from training, since they are also test questions: "
            f"{len(new):,}, the first {_quoted(new[0])}."
        )
    if trained := sum(each.earlier and not each.held_back for each in asked):
        remarks.append(
            "The scores will be too high: an earlier run trained on "
            f"{counted(trained, 'test question')}. This run does not rehearse them."
        )
    kept = (each for each in items if each.earlier or each not in asked)
    return [replace(each, held_back=True) if each in asked else each for each in kept]


def with_one_answer_each(items: list[Item], remarks: list[str]) -> list[Item]:
    """Leave out a written item that repeats or contradicts another. A user's own always stays."""
    alike: dict[Hashable, list[int]] = defaultdict(list)
    for place, item in enumerate(items):
        if item.kind != "passage":
            alike[key_of(item.question) if item.question else (item.key, item.text)].append(place)
    dropped: dict[int, str] = {}
    for places in alike.values():
        written = [n for n in places if items[n].by != USER]
        has_own = written != places
        if all(_agree(items[places[0]], items[n]) for n in places[1:]):
            dropped |= dict.fromkeys(written if has_own else written[1:], "repeated another")
        else:
            reason = "had another answer than your own row" if has_own else "had two answers"
            dropped |= dict.fromkeys(written, reason)
    if dropped:
        reasons = "; ".join(f"{n:,} {why}" for why, n in Counter(dropped.values()).most_common())
        remarks.append(f"Written items that were left out: {reasons}.")
    remarks += _contradictions(each for each in items if each.by == USER and each.question)
    return [each for place, each in enumerate(items) if place not in dropped]


def with_own_test(items: list[Item], remarks: list[str]) -> list[Item]:
    """Keep one wording of some facts out of training. The others still teach each such fact."""
    facts = wordings_by_fact(e for e in items if not (e.by == USER or e.earlier or e.held_back))
    count = min(round(_HELD_BACK_SHARE * sum(map(len, facts))), _MOST_HELD_BACK)
    # Two facts of one sentence may both be "yes", and a guess would pass half of such a test.
    spare = [each for each in facts if each[1:] and not is_yes_or_no(each[0].answer)]
    rng = Random(0)
    rng.shuffle(spare)
    spare.sort(key=lambda wordings: len(wordings) < 3)
    if not (held := {rng.choice(wordings[1:]) for wordings in spare[:count]}):
        return items
    remarks.append(f"Written questions that are held back to test the run: {len(held):,}.")
    return [replace(each, held_back=True) if each in held else each for each in items]


def _contradictions(own: Iterable[Item]) -> Iterator[str]:
    """They are not refused, since an open question such as "Suggest a name" has many answers."""
    first: dict[str, Item] = {}
    clashes: dict[str, tuple[Item, Item]] = {}
    for item in own:
        # Closer than `key_of`, to which "2+2" and "2*2" are the same.
        asked = " ".join(item.question.casefold().split()).rstrip("?")
        if not (item.held_back or _agree(first.setdefault(asked, item), item)):
            clashes.setdefault(asked, (first[asked], item))
    if clashes:
        one, other = next(iter(clashes.values()))
        yield (
            f"Your own rows give two answers to {counted(len(clashes), 'question')}, and both "
            f"are taught. The first, {_quoted(one.question)}, has {_quoted(one.answer)} and "
            f"{_quoted(other.answer)}. If one of them is wrong, remove its row."
        )


def _agree(one: Item, other: Item) -> bool:
    return one.answer == other.answer or agree(one.answer, other.answer)


def _quoted(text: str) -> str:
    return f'"{" ".join(text.split())[:_LONGEST_QUOTED]}"'
