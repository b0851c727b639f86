"""What people use beside their own training code."""

import runpy
from pathlib import Path

import pytest
import stand_in
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import factloom
from factloom.pipeline import tracking
from factloom.run.folder import RunFiles

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_map_example_copies_its_answers_and_keeps_the_words():
    made = runpy.run_path(EXAMPLES / "map_dataset.py")
    assert {"Ana Roe", "1888"} <= set(made["drills"]["answer"])
    for formatted, text in zip(made["texts"]["text"], made["documents"]["text"], strict=True):
        assert text in " ".join(formatted.split())


@pytest.mark.parametrize("function", [factloom.reformat_batch, factloom.drill_batch])
def test_a_rows_result_depends_on_the_seed_and_not_on_the_batch(function, monkeypatch):
    monkeypatch.setattr(stand_in, "quiz", lambda text, _: [(f"{n}?", text) for n in range(5)])
    texts = [f"Tower {n} was built in {1880 + n} by Ana Roe." for n in range(8)]
    together = function({"text": texts})
    for column, values in together.items():
        assert values == [value for text in texts for value in function({"text": [text]})[column]]
    assert function({"text": texts}, seed=1) != together


def test_the_sam_example_finds_the_weights():
    model = runpy.run_path(EXAMPLES / "sam_loop.py")["model"]
    assert model.weight.flatten().tolist() == pytest.approx([1.0, -2.0, 0.5, 3.0], abs=0.15)


def test_tensorboard_gets_every_steps_loss(tiny, documents, tmp_path, monkeypatch):
    settings = {"steps": 3, "log_to": "tensorboard", "evaluation.proxy": False}
    common = {"model": tiny, "recipe": "plain", "settings": settings}
    files = RunFiles(factloom.teach(documents, out=tmp_path / "run", **common).path)
    logged = EventAccumulator(str(files.tracker_logs)).Reload().Scalars("loss")
    assert [each.value for each in logged] == pytest.approx([s.loss for s in files.read_steps()])

    monkeypatch.setattr(tracking, "find_spec", lambda _: None)
    with pytest.raises(factloom.UserError, match="pip install tensorboard"):
        factloom.teach(documents, out=tmp_path / "refused", **common)
