"""What users should know about their data before they trust a result."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

from factloom.console import counted
from factloom.read.corpus import Corpus, Document, Question, group_paraphrases, pair_text
from factloom.read.words import quoted_in, words

_LISTED_FILES = 20
_LONGEST_PART = 1 << 20
_NEED_NO_SOURCE = {"yes", "no", "true", "false", "a", "an", "the", "and"}


def remarks_on(corpus: Corpus) -> list[str]:
    return [*skipped_remarks(corpus.skipped), *_doubts(corpus)]


def skipped_remarks(skipped: Mapping[str, str]) -> list[str]:
    return [f"Skipped {what}: {reason}." for what, reason in skipped.items()]


def files_read(files: Sequence[str]) -> list[str]:
    names = ", ".join(Path(file).name for file in files[:_LISTED_FILES])
    more = f", and {len(files) - _LISTED_FILES:,} more" if files[_LISTED_FILES:] else ""
    return [f"Read {counted(len(files), 'file')}: {names}{more}."] if files else []


def _doubts(corpus: Corpus) -> Iterator[str]:
    pairs = {pair_text(each.question, each.answers[0]) for each in corpus.examples}
    if rows := [each for each in corpus.documents if pairs and each.text in pairs]:
        yield (
            "Questions with their answers that were given as documents, and are trained on: "
            f'{len(rows):,}, the first "{rows[0].id}". Give a test as --questions.'
        )
    if shared := [group for group in group_paraphrases(corpus.documents) if len(group) > 1]:
        yield (
            "Rows that share an id count as paraphrases of one document. Ids so shared: "
            f'{len(shared):,}, the first "{shared[0][0].id}".'
        )
    if copies := list(_duplicates(corpus.documents)):
        yield (
            f"Duplicate documents, which are trained on more often: {len(copies):,}. "
            f'The first is "{copies[0][1].id}", a copy of "{copies[0][0].id}".'
        )
    earlier = corpus.earlier.documents if corpus.earlier else ()
    if lost := _unfounded(
        [each for each in corpus.questions if each.answerable], [*corpus.documents, *earlier]
    ):
        yield (
            f"Questions whose answer is in no document: {len(lost):,}, "
            f'the first "{lost[0].question}".'
        )
    texts = (part for each in (*corpus.documents, *earlier) for part in _parts_of(each.text))
    if quoted := quoted_in(texts, [each.question for each in corpus.questions]):
        yield (
            f"The scores may be too high: {len(quoted):,} of the test questions stand word for "
            f'word in the documents, the first "{corpus.questions[min(quoted)].question}".'
        )


def _duplicates(documents: Sequence[Document]) -> Iterator[tuple[Document, Document]]:
    first: dict[bytes, Document] = {}
    for document in documents:
        original = first.setdefault(_digest(document.text), document)
        if original is not document:
            yield original, document


def _digest(text: str) -> bytes:
    """The same for texts that differ only in case and white space."""
    digest = hashlib.sha256()
    for part in _parts_of(text):
        digest.update(" ".join([*part.casefold().split(), ""]).encode(errors="surrogatepass"))
    return digest.digest()


def _unfounded(questions: Sequence[Question], documents: Sequence[Document]) -> list[Question]:
    """Those for which no one document has all the words of an accepted answer."""
    needs = [[set(words(text)) - _NEED_NO_SOURCE for text in each.answers] for each in questions]
    wanted = {word for answers in needs for needed in answers for word in needed}
    holders: dict[str, set[int]] = defaultdict(set)
    for number, document in enumerate(documents if wanted else ()):
        for part in chain([document.title or ""], _parts_of(document.text)):
            for word in wanted.intersection(words(part)):
                holders[word].add(number)

    def found(needed: set[str]) -> bool:
        rarest_first = sorted((holders[word] for word in needed), key=len)
        return not needed or bool(set.intersection(*rarest_first))

    return [
        each for each, answers in zip(questions, needs, strict=True) if not any(map(found, answers))
    ]


def _parts_of(text: str) -> Iterator[str]:
    """Yield parts that join to `text`. Each ends at the strongest break of its second half."""
    start = 0
    while len(text) > (limit := start + _LONGEST_PART):
        earliest = start + _LONGEST_PART // 2
        breaks = (text.rfind(mark, earliest, limit) for mark in ("\n#", "\n\n", "\n", ". ", " "))
        end = next((place + 1 for place in breaks if place >= 0), limit)
        yield text[start:end]
        start = end
    yield text[start:]
