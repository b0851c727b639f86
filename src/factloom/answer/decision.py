"""Choose among candidates, and give the chance that the choice is right.

Each is a logistic regression on the evidence, fitted by scripts/fit_decision.py. They differ, since
all the sources agree on a near miss: that makes the choice easy, and says little of its truth.
"""

import json
import math
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from factloom.answer.answer import Answer
from factloom.answer.candidates import Candidate

WEIGHTS = Path(__file__).with_name("decision.json")
BIAS = "bias"

Weights = Mapping[str, float]


def decide(candidates: Sequence[Candidate], case: str) -> Answer:
    weights = _weights()[case]
    chosen = choose(candidates, weights["choice"])
    chance = 1 / (1 + math.exp(-_logit(chosen, weights["trust"])))
    return Answer(chosen.text, chance, source=chosen.source)


def choose(candidates: Sequence[Candidate], weights: Weights) -> Candidate:
    return max(candidates, key=lambda each: _logit(each, weights))


def _logit(candidate: Candidate, weights: Weights) -> float:
    return weights[BIAS] + sum(weights[name] * value for name, value in candidate.evidence.items())


@cache
def _weights() -> dict[str, dict[str, Weights]]:
    weights: dict[str, dict[str, Weights]] = json.loads(WEIGHTS.read_bytes())
    return weights
