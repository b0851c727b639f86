"""Grade a run's answers, and say why each one that is not right went amiss."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from enum import Enum
from functools import cache, partial

from factloom.evaluation.scores import grade, is_right
from factloom.evaluation.summary import Moment
from factloom.material.files import stored_items
from factloom.read.corpus import Document
from factloom.read.matching import holds, is_yes_or_no, words_of
from factloom.run.folder import RunFiles
from factloom.run.records import AnswerRecord, Grade

Texts = Iterator[tuple[str | None, str]]
"""Each with its document's id."""


class Cause(Enum):
    """What happened, and what to do about it."""

    NOT_READ = (
        "No stored passage has the words of the accepted answer.",
        "See what `factloom preview` reads of the file, or state the fact in a document.",
    )
    NOT_WRITTEN = (
        "The documents have the answer, but no training question was written about it.",
        "Teach again with a stronger `--writer`, or add such questions with `--examples`.",
    )
    NOT_LEARNED = (
        "The model did not take the fact in, or did not find it from these words.",
        "Teach a larger `--model`, or add more ways to ask it with `--examples`.",
    )
    OVERRULED = (
        "The model knew the answer, but the check against the documents did not keep it.",
        "Make the document say it plainly, in one sentence that names its subject.",
    )
    RIGHT_BUT_WITHHELD = (
        "It was not sure enough of its best guess.",
        "A lower `--min-confidence` gives more answers, and more wrong ones.",
    )
    UNANSWERABLE = (
        "The documents do not answer the question, and it answered anyway.",
        "Serve it with a higher `--min-confidence`, or add the answer to a document.",
    )
    NOT_TAUGHT = ("This run's recipe trains nothing.", "Teach with the default recipe.")

    def __init__(self, meaning: str, remedy: str) -> None:
        self.meaning, self.remedy = meaning, remedy
        self.label = self.name.replace("_", " ").capitalize()


@dataclass(frozen=True)
class Graded:
    record: AnswerRecord
    output: str
    grade: Grade
    cause: Cause | None


def grade_answers(
    records: Sequence[AnswerRecord],
    moment: Moment,
    files: RunFiles,
    *,
    trained: bool,
) -> list[Graded]:
    """Formats 1 and 2 lack the documents or the material, and so the causes that need them."""
    grades = [grade(getattr(each, moment), each.answers) for each in records]
    # Neither a passage nor another question's "yes" shows that a yes or a no was covered.
    missed = {
        n: each
        for n, each in enumerate(records)
        if grades[n] != "right" and each.answers and not is_yes_or_no(each.answers[0])
    }
    documents = taught.documents if (taught := files.read_taught()) else []
    ids, stored = {each.id for each in documents}, files.material.exists()
    unread = _uncovered(missed, _paragraphs(documents), ids) if documents else set()
    unwritten = _uncovered(missed, _trained_answers(files), ids) if stored else set()

    def cause(place: int, record: AnswerRecord) -> Cause:
        reasons = (
            (Cause.UNANSWERABLE, not record.answerable),
            (Cause.RIGHT_BUT_WITHHELD, is_right(record.best_guess or "", record.answers)),
            (Cause.OVERRULED, is_right(record.after, record.answers)),
            (Cause.NOT_READ, place in unread),
            (Cause.NOT_TAUGHT, not trained),
            (Cause.NOT_WRITTEN, place in unwritten),
        )
        return next((each for each, applies in reasons if applies), Cause.NOT_LEARNED)

    return [
        Graded(each, getattr(each, moment), mark, None if mark == "right" else cause(n, each))
        for n, (each, mark) in enumerate(zip(records, grades, strict=True))
    ]


def _uncovered(missed: Mapping[int, AnswerRecord], texts: Texts, ids: Set[str | None]) -> set[int]:
    """The places of the questions whose answer no text holds, in their own document if any."""
    by_document: dict[str | None, set[frozenset[str]]] = defaultdict(set)
    for doc_id, text in texts if missed else ():
        by_document[doc_id].add(frozenset(words_of(text)))
    everywhere = set[frozenset[str]]().union(*by_document.values())

    def is_among(held: Set[frozenset[str]], answer: str) -> bool:
        said = words_of(answer)
        return any(holds(words, said) for words in held)

    in_no_document = cache(partial(is_among, by_document[None]))

    def is_covered(doc_id: str | None, answer: str) -> bool:
        if doc_id is None or doc_id not in ids:
            return is_among(everywhere, answer)
        return is_among(by_document[doc_id], answer) or in_no_document(answer)

    return {n for n, e in missed.items() if not any(is_covered(e.doc_id, a) for a in e.answers)}


def _paragraphs(documents: Sequence[Document]) -> Texts:
    for each in documents:
        yield from ((each.id, f"{each.title or ''}\n{part}") for part in each.text.split("\n\n"))


def _trained_answers(files: RunFiles) -> Texts:
    items = stored_items(files)
    return ((each.doc_id, each.answer) for each in items if each.answer and not each.held_back)
