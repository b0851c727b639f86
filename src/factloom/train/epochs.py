"""What a stage's epoch is made of: the material, cut and joined as the stage and the model need."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice
from random import Random

from factloom.material.items import DocumentItems, Item, Material, by_document, wordings_by_fact
from factloom.read.corpus import Document, without_paraphrases
from factloom.read.passages import heading_of, split_at_headings, split_document
from factloom.run.settings import Stage
from factloom.train.methods.linking import find_groups, has_an_order, join, join_under_name

USUAL_EPOCHS = 4
"""Each restatement comes once in as many. More prose than that slows the learning of answers."""


@dataclass(frozen=True, slots=True)
class Passage:
    """A piece of a document that fits the window, under its title."""

    text: str
    heading_lines: int
    """How many of its lines are the title."""
    unordered: Sequence[Document] = ()
    """The documents that it joins, if nothing says which comes first."""
    kind: str = "passage"

    def draw(self, rng: Random) -> str:
        """A model that always reads one arbitrary order can recall the parts in no other."""
        if not self.unordered:
            return self.text
        joined = join_under_name(rng.sample(self.unordered, len(self.unordered)))
        return heading_of(joined) + joined.text


Entry = Passage | Item
"""An item here is a question or an example."""
Turns = list[list[Entry]]
"""The entries of one document, in each paraphrase, or the restatements. Epochs take turns."""


def gather_entries(stage: Stage, material: Material, fits: Callable[[str], bool]) -> list[Turns]:
    groups = by_document(material) if stage.reads_documents else []
    groups = [group if stage.paraphrases else group[:1] for group in groups]
    with_text = (group[0].document for group in groups if group[0].passages)
    linked = find_groups(list(with_text)) if stage.link else []
    # Joined text already holds all its documents, so each needs to be read alone only now and then.
    taking_turns = {each.id for members in linked for each in members if stage.link == "varied"}
    alone: dict[str | None, list[list[Passage]]] = {}
    entries: list[Turns] = []
    for group in groups:
        texts = [_passages(stage, each.document, fits) if each.passages else [] for each in group]
        if group[0].doc_id in taking_turns:
            alone[group[0].doc_id], texts = texts, [[] for _ in group]
        paired = zip(texts, group, strict=True)
        entries.append([[*text, *_questions(stage, each)] for text, each in paired])
    if restated := [r for group in groups for e in group for r in _restatements(stage, e, fits)]:
        turns = min(USUAL_EPOCHS, len(restated))
        entries.append([[*restated[turn::turns]] for turn in range(turns)])
    for members in linked:
        joined = _joined_passages(stage, members, fits)
        parts = [text for each in members for text in alone.get(each.id, ())]
        entries.append([[*joined, *text] for text in parts or [[]]])
    return entries


def linked_groups(documents: Sequence[Document]) -> list[list[Document]]:
    """Paraphrases of one document are not its neighbours, so the first speaks for them."""
    return find_groups(without_paraphrases(documents))


def _passages(stage: Stage, document: Document, fits: Callable[[str], bool]) -> list[Passage]:
    parts = split_at_headings(document, fits) if stage.headings else [document]
    return [
        Passage(text, heading_of(part).count("\n"))
        for part in parts
        for text in split_document(part, fits)
    ]


def _restatements(stage: Stage, items: DocumentItems, fits: Callable[[str], bool]) -> list[Passage]:
    title = items.document.title if items.restatements else None
    return [
        replace(passage, kind="restatement")
        for each in (items.restatements if stage.paraphrases else ())
        for passage in _passages(stage, Document(each.text, title, items.doc_id), fits)
    ]


def _joined_passages(
    stage: Stage, group: Sequence[Document], fits: Callable[[str], bool]
) -> list[Passage]:
    if stage.link != "varied":
        return _passages(stage, join(group), fits)
    passages = _passages(stage, join_under_name(group), fits)
    if len(passages) > 1 or has_an_order(group):
        return passages
    return [replace(passages[0], unordered=group)]


def _questions(stage: Stage, document: DocumentItems) -> Iterator[Item]:
    """Ask each fact `per_fact` times, or once in each wording if it has more."""
    times = stage.drills.per_fact
    for wordings in wordings_by_fact(document.questions) if times else ():
        yield from islice(cycle(wordings), max(times, len(wordings)))
