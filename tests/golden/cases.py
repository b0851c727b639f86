"""The golden runs. They use only public names, so that the release itself can run this file."""

import json
import sys
from pathlib import Path

import factloom
from factloom import Document, Question

HERE = Path(__file__).parent
DOCUMENTS = HERE / "documents.jsonl"
EXAMPLES = [Question("Where is Vell Bridge?", "Tarsk"), Question("Who owns the lake?", "Uma Dace")]
COMMON = {"window": 96, "evaluation.proxy": False, "evaluation.max_answer_tokens": 4}
MIXED_STAGES = """
[[stages]]
drills.per_fact = 1
paraphrases = false
eda = true
link = true

[[stages]]
data = "mixed"
epochs = 2
drills = { per_fact = 2, varied = true }
link = "varied"
formatting = true
"""
# That release's default is now named "films".
CASES = {
    "default": ("films", {"epochs": 2}),
    "plain": ("plain", {"epochs": 3}),
    "paper": ("paper", {"epochs": 3}),
    "cascade": ("cascade", {"epochs": 2}),
    "mixed-stages": (MIXED_STAGES, {}),
    "rehearsal": ("films", {"epochs": 4}),
}


def teach_case(case, recipe, model, folder, before_the_run=lambda: None):
    """Return the losses."""
    settings = CASES[case][1]
    if "\n" in recipe:
        (folder / "recipe.toml").write_text(recipe)
        recipe = folder / "recipe.toml"
    given = {"documents": DOCUMENTS, "examples": EXAMPLES, "model": model}
    if case == "rehearsal":
        first = folder / "first"
        if not first.exists():  # Both releases go on from one run, or their replay could differ.
            factloom.teach(**given, recipe=recipe, settings=COMMON | {"steps": 1}, out=first)
        revised = Document("Lake Orn is 55 metres deep.", "Lake Orn", "lake")
        given = {"documents": [revised, Document("Bo Lind ran Fen Mill.")], "model": first}
    before_the_run()
    run = factloom.teach(**given, recipe=recipe, settings=COMMON | settings, out=folder / "run")
    steps = (run.path / "metrics.jsonl").read_text().splitlines()
    return [json.loads(line)["loss"] for line in steps]


if __name__ == "__main__":
    case, model, folder = sys.argv[1:]
    print(json.dumps(teach_case(case, "default", model, Path(folder))))
