"""What `--writer auto` chooses, and what it says of its choice."""

import pytest

import factloom
from factloom import Document
from factloom.console import Progress
from factloom.material.large.writer import LargeModelWriter
from factloom.model import devices, speed
from factloom.pipeline import writers
from factloom.run.recipes import load_recipe

NOTE = [Document("Vell Bridge was built in 1888.")]


@pytest.fixture(autouse=True)
def nothing_is_named(monkeypatch):
    monkeypatch.delenv("FACTLOOM_WRITER")


def chosen(documents=NOTE, student=None, name="auto"):
    writer = writers.open_writer(name, [load_recipe("default")], documents, student, Progress())
    return writer and writer.name


def test_a_chat_model_writes_only_where_a_gpu_has_the_speed_and_the_memory(chatty, monkeypatch):
    monkeypatch.setattr(writers, "GPU_WRITER", str(chatty))
    monkeypatch.setattr(devices, "free_memory", lambda _: 24 * 2**30)
    monkeypatch.setattr(speed, "training_rate", lambda _: 1e9)
    assert chosen() == "small"
    monkeypatch.setattr(devices, "has_bf16", lambda _: True)
    assert chosen() == str(chatty)
    assert chosen(name="rules") == "small"
    assert chosen(NOTE * 1_000_000) == "small"
    with monkeypatch.context() as patch:
        patch.setattr(writers, "GPU_WRITER", "./nowhere")
        assert chosen() == "small"
    monkeypatch.setattr(devices, "free_memory", lambda _: 15 * 2**30)
    assert chosen() == "small"


def test_a_student_too_small_to_answer_costs_no_writing_unless_a_writer_is_named(tiny, capfd):
    assert chosen(student=str(tiny)) is None
    assert "too small to answer" in capfd.readouterr().err
    assert chosen(student=str(tiny), name="small") == "small"


def test_a_run_goes_on_where_nothing_can_be_written(mock, tiny, tmp_path, monkeypatch, capfd):
    mock.answer = lambda _: "None"
    monkeypatch.setenv("FACTLOOM_WRITER", mock.name)
    text = Document("这座磨坊建于很久以前。")
    run = factloom.teach(text, model=tiny, settings={"epochs": 1}, out=tmp_path / "run")
    assert run.results.train_steps == 1
    assert "only the passages are taught" in capfd.readouterr().err


@pytest.mark.parametrize("command", [factloom.prepare, factloom.teach])
def test_a_writer_that_cannot_be_downloaded_stops_the_command(command, tiny, tmp_path, monkeypatch):
    def offline(*_):
        raise OSError("No route to the hub.")

    monkeypatch.setattr(LargeModelWriter, "_items", offline)
    student = {"model": tiny} if command is factloom.teach else {}
    with pytest.raises(factloom.UserError, match=r"needs the network.*No route"):
        command(NOTE, writer=str(tiny), out=tmp_path / "out", **student)
    assert not list(tmp_path.iterdir())


def test_a_recipe_without_questions_needs_no_writer(tmp_path, capfd):
    factloom.prepare(NOTE, recipe="plain", out=tmp_path / "m.jsonl")
    assert "will write" not in capfd.readouterr().err
