"""Turn documents into what an epoch is made of: passages, and facts to drill."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from random import Random

from factloom.data.corpus import Document, Question, group_paraphrases
from factloom.data.passages import heading_of, split_at_headings, split_document
from factloom.material.rules.facts import find_facts
from factloom.material.rules.slot_finding import find_drills
from factloom.material.rules.slots import Drill, mark_unique
from factloom.methods.linking import find_groups, has_an_order, join, join_under_name
from factloom.recipes.settings import Stage


@dataclass(frozen=True, slots=True)
class Passage:
    text: str
    heading_lines: int
    """How many of its lines are the title."""
    unordered: Sequence[Document] = ()
    """The documents that it joins, if nothing says which comes first."""

    def draw(self, rng: Random) -> str:
        """A model that always reads one arbitrary order can recall the parts in no other."""
        if not self.unordered:
            return self.text
        joined = join_under_name(rng.sample(self.unordered, len(self.unordered)))
        return heading_of(joined) + joined.text


Item = Passage | Drill | Question
"""A passage, a fact to drill or an example, before it is given this step's form."""

Wordings = list[list[Item]]
"""The items of one document, in each of its paraphrases. Epochs take them in turn."""


def gather_items(
    stage: Stage, documents: Sequence[Document], fits: Callable[[str], bool]
) -> list[Wordings]:
    groups = group_paraphrases(documents) if stage.reads_documents else []
    groups = [group if stage.paraphrases else group[:1] for group in groups]
    drills = iter(mark_unique([_drills(stage, each) for group in groups for each in group]))
    linked = linked_groups(documents) if stage.link and stage.reads_documents else []
    # Joined text already holds all its documents, so each needs to be read alone only now and then.
    taking_turns = {id(each) for members in linked for each in members if stage.link == "varied"}
    turns: dict[int, list[list[Passage]]] = {}
    wordings: list[Wordings] = []
    for group in groups:
        texts = [_passages(stage, each, fits) for each in group]
        if id(group[0]) in taking_turns:
            turns[id(group[0])], texts = texts, [[] for _ in group]
        wordings.append([[*text, *next(drills) * stage.drills.per_fact] for text in texts])
    for members in linked:
        joined = _joined_passages(stage, members, fits)
        alone = [text for each in members for text in turns.get(id(each), ())]
        wordings.append([[*joined, *text] for text in alone or [[]]])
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


def _joined_passages(
    stage: Stage, group: Sequence[Document], fits: Callable[[str], bool]
) -> list[Passage]:
    if stage.link != "varied":
        return _passages(stage, join(group), fits)
    passages = _passages(stage, join_under_name(group), fits)
    if len(passages) > 1 or has_an_order(group):
        return passages
    return [replace(passages[0], unordered=group)]


def _drills(stage: Stage, document: Document) -> Sequence[Drill]:
    if not stage.drills.per_fact:
        return []
    if not stage.drills.varied:
        return find_facts(document.text, document.title)
    return find_drills(document, headings=stage.headings)
