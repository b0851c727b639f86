"""Recipes that train and score as the papers do."""

from typing import Any

from factloom.run.recipes import recipe_from
from factloom.run.settings import Evaluation, Recipe, Stage, Weights

CPU_RHO = 0.015
"""SAM's radius for SmolLM2-135M, chosen on other biographies than are tested."""


def plain_stage(**settings: Any) -> Stage:
    return recipe_from({"extends": "plain", "stages": [settings]}).stages[0]


def plain_recipe(*stages: Stage, **settings: Any) -> Recipe:
    """Every weight is trained, in plain text."""
    weights = Weights(trained="all", pinned=0.0, lora=False, rank=32, shard=False)
    return Recipe(stages=list(stages), chat=False, weights=weights, **settings)


def paper_evaluation(**settings: Any) -> Evaluation:
    """The papers score by SQuAD's measure, and ask no general questions."""
    return Evaluation(scorer="squad", general_questions=False, **settings)
