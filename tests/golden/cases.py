"""The golden runs."""

import json
from pathlib import Path

import factloom
from factloom import Question

HERE = Path(__file__).parent
DOCUMENTS = HERE / "documents.jsonl"
EXAMPLES = [Question("Where is Vell Bridge?", "Tarsk"), Question("Who owns the lake?", "Uma Dace")]
COMMON = {"window": 96, "evaluation.proxy": False, "evaluation.max_answer_tokens": 4}
CASES = {"plain": {"epochs": 3}, "paper": {"epochs": 3}, "cascade": {"epochs": 2}}


def teach_case(recipe, model, folder):
    """Return the losses."""
    given = {"examples": EXAMPLES, "model": model, "settings": COMMON | CASES[recipe]}
    run = factloom.teach(DOCUMENTS, **given, recipe=recipe, out=folder / "run")
    steps = (run.path / "metrics.jsonl").read_text().splitlines()
    return [json.loads(line)["loss"] for line in steps]
