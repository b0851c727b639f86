"""The checks that need all of the material at once. They hold for any writer and for any file."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from random import Random

from factloom.console import counted
from factloom.errors import UserError
from factloom.material.items import USER, Item
from factloom.read.corpus import Corpus, group_paraphrases, pair_text
from factloom.read.matching import agree, is_yes_or_no, key_of

_HELD_BACK_SHARE, _MOST_HELD_BACK = 1 / 12, 100
_LONGEST_QUOTED = 80


def without_tested_rows(items: Iterable[Item], corpus: Corpus) -> Iterator[Item]:
    """A row of a sheet is a document too. If it is a test, nothing that rests on it is taught."""
    tests = _tests(corpus)
    tested = (each for each in corpus.examples if tests and key_of(each.question) in tests)
    texts = {pair_text(each.question, each.answers[0]) for each in tested}
    rows = {
        (each.id, paraphrase)
        for group in group_paraphrases(corpus.documents if texts else ())
        for paraphrase, each in enumerate(group)
        if each.text in texts
    }
    if rows and len(rows) == len(corpus.documents):
        raise UserError(
            "Every row that was given to teach is also a test question, and those are never "
            "trained on. Give other --questions, or none."
        )
    for item in items:
        if item.earlier or item.kind == "example" or (item.doc_id, item.paraphrase) not in rows:
            yield item


def without_tests(items: list[Item], corpus: Corpus, remarks: list[str]) -> list[Item]:
    """Those that an earlier run trained on stay, held back, for the report to count as repeats."""
    tests = _tests(corpus)
    asked = {each for each in items if tests and each.question and key_of(each.question) in tests}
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
        if item.question:
            alike[key_of(item.question)].append(place)
        elif item.kind == "restatement":
            alike[item.doc_id, item.text, item.paraphrase].append(place)
    dropped: dict[int, str] = {}
    for places in (each for each in alike.values() if len(each) > 1):
        own = [items[n] for n in places if items[n].by == USER]
        written = [n for n in places if items[n].by != USER]
        if all(_agree(items[places[0]], items[n]) for n in places[1:]):
            dropped |= dict.fromkeys(written if own else written[1:], "repeated another")
        else:
            reason = "had another answer than your own row" if own else "had two answers"
            dropped |= dict.fromkeys(written, reason)
    if dropped:
        reasons = "; ".join(f"{n:,} {why}" for why, n in Counter(dropped.values()).most_common())
        remarks.append(f"Written items that were left out: {reasons}.")
    remarks += _contradictions(each for each in items if each.by == USER and each.question)
    return [each for place, each in enumerate(items) if place not in dropped]


def with_own_test(items: list[Item], remarks: list[str]) -> list[Item]:
    """Keep one wording of some facts out of training. The others still teach each such fact."""
    facts: dict[Hashable, list[Item]] = defaultdict(list)
    for item in items:
        if item.question and item.by != USER and not (item.earlier or item.held_back):
            facts[item.doc_id, item.source, item.answer].append(item)
    count = min(round(_HELD_BACK_SHARE * sum(map(len, facts.values()))), _MOST_HELD_BACK)
    # Two facts of one sentence may both be "yes", and a guess would pass half of such a test.
    spare = [each for each in facts.values() if each[1:] and not is_yes_or_no(each[0].answer)]
    rng = Random(0)
    rng.shuffle(spare)
    spare.sort(key=lambda wordings: len(wordings) < 3)
    held = {rng.choice(wordings) for wordings in spare[:count]}
    if held:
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


def _tests(corpus: Corpus) -> set[tuple[str, ...]]:
    earlier = corpus.earlier.questions if corpus.earlier else ()
    return {key_of(each.question) for each in (*corpus.questions, *earlier)}


def _agree(one: Item, other: Item) -> bool:
    return one.answer == other.answer or agree(one.answer, other.answer)


def _quoted(text: str) -> str:
    return f'"{" ".join(text.split())[:_LONGEST_QUOTED]}"'
