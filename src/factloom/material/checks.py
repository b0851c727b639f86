"""Hold a file of material against the documents that it is said to come from."""

from collections.abc import Iterator
from pathlib import Path

from factloom.console import counted
from factloom.errors import UserError
from factloom.material.files import read_numbered
from factloom.material.items import USER, Item, Material, by_document
from factloom.read.corpus import Corpus, Document, group_paraphrases


def read_checked(path: Path, corpus: Corpus) -> list[Item]:
    """Read a user's file, and refuse the first row that belongs to other documents."""
    documents = _Documents(corpus)
    items = []
    for number, item in read_numbered(path):
        if fault := documents.fault(item):
            raise UserError(f"{path}, line {number}: {fault}")
        items.append(item)
    return items


def fits(path: Path, corpus: Corpus) -> bool:
    documents = _Documents(corpus)
    return not any(documents.fault(item) for _, item in read_numbered(path))


def remarks_on_material(material: Material, corpus: Corpus, path: Path) -> Iterator[str]:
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


class _Documents:
    def __init__(self, corpus: Corpus) -> None:
        earlier = corpus.earlier.documents if corpus.earlier else ()
        self._documents: dict[tuple[str | None, int], Document] = {
            (each.id, paraphrase): each
            for group in group_paraphrases([*earlier, *corpus.documents])
            for paraphrase, each in enumerate(group)
        }
        self._titles: dict[tuple[str | None, int], str] = {}
        self._last_place = 0

    def fault(self, item: Item) -> str | None:
        if item.kind == "example" or item.doc_id is None:
            return None
        key = item.doc_id, item.paraphrase
        if (document := self._documents.get(key)) is None:
            return (
                f'the document "{item.doc_id}" is not among those given. Give the documents that '
                "this material was prepared from, or prepare these."
            )
        # Rows mostly come in the document's order, which keeps the search linear.
        place = document.text.find(item.source, self._last_place)
        self._last_place = document.text.find(item.source) if place < 0 else place
        if self._last_place < 0:
            return (
                f'its "source" is not in the document "{item.doc_id}". If that has changed, '
                "prepare it again, or `factloom update` a run of this material, which keeps your "
                'edits. If you edited the row, leave "source" as it was, or remove it.'
            )
        title = item.title if item.kind == "passage" else None
        if title and self._titles.setdefault(key, title) != title:
            return f'the passages of "{item.doc_id}" have different titles. Give them all the same.'
        return None
