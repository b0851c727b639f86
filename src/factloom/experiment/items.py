"""Turn documents into what an epoch is made of: passages, and facts to drill."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from factloom.data.corpus import Document, Question, group_paraphrases
from factloom.data.passages import heading_of, split_at_headings, split_document
from factloom.experiment.recipe import Stage
from factloom.methods.facts import find_facts
from factloom.methods.linking import find_groups, join
from factloom.methods.reading import find_drills
from factloom.methods.slots import Drill, mark_unique


@dataclass(frozen=True, slots=True)
class Passage:
    text: str
    heading_lines: int
    """How many of its lines are the title."""


Item = Passage | Drill | Question
"""A passage, a fact to drill or an example, before it is given this step's form."""

Wordings = list[list[Item]]
"""The items of one document, in each of its paraphrases."""


def gather_items(
    stage: Stage, documents: Sequence[Document], fits: Callable[[str], bool]
) -> list[Wordings]:
    groups = group_paraphrases(documents) if stage.reads_documents else []
    groups = [group if stage.paraphrases else group[:1] for group in groups]
    drills = iter(mark_unique([_drills(stage, each) for group in groups for each in group]))
    wordings: list[Wordings] = [
        [[*_passages(stage, each, fits), *next(drills) * stage.drills.per_fact] for each in group]
        for group in groups
    ]
    if stage.link and stage.reads_documents:
        wordings += [[[*_passages(stage, join(each), fits)]] for each in linked_groups(documents)]
    return wordings


def linked_groups(documents: Sequence[Document]) -> list[list[Document]]:
    """Paraphrases of one document are not its neighbours, so the first speaks for them."""
    return find_groups([group[0] for group in group_paraphrases(documents)])


def _passages(stage: Stage, document: Document, fits: Callable[[str], bool]) -> list[Passage]:
    parts = split_at_headings(document, fits) if stage.headings else [document]
    return [
        Passage(text, heading_of(part).count("\n"))
        for part in parts
        for text in split_document(part, fits)
    ]


def _drills(stage: Stage, document: Document) -> Sequence[Drill]:
    if not stage.drills.per_fact:
        return []
    if not stage.drills.varied:
        return find_facts(document.text, document.title)
    return find_drills(document, headings=stage.headings)
