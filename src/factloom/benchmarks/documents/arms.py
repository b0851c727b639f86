"""The arms of `bench documents`: the shipped recipes, and `default` with one change each."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from factloom.benchmarks.recipes import CPU_RHO
from factloom.material.items import Material

DEFAULT, RIVAL = "default", "search"


@dataclass(frozen=True)
class Variant:
    recipe: str = DEFAULT
    settings: Mapping[str, Any] = field(default_factory=dict)
    narrow: Callable[[Material], Material] | None = None


def first_wordings(count: int, material: Material) -> Material:
    """A fact's wordings share its source and its answer. Those held back stay, as the same test."""
    seen: Counter[tuple[str | None, str, str]] = Counter()
    kept = []
    for item in material:
        is_wording = item.kind == "question" and not item.held_back
        seen[fact := (item.doc_id, item.source, item.answer)] += is_wording
        if not is_wording or seen[fact] <= count:
            kept.append(item)
    return kept


def without_restatements(material: Material) -> Material:
    return [item for item in material if item.kind != "restatement"]


RECIPES = {
    **{name: Variant(name) for name in ("base", RIVAL, "open-book", DEFAULT, "plain")},
    "paper": Variant("paper", {"sam.rho": CPU_RHO}),
}
ABLATIONS = {
    "one-wording": Variant(narrow=partial(first_wordings, 1)),
    "three-wordings": Variant(narrow=partial(first_wordings, 3)),
    "no-restatements": Variant(narrow=without_restatements),
    "no-general-questions": Variant(settings={"replay.questions": 0.0}),
    "no-replay": Variant(settings={"replay.share": 0.0}),
    "no-pins": Variant(settings={"weights.pinned": 0.0}),
    "all-weights": Variant(settings={"weights.trained": "all"}),
    "lora": Variant(settings={"weights.lora": True}),
}
"""These run only when they are named."""
ARMS = RECIPES | ABLATIONS
