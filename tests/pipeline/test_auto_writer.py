"""What `--writer auto` chooses, and what it says of its choice."""

import pytest

import factloom
from factloom import Document
from factloom.console import Narrator
from factloom.models import devices
from factloom.pipeline import auto_writer
from factloom.pipeline.auto_writer import choose_writer

NOTE = [Document("Vell Bridge was built in 1888.")]


@pytest.fixture(autouse=True)
def roomy_machine(monkeypatch, chatty):
    monkeypatch.delenv("FACTLOOM_WRITER")
    monkeypatch.setattr(auto_writer, "LOCAL_WRITER", str(chatty))
    monkeypatch.setattr(devices, "total_memory", lambda _: 2**40)


def test_each_obstacle_leads_to_the_rules_and_is_named(chatty, tiny, monkeypatch, capfd):
    def chosen(documents=NOTE, taught=None):
        return choose_writer(documents, taught, Narrator()), " ".join(
            capfd.readouterr().err.split()
        )

    def refused_for(cause, **given):
        name, said = chosen(**given)
        return name == "rules" and cause in said

    assert chosen()[0] == str(chatty)
    assert refused_for("would take roughly", documents=NOTE * 100_000)
    assert refused_for("so small a model", taught=str(tiny))
    monkeypatch.setattr(auto_writer, "LOCAL_WRITER", "./nowhere")
    assert refused_for("could not be downloaded")
    monkeypatch.setattr(devices, "total_memory", lambda _: 2**32)
    assert refused_for("GiB of memory")
    monkeypatch.setenv("FACTLOOM_WRITER", "mine")
    assert chosen() == ("mine", "")


def test_a_writer_that_nobody_asked_for_may_write_nothing(tmp_path, capfd):
    path = factloom.prepare(NOTE, out=tmp_path / "m.jsonl")
    assert len(path.read_text().splitlines()) == 1
    assert "No question covers 1 of 1" in capfd.readouterr().err


def test_a_recipe_without_questions_needs_no_writer(tmp_path, capfd):
    factloom.prepare(NOTE, recipe="plain", out=tmp_path / "m.jsonl")
    assert "will write" not in capfd.readouterr().err
