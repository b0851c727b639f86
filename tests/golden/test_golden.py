"""The batches and losses of release df53582, which every later release must give again.

Each file in recorded/ holds `found` as that release gave it. Never record one again.
"""

import hashlib
import json
from functools import partial
from pathlib import Path

import pytest
from transformers import AutoTokenizer

import factloom
from factloom import Document, Question
from factloom.models.tiny import write_tiny_model
from factloom.training import loop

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


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("golden")
    write_tiny_model(folder, DOCUMENTS.read_text(encoding="utf-8").splitlines())
    return folder


@pytest.mark.parametrize("case", CASES)
def test_batches_and_losses_are_those_of_the_release(case, model, tmp_path, monkeypatch):
    recipe, settings = CASES[case]
    if "\n" in recipe:
        (tmp_path / "recipe.toml").write_text(recipe)
        recipe = tmp_path / "recipe.toml"
    given = {"documents": DOCUMENTS, "examples": EXAMPLES, "model": model}
    if case == "rehearsal":
        first = factloom.teach(
            **given, recipe=recipe, settings=COMMON | {"steps": 1}, out=tmp_path / "first"
        )
        revised = Document("Lake Orn is 55 metres deep.", "Lake Orn", "lake")
        given = {"documents": [revised, Document("Bo Lind ran Fen Mill.")], "model": first.path}

    batches, lay_out = [], loop.lay_out
    monkeypatch.setattr(
        loop, "lay_out", lambda samples, *rest: batches.append(samples) or lay_out(samples, *rest)
    )
    run = factloom.teach(**given, recipe=recipe, settings=COMMON | settings, out=tmp_path / "run")

    # Replay is sampled from the model, so its tokens may depend on a processor's rounding.
    samples = [
        [(None if each.soft else list(each.tokens), list(each.weights)) for each in batch]
        for batch in batches
    ]
    text = partial(AutoTokenizer.from_pretrained(model).decode, skip_special_tokens=True)
    steps = (run.path / "metrics.jsonl").read_text().splitlines()
    found = {
        "first_batches": [[text(t) for t, _ in batch if t][:12] for batch in samples[:3]],
        "all_batches": hashlib.sha256(json.dumps(samples).encode()).hexdigest(),
        "losses": [json.loads(line)["loss"] for line in steps],
    }
    recorded = json.loads((HERE / "recorded" / f"{case}.json").read_text())
    assert found["first_batches"] == recorded["first_batches"]
    assert found["all_batches"] == recorded["all_batches"]
    # Another token of replay moves the release's own losses by 1%. test_stored_starts.py runs the
    # release on this processor, and holds the weights to it.
    replayed = any(each.soft for each in batches[0])
    assert found["losses"] == pytest.approx(recorded["losses"], rel=2e-2 if replayed else 1e-4)
