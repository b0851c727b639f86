"""A run by document: its text with the taught spans marked, its items, and its score."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from factloom.evaluation.scores import is_right
from factloom.material.files import stored_items
from factloom.material.items import USER, Item
from factloom.read.corpus import Document, group_paraphrases
from factloom.reports.causes import Graded
from factloom.run.folder import RunFiles

# The documents share these, so that a page of any corpus opens quickly. It says what it leaves out.
MOST_DOCUMENTS = 1000
_MOST_CHARACTERS, _MOST_ITEMS = 4_000_000, 20_000
_MARKS = ("", "source", "answer")


@dataclass
class DocumentView:
    document: Document
    asked: int = 0
    right: int = 0
    facts: int = 0
    missed: list[tuple[str, str, str]] = field(default_factory=list)
    """The proxy's: each as its context, the fact and what the model wrote."""
    items: list[tuple[str, str, str]] = field(default_factory=list)
    """The first few, each as a question, an answer and what wrote it."""
    item_count: int = 0
    marks: bytearray = field(default_factory=bytearray)
    """For each character that is shown, its place in `_MARKS`."""
    _last_source: int = 0

    def spans(self) -> Iterator[tuple[str, str]]:
        """The text in pieces, each with its mark."""
        start = 0
        for mark, run in groupby(self.marks):
            end = start + len(bytes(run))
            yield self.document.text[start:end], _MARKS[mark]
            start = end

    def add(self, item: Item, most: int) -> None:
        question, answer = item.question, item.answer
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
    has_material: bool


def view_documents(files: RunFiles, answers: Sequence[Graded]) -> DocumentViews:
    taught, facts = files.read_taught(), files.read_facts()
    views: dict[str | None, DocumentView] = {
        group[0].id: DocumentView(group[0])
        for group in group_paraphrases(taught.documents if taught else ())
    }
    for fact in facts:  # Format 1 kept these, and no documents.
        view = views.setdefault(fact.doc_id, DocumentView(Document("", fact.title, fact.doc_id)))
        view.facts += 1
        if not is_right(fact.after, fact.answers, in_a_sentence=True):
            view.missed.append((fact.question, fact.answers[0], fact.after))
    for each in answers:
        if own := views.get(each.record.doc_id):
            own.asked += 1
            own.right += each.grade == "right"

    worst = sorted(views.values(), key=lambda view: view.right - view.asked - len(view.missed))
    worst = worst[:MOST_DOCUMENTS]
    shown = {view.document.id: view for view in worst}
    for view in worst:
        view.marks = bytearray(min(len(view.document.text), _MOST_CHARACTERS // len(worst)))
    for item in stored_items(files) if shown else ():
        if (
            item.doc_id in shown
            and not item.held_back
            and (item.kind != "passage" or item.by == USER)
        ):
            shown[item.doc_id].add(item, _MOST_ITEMS // len(worst))
    return DocumentViews(worst, len(views), bool(shown) and files.material.exists())
