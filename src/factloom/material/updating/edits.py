"""An edit of one document. An item outlives it if the statements that it rests on do."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher

from factloom.material.items import USER, DocumentItems, Item, Material, passages_of
from factloom.read.corpus import Document, Question
from factloom.read.excerpts import Revision, find_excerpts, joined
from factloom.read.matching import is_in, is_yes_or_no
from factloom.read.segments import split_sentences
from factloom.read.words import FUNCTION_WORDS, words


@dataclass(frozen=True, slots=True)
class Statement:
    """Equal to any that says the same under the same headings, wherever it stands."""

    headings: tuple[str, ...]
    text: str
    start: int = field(compare=False)
    end: int = field(compare=False)


class Edit:
    def __init__(self, old: Document, new: Document) -> None:
        self.old, self.new = old, new
        self._before, self._after = statements_of(old), statements_of(new)
        before, self._standing = set(self._before), set(self._after)
        self.lost = [each for each in self._before if each not in self._standing]
        self.fresh = [each for each in self._after if each not in before]

    def removed(self) -> Iterator[str]:
        """The lost statements that nothing corrects, so that more training would not undo them."""
        fresh = [set(words(each.text)) for each in self.fresh]
        for statement in self.lost:
            said = set(words(statement.text))
            if found := next((each for each in fresh if _corrects(each, said)), None):
                fresh.remove(found)
            else:
                yield statement.text

    def outdates(self, pair: Question) -> bool:
        """For a pair that names no source, and so is taken to rest on the nearest statement."""
        asked = topic_of(pair)

        def nearness(each: Statement) -> tuple[bool, int, bool]:
            shared = len(asked.intersection(words(each.text)))
            return answers(each.text, pair), shared, each in self._standing

        if answers(self.old.text, pair) and not answers(self.new.text, pair):
            return True
        if not (self.lost and pair.answerable) or max(self._before, key=nearness) in self._standing:
            return False
        return not any(answers(each.text, pair) for each in self.fresh)

    def carry_over(self, stored: Material) -> tuple[list[Item], Revision | None]:
        """Return the items that hold for the new text, and what of that has to be written on."""
        written = [each for each in stored if each.kind != "passage"]
        basis = {source: self._basis(source) for source in {each.source for each in written}}
        old, new = (set(words(f"{each.title or ''} {each.text}")) for each in (self.old, self.new))
        lost_words = old - new - FUNCTION_WORDS

        def still_holds(item: Item) -> bool:
            if item.by != USER and lost_words.intersection(words(f"{item.question} {item.text}")):
                return False  # It may give its subject by a value that has changed.
            if not item.source:
                return not self.outdates(Question(item.question, item.answer or item.text))
            return basis[item.source] <= self._standing and item.source in self.new.text

        def asked_about(items: Material) -> set[Statement]:
            return {each for item in items if item.question for each in basis[item.source]}

        kept = list(filter(still_holds, written))
        wanted = {*self.fresh, *(asked_about(written) - asked_about(kept))}
        starts = frozenset(each.start for each in self._after if each in wanted)
        revision = Revision(self.new.text, self.new.title, self.new.id, starts=starts)
        edited = DocumentItems.of(self.new.id, stored).document
        return [*self._passages(edited), *kept], revision if starts else None

    def _basis(self, source: str) -> set[Statement]:
        """A source that stands in several places may have come from any of them."""
        spans = [each.span() for each in re.finditer(re.escape(source), self.old.text) if source]
        return {e for start, end in spans for e in self._before if start < e.end and e.start < end}

    def _passages(self, edited: Document) -> Iterator[Item]:
        """Those of the new text, with what the user did to those of the old."""
        passages = list(passages_of(self.new))
        title = self.new.title if edited.title in (None, self.old.title) else edited.title
        texts = [each.text for each in passages]
        if edited.text != self.old.text:
            texts = _merge(self.old.text, edited.text, texts)
        for passage, text in zip(passages, texts, strict=True):
            by = passage.by if text == passage.source else USER
            if text.strip():
                yield replace(passage, text=text, title=title, by=by)


def statements_of(document: Document) -> list[Statement]:
    """Without the title, which may only be the file's name."""
    return [
        Statement(each.headings, joined(each.lines), each.lines[0].start, each.lines[-1].end)
        for each in find_excerpts(replace(document, title=None), 1)
    ]


def topic_of(pair: Question) -> set[str]:
    return set(words(" ".join([pair.question, *pair.answers]))) - FUNCTION_WORDS


def answers(text: str, pair: Question) -> bool:
    return any(is_in(text, each) and not is_yes_or_no(each) for each in pair.answers)


def _corrects(new: set[str], old: set[str]) -> bool:
    """It keeps most words, numbers apart, and does not merely leave some out."""
    named = {each for each in old if not each.isdigit()}
    return 2 * len(named & new) > len(named) and not new < old


def _merge(old: str, edited: str, passages: Sequence[str]) -> list[str]:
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
