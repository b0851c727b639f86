"""What users should know about their data before they trust a result."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import regex

from factloom.console import counted
from factloom.data.corpus import Corpus, Document, Question, group_paraphrases

_LISTED_FILES = 20
# Scripts that put no spaces between words are compared a letter at a time.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_WORD = regex.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")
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
    if lost := _unanswerable(corpus.questions, [*corpus.documents, *earlier]):
        yield (
            f"Questions whose answer is in no document: {len(lost):,}, "
            f'the first "{lost[0].question}".'
        )
    taught = {tuple(_words(example.question)) for example in corpus.examples}
    if leaked := [each for each in corpus.questions if tuple(_words(each.question)) in taught]:
        yield (
            f"The scores will be too high: {len(leaked):,} of the questions are also examples, "
            f'the first "{leaked[0].question}".'
        )


def _duplicates(documents: Sequence[Document]) -> Iterator[tuple[Document, Document]]:
    first: dict[int, Document] = {}
    for document in documents:
        original = first.setdefault(hash(tuple(document.text.casefold().split())), document)
        if original is not document:
            yield original, document


def _unanswerable(questions: Sequence[Question], documents: Sequence[Document]) -> list[Question]:
    """Those for which no one document has all the words of an accepted answer."""
    needs = [[set(_words(text)) - _NEED_NO_SOURCE for text in each.answers] for each in questions]
    wanted = {word for answers in needs for words in answers for word in words}
    holders: dict[str, set[int]] = defaultdict(set)
    for number, document in enumerate(documents if wanted else ()):
        for word in wanted.intersection(_words(f"{document.title or ''} {document.text}")):
            holders[word].add(number)

    def found(words: set[str]) -> bool:
        rarest_first = sorted((holders[word] for word in words), key=len)
        return not words or bool(set.intersection(*rarest_first))

    return [
        each for each, answers in zip(questions, needs, strict=True) if not any(map(found, answers))
    ]


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())
