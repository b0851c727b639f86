"""Stopping, resuming, and leaving other people's files alone."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time

import pytest
from safetensors.torch import load_file

import factloom
from factloom.pipeline import training
from factloom.run import claims
from factloom.run.folder import RunFiles
from factloom.train import checkpoints, graphs

# Two stages of 16 and 8 steps, with SAM and formatting.
SETTINGS = {"epochs": 8, "evaluation.max_answer_tokens": 12, "evaluation.probes": 4}


@pytest.fixture
def teach(tiny, documents, questions, examples, tmp_path):
    def run(out="run", settings=(), **changes):
        usual = {"questions": questions, "examples": examples, "model": tiny, "recipe": "paper"}
        chosen = SETTINGS | dict(settings)
        return factloom.teach(documents, settings=chosen, out=tmp_path / out, **usual | changes)

    return run


def outcome(folder):
    """All that a run gave, but for the time that it took."""
    files = RunFiles(folder)
    steps = [step.model_copy(update={"seconds": 0}) for step in files.read_steps()]
    return (folder / "model/model.safetensors").read_bytes(), steps, files.read_answers()


def after_step(monkeypatch, wanted, action):
    append = RunFiles.append_step

    def hooked(files, record):
        append(files, record)
        if record.step == wanted:
            action()

    monkeypatch.setattr(RunFiles, "append_step", hooked)


def press_ctrl_c():
    os.kill(os.getpid(), signal.SIGINT)


def test_a_killed_run_resumes_bit_for_bit(cli, tiny, documents, questions, examples, tmp_path):
    """The one that a new interpreter runs, whose sets are in another order."""

    def command(out, *more):
        inputs = [documents, "--questions", questions, "--examples", examples, "--model", tiny]
        recipe = ["--set", "steps=20", "--set", "checkpoint_seconds=0.05"]
        return ["teach", *inputs, *recipe, "--out", out, *more]

    assert cli(*command(tmp_path / "whole")).status == 0
    killed = RunFiles(tmp_path / "killed")
    with subprocess.Popen([sys.executable, "-m", "factloom", *command(killed.path)]) as process:
        while process.poll() is None and not any(killed.checkpoints.glob("*.safetensors")):
            time.sleep(0.01)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert not killed.results.exists()

    assert "Resuming after step" in cli(*command(killed.path, "--resume")).stderr
    assert outcome(killed.path) == outcome(tmp_path / "whole")


@pytest.mark.parametrize("step", [5, 16, 19, 24], ids=["early", "between", "late", "last"])
def test_ctrl_c_saves_the_step_it_came_in(teach, tmp_path, monkeypatch, batches, step):
    whole = teach("whole")
    with monkeypatch.context() as patch:
        after_step(patch, step, press_ctrl_c)
        with pytest.raises(KeyboardInterrupt):
            teach()
    batches.clear()
    assert outcome(teach(resume=True).path) == outcome(whole.path)
    assert len(batches) == 24 - step


def test_replay_and_pins_resume_bit_for_bit(teach, monkeypatch):
    default = {"recipe": "default", "settings": {"epochs": 2, "weights.trained": "upper-mlps"}}
    whole = teach("whole", **default)
    with monkeypatch.context() as patch:
        after_step(patch, 5, press_ctrl_c)
        with pytest.raises(KeyboardInterrupt):
            teach(**default)
    assert outcome(teach(resume=True, **default).path) == outcome(whole.path)


def test_ctrl_c_prints_a_command_that_works(cli, tiny, documents, monkeypatch):
    with monkeypatch.context() as patch:
        after_step(patch, 2, press_ctrl_c)
        stopped = cli("teach", documents, "--model", tiny, "--set", "epochs = 2", "--json")
    assert stopped.status == 130
    program, *words = shlex.split(stopped.stderr.splitlines()[-1])
    resumed = cli(*words)
    assert program == "factloom"
    assert "Resuming after step 2" in resumed.stderr
    assert resumed.json["train_steps"] > 2


def test_a_crash_before_any_checkpoint_starts_over_with_a_clean_log(teach, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        after_step(patch, 3, sys.exit)
        with pytest.raises(SystemExit):
            teach()
    with (tmp_path / "run/metrics.jsonl").open("a") as log:
        log.write('{"step": 4, "sta')
    assert outcome(teach(resume=True).path) == outcome(teach("whole").path)


def test_a_loss_that_is_not_finite_keeps_the_last_good_checkpoint(teach, tmp_path, monkeypatch):
    add_gradient = graphs.add_gradient

    def poison():
        monkeypatch.setattr(graphs, "add_gradient", lambda *args: add_gradient(*args) / 0)

    after_step(monkeypatch, 3, poison)
    with pytest.raises(factloom.TrainingError, match="not finite"):
        teach(settings={"checkpoint_seconds": 0})
    (kept,) = (tmp_path / "run/checkpoints").glob("step-*")
    assert kept.name == "step-000000003.safetensors"
    assert all(tensor.isfinite().all() for tensor in load_file(kept).values())
    assert not (tmp_path / "run/model").exists()


@pytest.mark.parametrize("setting", ["steps=1", "steps=9", "checkpoint_seconds=0"])
def test_a_rate_that_diverges_exits_1_and_saves_no_ruined_weights(
    cli, tiny, documents, tmp_path, setting
):
    failed = cli(
        "teach", documents, "--model", tiny, "--set", "learning_rate=1e30", "--set", setting
    )
    assert failed.status == 1
    assert "not finite" in failed.stderr
    assert not list(tmp_path.rglob("*.safetensors"))


def test_a_checkpoint_that_fails_midway_leaves_the_one_before(teach, monkeypatch):
    def fill_the_disk(_tensors, path, _metadata):
        path.write_bytes(b"half")
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        after_step(patch, 4, lambda: patch.setattr(checkpoints, "save_file", fill_the_disk))
        with pytest.raises(factloom.TrainingError, match="No space left"):
            teach(settings={"checkpoint_seconds": 0})
    assert outcome(teach(resume=True).path) == outcome(teach("whole").path)


def test_resuming_something_else_is_refused_by_name(
    teach, tiny_folder, documents, jsonl, monkeypatch
):
    after_step(monkeypatch, 2, press_ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        teach()
    monkeypatch.setattr(training, "train", None)
    other = jsonl("other.jsonl", [{"question": "Why?", "answer": "No"}])
    for changes, named in [
        ({"settings": {"stages.0.sam.rho": 0.1}}, "stages.0.sam.rho was 0.05 and is now 0.1"),
        ({"seed": 3}, "the seed was 0 and is now 3"),
        ({"model": tiny_folder("qwen2")}, "the model was"),
        ({"examples": other}, "the examples changed"),
        ({"questions": other}, "the questions changed"),
    ]:
        with pytest.raises(factloom.UserError, match=named):
            teach(resume=True, **changes)
    documents.write_text(documents.read_text().replace("Tarsk", "Minsk"))
    with pytest.raises(factloom.UserError, match='"b" was edited'):
        teach(resume=True)


def test_a_finished_run_is_never_trained_again(teach, batches):
    first = outcome(teach().path)
    batches.clear()
    with pytest.raises(factloom.UserError, match="holds a run"):
        teach()
    assert outcome(teach(resume=True).path) == first
    assert not batches


@pytest.mark.parametrize("resume", [False, True])
@pytest.mark.parametrize("name", ["run", "run/thesis.txt", "run/manifest.json"])
def test_what_is_not_ours_is_never_overwritten(teach, tmp_path, name, resume):
    precious = tmp_path / name
    precious.parent.mkdir(exist_ok=True)
    precious.write_text(json.dumps({"name": "mine"}))
    before = set(tmp_path.rglob("*"))
    with pytest.raises(factloom.UserError, match="in use for something else"):
        teach(resume=resume)
    assert set(tmp_path.rglob("*")) == before
    assert json.loads(precious.read_text()) == {"name": "mine"}


def test_two_writers_cannot_share_a_folder(teach, tmp_path):
    with claims.exclusive(tmp_path / "run"), pytest.raises(factloom.UserError, match="Another"):
        teach()
