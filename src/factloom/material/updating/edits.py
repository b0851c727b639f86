"""An edit of one document: which statements it lost and gained, and what material outlives it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from functools import cached_property

from factloom.material.items import USER, DocumentItems, Item
from factloom.material.preparing import passages_of
from factloom.read.corpus import Document, Question
from factloom.read.excerpts import Excerpt, Revision, find_excerpts, joined
from factloom.read.matching import is_in, is_yes_or_no
from factloom.read.segments import split_sentences
from factloom.read.words import FUNCTION_WORDS, words


class Edit:
    def __init__(self, old: Document, new: Document) -> None:
        self.old, self.new = old, new
        self._before, self._after = statements_of(old), statements_of(new)
        before, after = (set(map(_key, each)) for each in (self._before, self._after))
        self.lost = [each for each in self._before if _key(each) not in after]
        self.fresh = [each for each in self._after if _key(each) not in before]

    def removed(self) -> Iterator[str]:
        """The lost statements that nothing corrects, so that more training would not undo them."""
        fresh = [set(words(joined(each.lines))) for each in self.fresh]
        for text in (joined(each.lines) for each in self.lost):
            said = set(words(text))
            if found := next((each for each in fresh if _corrects(each, said)), None):
                fresh.remove(found)
            else:
                yield text

    def outdates(self, pair: Question) -> bool:
        """For a pair that names no source, and so is taken to rest on the nearest statement."""
        asked, lost = topic_of(pair), set(map(_key, self.lost))

        def nearness(statement: Excerpt) -> tuple[bool, int, bool]:
            text = joined(statement.lines)
            return answers(text, pair), len(asked & set(words(text))), _key(statement) not in lost

        if answers(self.old.text, pair) and not answers(self.new.text, pair):
            return True
        if not (lost and pair.answerable) or max(map(nearness, self._before))[-1]:
            return False
        return not any(answers(joined(each.lines), pair) for each in self.fresh)

    def carry(self, stored: DocumentItems, held_back: Iterable[Item]) -> list[Item]:
        """The new text's passages with the user's edits, and the other items that still hold."""
        written = (*stored.restatements, *stored.questions, *held_back)
        kept = [replace(each, doc_id=self.new.id) for each in written if self._still_holds(each)]
        return [*self._passages(stored), *kept]

    def revision(self, before: Iterable[Item], after: Iterable[Item]) -> Revision:
        """What to write on: the fresh statements, and those that have lost all their questions."""
        bare = _asked(self._before, before) - _asked(self._after, after)
        wanted = bare | set(map(_key, self.fresh))
        starts = frozenset(each.lines[0].start for each in self._after if _key(each) in wanted)
        return Revision(self.new.text, self.new.title, self.new.id, starts=starts)

    @cached_property
    def _lost_words(self) -> set[str]:
        old, new = (set(words(f"{each.title or ''} {each.text}")) for each in (self.old, self.new))
        return old - new - FUNCTION_WORDS

    def _still_holds(self, item: Item) -> bool:
        if item.by != USER and self._lost_words & set(words(f"{item.question} {item.text}")):
            return False  # It may give its subject by a value that has changed.
        if not item.source:
            return not self.outdates(Question(item.question, item.answer or item.text))
        spans = _spans(self.old, [item])
        return item.source in self.new.text and not any(_overlaps(s, spans) for s in self.lost)

    def _passages(self, stored: DocumentItems) -> Iterator[Item]:
        passages, edited = list(passages_of(self.new)), stored.document
        title = self.new.title if edited.title in (None, self.old.title) else edited.title
        texts = [each.text for each in passages]
        if edited.text != self.old.text:
            texts = _edited_alike(self.old.text, edited.text, texts)
        for passage, text in zip(passages, texts, strict=True):
            by = passage.by if text == passage.source else USER
            if text.strip():
                yield replace(passage, text=text, title=title, by=by)


def statements_of(document: Document) -> list[Excerpt]:
    """Without the title, which may only be the file's name."""
    return list(find_excerpts(replace(document, title=None), 1))


def topic_of(pair: Question) -> set[str]:
    return set(words(" ".join([pair.question, *pair.answers]))) - FUNCTION_WORDS


def answers(text: str, pair: Question) -> bool:
    return any(is_in(text, each) and not is_yes_or_no(each) for each in pair.answers)


def _key(statement: Excerpt) -> tuple[str, ...]:
    return *statement.headings, joined(statement.lines)


def _corrects(new: set[str], old: set[str]) -> bool:
    """It keeps most words, numbers apart, and does not merely leave some out."""
    named = {each for each in old if not each.isdigit()}
    return 2 * len(named & new) > len(named) and not new < old


def _spans(document: Document, items: Iterable[Item]) -> list[range]:
    found = ((document.text.find(each), len(each)) for each in {item.source for item in items})
    return [range(start, start + length) for start, length in found if start >= 0]


def _overlaps(statement: Excerpt, spans: Iterable[range]) -> bool:
    start, end = statement.lines[0].start, statement.lines[-1].end
    return any(each and start < each.stop and each.start < end for each in spans)


def _asked(statements: Sequence[Excerpt], items: Iterable[Item]) -> set[tuple[str, ...]]:
    questions = (each for each in items if each.question)
    spans = _spans(statements[0].document, questions) if statements else []
    return {_key(each) for each in statements if _overlaps(each, spans)}


def _edited_alike(old: str, edited: str, passages: Sequence[str]) -> list[str]:
    """Do to the new passages what the user did to the old text, wherever that still stands."""
    before, theirs = _pieces(old), _pieces(edited)
    after = [(number, each) for number, text in enumerate(passages) for each in _pieces(text)]
    pieces = [each for _, each in after]
    blocks = _compare(before, pieces).get_matching_blocks()
    places = {a + n: b + n for a, b, size in blocks for n in range(size)}
    for kind, start, end, first, last in _compare(before, theirs).get_opcodes():
        standing = [places[n] for n in range(start, end) if n in places]
        written = _spaced("".join(theirs[first:last]))
        if kind == "insert" and pieces:
            ahead = max((b for a, b in places.items() if a < start), default=0)
            pieces[ahead] = _spaced(pieces[ahead]) + written
        elif kind == "delete" or (kind == "replace" and len(standing) == end - start):
            for place in standing:
                pieces[place] = written if place == standing[0] else ""
    texts = [""] * len(passages)
    for (number, _), piece in zip(after, pieces, strict=True):
        texts[number] += piece
    pairs = zip(texts, passages, strict=True)
    return [text if passage[-1].isspace() else text.rstrip() for text, passage in pairs]


def _spaced(text: str) -> str:
    return f"{text} " if text[-1:].strip() else text


def _pieces(text: str) -> list[str]:
    return [line for each in split_sentences(text) for line in each.splitlines(keepends=True)]


def _compare(one: Sequence[str], other: Sequence[str]) -> SequenceMatcher[str]:
    return SequenceMatcher(None, [each.strip() for each in one], [each.strip() for each in other])
