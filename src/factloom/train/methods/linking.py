"""Find the documents that belong together, so that they can also be read in one context.

Documents are linked by the rare names that they share. A name in many documents says nothing of
which belong together, and leaving such names out keeps the cost linear in the corpus.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from os.path import commonprefix

import regex

from factloom.read.corpus import Document
from factloom.read.passages import heading_of
from factloom.read.words import FUNCTION_WORDS

LARGEST_GROUP = 8

_NAME_OR_CODE = regex.compile(
    r"\b(?!(?i:\L<common>) )\p{Lu}[\p{L}-]+(?: \p{Lu}[\p{L}-]+\b)+|\b\p{Lu}+-?\d{2,}\b",
    common=FUNCTION_WORDS,
)
_UNFINISHED_PART = regex.compile(r"\s*[,:;(–-][^,:;(–-]*$")


def find_groups(documents: Sequence[Document]) -> list[list[Document]]:
    """Return the groups of two or more. Only titles and texts count: not ids, and not order."""
    from scipy.cluster.hierarchy import DisjointSet  # These take a second to import.
    from scipy.sparse import triu
    from sklearn.feature_extraction.text import TfidfVectorizer

    ordered = sorted(documents, key=reading_order)
    index = TfidfVectorizer(
        analyzer=_NAME_OR_CODE.findall, binary=True, min_df=2, max_df=LARGEST_GROUP
    )
    try:
        vectors = index.fit_transform(heading_of(each) + each.text for each in ordered)
    except ValueError:  # No name is shared.
        return []
    pairs = triu(vectors @ vectors.T, k=1)
    groups = DisjointSet(range(len(ordered)))
    for _, one, other in sorted(zip(-pairs.data, pairs.row, pairs.col, strict=True)):
        if groups.subset_size(one) + groups.subset_size(other) <= LARGEST_GROUP:
            groups.merge(one, other)
    places = sorted(sorted(group) for group in groups.subsets() if len(group) > 1)
    return [[ordered[place] for place in group] for group in places]


def join(group: Sequence[Document]) -> Document:
    """One document with all of the group's text. "X, Part 1" and "X, Part 2" are titled "X"."""
    titles = [each.title or "" for each in group]
    if not _alike_but_for_numbers(titles):
        return Document("\n\n".join(heading_of(each) + each.text for each in group))
    shared = commonprefix(titles)  # noqa: RUF071 - titles are compared letter by letter.
    title = shared if len(set(titles)) == 1 else _UNFINISHED_PART.sub("", shared).strip()
    return Document(" ".join(each.text for each in group), title or None)


def join_under_name(group: Sequence[Document]) -> Document:
    """Like `join`. Where the group has no title, the name that most of it holds stands in."""
    joined = join(group)
    found = (set(_NAME_OR_CODE.findall(heading_of(each) + each.text)) for each in group)
    holders = Counter(name for names in found for name in names)
    return replace(joined, title=joined.title or max(sorted(holders), key=holders.__getitem__))


def has_an_order(group: Sequence[Document]) -> bool:
    """Whether the titles number the parts."""
    titles = [each.title or "" for each in group]
    return len(set(titles)) > 1 and _alike_but_for_numbers(titles)


def _alike_but_for_numbers(titles: Sequence[str]) -> bool:
    return len({regex.sub(r"\d+", "", title) for title in titles}) == 1


def reading_order(document: Document) -> list[str]:
    """Alphabetical, but with part 2 before part 10."""
    pieces = regex.split(r"(\d+)", heading_of(document) + document.text)
    return [piece.zfill(20) if piece.isdigit() else piece for piece in pieces]
