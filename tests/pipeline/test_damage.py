"""Stored files that were lost or damaged, and other people's files beside ours."""

import hashlib
import json
import shutil
import sys

import pytest
from safetensors import safe_open
from safetensors.torch import load_file, save_file

import factloom
from factloom.run import atomic
from factloom.run.folder import RunFiles

SETTINGS = {"steps": 6, "checkpoint_seconds": 0, "evaluation.max_answer_tokens": 4}


@pytest.fixture
def teach(tiny, documents, questions, tmp_path):
    def run(out="run", **changes):
        usual = {"questions": questions, "model": tiny, "recipe": "plain", "settings": SETTINGS}
        return factloom.teach(documents, out=tmp_path / out, **usual | changes)

    return run


@pytest.fixture
def crashed(teach, tmp_path, monkeypatch):
    """A run with four steps in its log, and three in its checkpoint."""
    append = RunFiles.append_step

    def crashing(files, record):
        append(files, record)
        if record.step == 4:
            sys.exit()

    with monkeypatch.context() as patch:
        patch.setattr(RunFiles, "append_step", crashing)
        with pytest.raises(SystemExit):
            teach()
    return RunFiles(tmp_path / "run")


def zero_the_end(path):
    path.write_bytes(path.read_bytes()[:-4096] + bytes(4096))


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-100])


def delete(path):
    path.unlink()


def weights(run):
    return (run.model_path / "model.safetensors").read_bytes()


@pytest.mark.parametrize("damage", [delete, cut_short, zero_the_end])
def test_a_lost_log_comes_back_from_the_checkpoint(teach, crashed, damage):
    damage(crashed.metrics)
    resumed, whole = teach(resume=True), teach("whole")
    assert [row.step for row in crashed.read_steps()] == [1, 2, 3, 4, 5, 6]
    assert resumed.results.train_tokens == whole.results.train_tokens
    assert weights(resumed) == weights(whole)


def test_an_older_checkpoint_resumes_without_its_log_and_says_so(teach, crashed, capsys):
    (path,) = crashed.checkpoints.glob("step-*")
    tensors = {k: v.clone() for k, v in load_file(path).items() if not k.startswith("log/")}
    rows = crashed.metrics.read_bytes().splitlines(keepends=True)
    save_file(tensors, path, {"step": "3", "log_bytes": str(len(b"".join(rows[:3])))})
    crashed.metrics.write_bytes(rows[0] + rows[1][:20])
    (crashed.path / "model.partial").mkdir()
    assert weights(teach(resume=True)) == weights(teach("whole"))
    assert "metrics.jsonl: 2." in capsys.readouterr().err
    assert [row.step for row in crashed.read_steps()] == [1, 4, 5, 6]
    assert not (crashed.path / "model.partial").exists()


@pytest.mark.parametrize("damage", [cut_short, zero_the_end])
@pytest.mark.parametrize("name", ["before.json", "step-000000003.safetensors"])
def test_damage_is_named_before_training_and_its_remedy_works(
    teach, crashed, batches, name, damage
):
    damage(crashed.checkpoints / name)
    batches.clear()
    with pytest.raises(factloom.UserError, match=f"(?i){name} is damaged.*delete it"):
        teach(resume=True)
    assert not batches
    delete(crashed.checkpoints / name)
    resumed, whole = teach(resume=True), teach("whole")
    assert weights(resumed) == weights(whole)
    assert crashed.read_answers() == RunFiles(whole.path).read_answers()


def test_a_checkpoint_that_claims_another_step_is_damaged(teach, crashed):
    (path,) = crashed.checkpoints.glob("step-*")
    with safe_open(path, "pt") as stored:
        metadata = stored.metadata() | {"step": "2"}
    save_file({k: v.clone() for k, v in load_file(path).items()}, path, metadata)
    with pytest.raises(factloom.UserError, match="checksum"):
        teach(resume=True)


@pytest.mark.parametrize(
    ("damage", "checksums"),
    [(zero_the_end, True), (cut_short, True), (delete, True), (cut_short, False), (delete, False)],
)
def test_damaged_weights_are_neither_asked_nor_exported(cli, teach, damage, checksums):
    run = teach()
    listed = run.model_path / "factloom.sha256"
    assert listed.read_text() == f"{hashlib.sha256(weights(run)).hexdigest()}  model.safetensors\n"
    if not checksums:
        delete(listed)
    damage(run.model_path / "model.safetensors")
    assert cli("ask", "run", "Who?").status == 2
    refused = cli("export", "run", "--to", "out")
    assert (refused.status, "from a copy" in refused.stderr) == (2, True)
    assert not (run.path.parent / "out").exists()


@pytest.mark.parametrize("name", ["results.json", "answers.jsonl", "metrics.jsonl"])
def test_a_damaged_record_gets_a_message(cli, teach, name):
    path = teach().path / name
    for content in (b'{"format_version":"2"}', b'{"format_version":null}', b"[]", b"\xff\x80{"):
        path.write_bytes(content)
        refused = cli("report", "run")
        assert (refused.status, f"{name} is damaged" in refused.stderr) == (2, True)


def test_no_temporary_name_is_somebodys_folder(cli, teach, documents, tmp_path):
    teach()
    for name in ("ex.partial", "m.jsonl.partial", "run/report.html.partial"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "keep.txt").write_text("mine")
    before = set(tmp_path.iterdir())
    assert cli("export", "run", "--to", "ex").status == 0
    assert cli("prepare", documents, "--out", "m.jsonl").status == 0
    assert cli("report", "run").status == 0
    assert len(list(tmp_path.rglob("keep.txt"))) == 3
    assert set(tmp_path.iterdir()) - before == {tmp_path / "ex", tmp_path / "m.jsonl"}


def test_what_a_killed_write_left_does_not_block_the_folder_and_is_cleared(teach, tmp_path):
    (tmp_path / "run").mkdir()
    with atomic.replacing(tmp_path / "manifest.json") as partial:
        partial.write_text(json.dumps({}))
        left = shutil.copytree(partial.parent, tmp_path / "run" / partial.parent.name)
    assert teach().results.train_steps == 6
    assert not left.exists()
