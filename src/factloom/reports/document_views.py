"""A run by document: its text with the taught spans marked, its items, and its answers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from statistics import fmean

from factloom.data.corpus import Document, group_paraphrases
from factloom.evaluation.scores import score_answer
from factloom.material.files import read_numbered
from factloom.material.items import USER, Item
from factloom.material.rows import shown_pair
from factloom.reports.grading import GradedAnswer, graded
from factloom.run.folder import RunFiles
from factloom.run.settings import Scorer

# The documents share these, so that a page of any corpus opens quickly. It says what it leaves out.
MOST_DOCUMENTS = 1000
_MOST_CHARACTERS, _MOST_ITEMS = 4_000_000, 20_000
_MARKS = ("", "source", "answer")


@dataclass
class DocumentView:
    document: Document
    answers: list[GradedAnswer] = field(default_factory=list)
    held_back: list[GradedAnswer] = field(default_factory=list)
    facts: int = 0
    missed: list[tuple[str, str, str]] = field(default_factory=list)
    """The proxy's: each as its context, the fact and what the model wrote."""
    items: list[tuple[str, str, str]] = field(default_factory=list)
    """The first few, each as a question, an answer and what wrote it."""
    item_count: int = 0
    marks: bytearray = field(default_factory=bytearray)
    """For each character that is shown, its place in `_MARKS`."""
    _last_source: int = 0

    @property
    def f1(self) -> float | None:
        scores = [each.f1 for each in self.answers if each.record.answerable]
        return fmean(scores) if scores else None

    @property
    def held_back_f1(self) -> float | None:
        return fmean(each.f1 for each in self.held_back) if self.held_back else None

    @property
    def rank(self) -> tuple[int, float]:
        """The worst come first, and those that nothing tested come last."""
        if self.f1 is not None:
            return 0, self.f1
        if self.held_back_f1 is not None:
            return 1, self.held_back_f1
        return (2, -len(self.missed) / self.facts) if self.facts else (3, 0)

    def spans(self) -> Iterator[tuple[str, str]]:
        """The text in pieces, each with its mark."""
        start = 0
        for mark, run in groupby(self.marks):
            end = start + len(bytes(run))
            yield self.document.text[start:end], _MARKS[mark]
            start = end

    def add(self, item: Item, most: int) -> None:
        question, answer = shown_pair(item)
        self.item_count += 1
        if len(self.items) < most:
            self.items.append((question or f"(a {item.kind})", answer or item.text, item.by))
        if item.kind == "question" and item.source and not item.paraphrase:
            self._mark(item.source, answer)

    def _mark(self, source: str, answer: str) -> None:
        text, shown = self.document.text, len(self.marks)
        start = text.find(source, self._last_source, shown)
        if start < 0 and (start := text.find(source, 0, shown)) < 0:
            return
        self._last_source, end = start, start + len(source)
        self.marks[start:end] = self.marks[start:end].replace(b"\0", b"\1")
        if (place := text.find(answer, start, end)) >= 0:
            self.marks[place : place + len(answer)] = b"\2" * len(answer)


@dataclass(frozen=True)
class DocumentViews:
    shown: Sequence[DocumentView]
    total: int
    other_answers: Sequence[GradedAnswer]
    """To the questions that name none of the documents shown."""
    has_material: bool


def view_documents(files: RunFiles, scorer: Scorer) -> DocumentViews:
    taught, facts = files.read_taught(), files.read_facts()
    views: dict[str | None, DocumentView] = {
        group[0].id: DocumentView(group[0])
        for group in group_paraphrases(taught.documents if taught else ())
    }
    for fact in facts:  # Format 1 kept these, and no documents.
        view = views.setdefault(fact.doc_id, DocumentView(Document("", fact.title, fact.doc_id)))
        view.facts += 1
        if not score_answer(fact.after, fact.answers, scorer)["contains"]:
            view.missed.append((fact.question, fact.answers[0], fact.after))
    answers: dict[str | None, list[GradedAnswer]] = defaultdict(list)
    for each in graded(files.read_answers(), scorer):
        answers[each.record.doc_id].append(each)
    for doc_id, view in views.items():
        view.answers = answers.get(doc_id, [])
    for each in graded(files.read_held_back_answers(), scorer):
        if each.record.doc_id in views:
            views[each.record.doc_id].held_back.append(each)

    worst = sorted(views.values(), key=lambda view: view.rank)[:MOST_DOCUMENTS]
    shown = {view.document.id: view for view in worst}
    for view in worst:
        view.marks = bytearray(min(len(view.document.text), _MOST_CHARACTERS // len(worst)))
    has_material = bool(shown) and files.material.exists()
    for _, item in read_numbered(files.material) if has_material else ():
        if (
            item.doc_id in shown
            and not item.held_back
            and (item.kind != "passage" or item.by == USER)
        ):
            shown[item.doc_id].add(item, _MOST_ITEMS // len(worst))
    others = [each for doc_id, group in answers.items() if doc_id not in shown for each in group]
    return DocumentViews(worst, len(views), sorted(others, key=lambda each: each.f1), has_material)
