"""The choice of a model, at stated rates and amounts of memory."""

import pytest
import torch
from conftest import DOCUMENTS, QUESTIONS

import factloom
from factloom import Document
from factloom.commands import compare, teach
from factloom.console import Progress
from factloom.model import default_model as choosing
from factloom.model import speed
from factloom.read.files import cache_folder


@pytest.fixture
def choose(monkeypatch):
    def run(gflops, tokens, gib=64, device="cpu", text="word", missing=()):
        def open_model(name):
            if any(part in name for part in missing):
                raise factloom.UserError("No network.")

        monkeypatch.setattr(choosing, "training_rate", speed.training_rate.__wrapped__)
        monkeypatch.setattr(choosing, "open_model", open_model)
        monkeypatch.setattr(speed, "matrix_rate", lambda *_: gflops * 1e9)
        monkeypatch.setattr(speed, "cpu_has_bf16", lambda: False)
        monkeypatch.setattr(speed, "has_bf16", lambda _: True)
        monkeypatch.setattr(speed, "describe_device", lambda each: each.type)
        monkeypatch.setattr(choosing, "free_memory", lambda _: gib * 2**30)
        return choosing.default_model(torch.device(device), [Document(text * tokens)], Progress())

    return run


# The tokens for the 360M at 1,000 GFLOP/s: (1200 * 0.85e12 / (4.5 * 362e6) - 4e4) / 90 = 6,513.
@pytest.mark.parametrize(
    ("machine", "name", "reason"),
    [
        ((1000, 6800), "360M", "0.6B-Base would take roughly 24 min"),
        ((1000, 7000), "135M", "360M would take roughly 15 min"),
        ((1000, 6500, 8), "135M", "360M needs 10 GiB"),
        ((1000, 6500, 64, "cpu", "中文"), "135M", "roughly 41 min"),
        ((100, 10), "135M", "360M would take roughly 23 min"),
        ((100, 10**6), "135M", "360M would take"),
        ((700_000, 10**4, 79, "cuda"), "1.7B", "the largest"),
        ((700_000, 10**4, 23, "cuda"), "0.6B", "needs 42 GiB"),
        ((700_000, 10**6, 79, "cuda"), "360M", "0.6B-Base would take roughly 16 min"),
        ((1000, 6500, 64, "cpu", "word", ["360M"]), "135M", "could not be downloaded"),
    ],
)
def test_the_model_is_the_largest_that_fits_time_and_memory(choose, capsys, machine, name, reason):
    assert name in (chosen := choose(*machine))
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith(f"The model is {chosen}")
    assert reason in line


def test_noise_does_not_change_the_choice_but_a_faster_machine_does(choose):
    chosen = [choose(gflops, 7000) for gflops in (1000, 1100, 1500, 400)]
    assert [name[-4:] for name in chosen] == ["135M", "135M", "360M", "360M"]
    (cache_folder() / "matrix-rates.json").write_text("[")
    assert choose(400, 6600).endswith("135M")


def test_measuring_leaves_the_random_state_alone():
    state = torch.get_rng_state()
    assert speed.matrix_rate(torch.device("cpu"), torch.float32, 16, 1) > 0
    assert torch.equal(torch.get_rng_state(), state)


def test_a_run_and_a_comparison_keep_the_model_that_they_began_with(
    monkeypatch, tiny, jsonl, tmp_path
):
    given = {"questions": jsonl("q.jsonl", QUESTIONS), "quiet": True}
    documents = jsonl("d.jsonl", DOCUMENTS)
    for default in (tiny, tmp_path / "another"):
        for module in (teach, compare):
            monkeypatch.setattr(module, "default_model", lambda *_, name=str(default): name)
        factloom.teach(documents, recipe="base", out=tmp_path / "run", resume=True, **given)
        table = factloom.compare(documents, arms=["base"], out=tmp_path / "table", **given)
    assert f"Model: {tiny}." in table.notes
