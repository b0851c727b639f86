"""A run goes on from what it stored, whichever release began it and wherever it was killed."""

import multiprocessing
import os
import pkgutil
import signal
import sys
from importlib import import_module
from itertools import count
from pathlib import Path

import pytest
from conftest import QUESTIONS, source_of_release
from pipeline.test_resume import after_step, outcome, press_ctrl_c
from read.test_data import write
from read.test_examples import turns

import factloom
from factloom.material.writer import ModelWriter
from factloom.run.folder import RunFiles
from factloom.run.recipes import SHIPPED

SETTINGS = {"epochs": 2, "checkpoint_seconds": 0, "evaluation.max_answer_tokens": 4}
FARES = "---\nlayout: wide\n---\n# Fares\n\nA **crossing** costs ~~417~~ 563 crowns."
RELEASES = {1: "21e2fda", 2: "df53582", 3: "aa0fee1"}


@pytest.fixture
def given(tiny, documents, questions, examples):
    paths = {"documents": documents, "questions": questions, "examples": examples, "model": tiny}
    return {name: str(path) for name, path in paths.items()} | {"settings": SETTINGS}


def run_until_killed(action, target, call, setup=lambda: None):
    """In a process that gets SIGKILL at that `call` of `target`. A fork need not import torch."""

    def child():
        setup()
        path, _, name = target.rpartition(".")
        original, calls = pkgutil.resolve_name(target), count(1)

        def counting(*arguments, **keywords):
            if next(calls) == call:
                os.kill(os.getpid(), signal.SIGKILL)
            return original(*arguments, **keywords)

        setattr(pkgutil.resolve_name(path), name, counting)
        action()

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL


@pytest.fixture
def another_default(monkeypatch, tmp_path):
    def change():
        (tmp_path / "new.toml").write_text("[[stages]]\nepochs = 7\nsam.rho = 0.1")
        monkeypatch.setitem(SHIPPED, "default", tmp_path / "new.toml")

    return change


def files_now_read_otherwise(tmp_path, documents, version):
    files = {
        "fares.md": FARES,
        "unknown-then.rst": "Bo ran.",
        "d.jsonl": Path(documents).read_text(),
    }
    if version == 2:
        files["tolls.html"] = "<p hidden>The toll is 4 crowns.<p>The toll is 7 crowns."
    return write(tmp_path / "folder", files)


@pytest.mark.parametrize("version", RELEASES)
def test_a_run_that_an_earlier_release_began_finishes(
    version, given, documents, jsonl, tmp_path, another_default
):
    source = source_of_release(RELEASES[version], tmp_path)
    given["documents"] = str(files_now_read_otherwise(tmp_path, given["documents"], version))
    if version == 2:  # That release left such a question out, and this one would ask it.
        impossible = {"question": "Why?", "answers": [], "is_impossible": True}
        given["questions"] = str(jsonl("squad.jsonl", [*QUESTIONS, impossible]))
        said = ["Who?", "<think>Bo?</think>Ana", "And when?", "1888"]
        given["examples"] = str(jsonl("chat.jsonl", [{"messages": turns(*said)}]))

    def teach(out):
        import_module("factloom").teach(**given, out=tmp_path / out)

    def become_the_release():
        for name in [each for each in sys.modules if each.startswith("factloom")]:
            del sys.modules[name]
        sys.path.insert(0, source)
        os.environ["FACTLOOM_WRITER"] = "rules"
        teach("whole")

    step = "factloom.runs.folder.RunFiles.append_step"
    run_until_killed(lambda: teach("killed"), step, 5, become_the_release)
    assert RunFiles(tmp_path / "killed").read_manifest().format_version == version

    another_default()
    if version == 1:  # It stored no documents, so it needs each of them again.
        with pytest.raises(factloom.UserError, match=r'"fares\.md" was removed'):
            factloom.teach(**given | {"documents": documents}, out=tmp_path / "killed", resume=True)
    begun = RunFiles(tmp_path / "killed").read_steps()
    resumed = factloom.teach(**given, out=tmp_path / "killed", resume=True)
    whole = factloom.Run(tmp_path / "whole")
    steps, theirs = (RunFiles(each.path).read_steps() for each in (resumed, whole))
    assert steps[:4] == begun[:4]
    assert [each.learning_rate for each in steps] == [each.learning_rate for each in theirs]
    assert resumed.results.after.n == whole.results.after.n

    factloom.teach(
        factloom.Document("Bo ran."), model=whole.path, settings=SETTINGS, out=tmp_path / "later"
    )
    assert ("Ana Roe" in RunFiles(tmp_path / "later").material.read_text()) == (version > 1)


@pytest.mark.parametrize(
    ("target", "call"),
    [("factloom.material.writer.cached_replies", 2), ("factloom.material.files.to_line", 4)],
)
def test_a_kill_before_training_resumes_bit_for_bit(target, call, given, tmp_path):
    run_until_killed(lambda: factloom.teach(**given, out=tmp_path / "killed"), target, call)
    resumed = factloom.teach(**given, out=tmp_path / "killed", resume=True)
    whole = factloom.teach(**given, out=tmp_path / "whole")
    assert outcome(resumed.path) == outcome(whole.path)
    assert sorted(os.listdir(resumed.path)) == sorted(os.listdir(whole.path))  # noqa: PTH208
    assert len({RunFiles(each.path).read_manifest().material for each in (resumed, whole)}) == 1


@pytest.fixture
def stopped(given, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        after_step(patch, 3, press_ctrl_c)
        with pytest.raises(KeyboardInterrupt):
            factloom.teach(**given, out=tmp_path / "run")
    return RunFiles(tmp_path / "run")


def test_a_run_goes_on_though_the_default_and_the_writer_have_changed(
    given, stopped, tmp_path, monkeypatch, another_default
):
    whole = factloom.teach(**given, out=tmp_path / "whole")
    another_default()
    monkeypatch.setattr(ModelWriter, "write", None)
    with pytest.raises(factloom.UserError, match=r"warmup was 0\.05 and is now 0\.5"):
        factloom.teach(**given | {"settings": {"warmup": 0.5}}, out=stopped.path, resume=True)
    resumed = factloom.teach(**given | {"settings": {}}, out=stopped.path, resume=True)
    assert outcome(resumed.path) == outcome(whole.path)


def test_other_material_is_refused_and_lost_material_is_made_again(given, stopped, tmp_path):
    edited = stopped.material.read_text().replace('"answer": "1888"', '"answer": "1901"')
    (tmp_path / "edited.jsonl").write_text(edited)
    with pytest.raises(factloom.UserError, match="--material differs"):
        factloom.teach(**given, material=tmp_path / "edited.jsonl", out=stopped.path, resume=True)
    stopped.material.write_text(edited)
    with pytest.raises(factloom.UserError, match="has changed since the run stored it"):
        factloom.teach(**given, out=stopped.path, resume=True)
    stopped.material.unlink()
    with pytest.raises(factloom.UserError, match="gives other material"):
        factloom.teach(**given, material=tmp_path / "edited.jsonl", out=stopped.path, resume=True)
    resumed = factloom.teach(**given, out=stopped.path, resume=True)
    assert outcome(resumed.path) == outcome(factloom.teach(**given, out=tmp_path / "whole").path)
