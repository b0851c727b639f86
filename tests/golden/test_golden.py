"""The shipped recipes give the batches and the losses that are recorded for them.

The papers' recipes were recorded by release df53582: never record those again. To record `default`
or `lora` after a deliberate change to their training, delete the file and run the test.
"""

import hashlib
import json
from functools import partial
from pathlib import Path

import pytest
from transformers import AutoTokenizer

import factloom
from factloom import Question
from factloom.model.tiny import write_tiny_model
from factloom.run.folder import RunFiles
from factloom.train import loop

HERE = Path(__file__).parent
DOCUMENTS = HERE / "documents.jsonl"
EXAMPLES = [Question("Where is Vell Bridge?", "Tarsk"), Question("Who owns the lake?", "Uma Dace")]
COMMON = {"window": 96, "evaluation.proxy": False, "evaluation.general_questions": False}
AS_A_DEEP_MODEL = {"epochs": 3, "weights.trained": "upper-mlps"}
CASES = {
    "plain": ("plain", {"epochs": 3}),
    "paper": ("paper", {"epochs": 3}),
    "cascade": ("cascade", {"epochs": 2}),
    "default": ("default", AS_A_DEEP_MODEL),
    "lora": ("default", AS_A_DEEP_MODEL | {"weights.lora": True, "weights.rank": 4}),
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("golden")
    write_tiny_model(folder, DOCUMENTS.read_text(encoding="utf-8").splitlines())
    return folder


@pytest.mark.parametrize("case", CASES)
def test_batches_and_losses_are_as_recorded(case, model, tmp_path, monkeypatch):
    batches, lay_out = [], loop.lay_out
    monkeypatch.setattr(
        loop, "lay_out", lambda samples, *rest: batches.append(samples) or lay_out(samples, *rest)
    )
    # A model with random weights asks itself no questions.
    monkeypatch.setattr("factloom.pipeline.reminders.write_questions", lambda *_: ["Red?", "Up?"])
    recipe, settings = CASES[case]
    given = {"material": HERE / "material.jsonl"} if recipe == "default" else {"examples": EXAMPLES}
    run = factloom.teach(
        DOCUMENTS,
        **given,
        model=model,
        recipe=recipe,
        settings=COMMON | settings,
        out=tmp_path / "r",
    )

    # Replay is sampled, so another processor's rounding may change one of its tokens.
    samples = [
        [([] if each.soft else list(each.tokens), list(each.weights)) for each in batch]
        for batch in batches
    ]
    text = partial(AutoTokenizer.from_pretrained(model).decode, skip_special_tokens=True)
    found = {
        "first_batches": [[text(t) for t, _ in batch][:12] for batch in samples[:3]],
        "all_batches": hashlib.sha256(json.dumps(samples).encode()).hexdigest(),
        "losses": [step.loss for step in RunFiles(run.path).read_steps()],
    }
    if not (file := HERE / "recorded" / f"{case}.json").exists():
        file.write_text(json.dumps(found, indent=1) + "\n")
        pytest.fail(f"{file} is newly recorded.")
    recorded = json.loads(file.read_text())
    assert found["first_batches"] == recorded["first_batches"]
    assert found["all_batches"] == recorded["all_batches"]
    tolerance = 1e-3 if recipe == "default" else 1e-4
    assert found["losses"] == pytest.approx(recorded["losses"], rel=tolerance)
