"""The command line's contract: its JSON, its exit statuses and its treatment of users' text."""

import inspect
import io
import os
import subprocess
import sys
from importlib.metadata import version

import pytest
from typer.main import get_command

import factloom
from factloom.commands.cli.commands import app
from factloom.model.loading import open_model

BRIEF = ("--set", "epochs=1", "--set", "evaluation.max_answer_tokens=12")


@pytest.mark.draws
def test_teach_eval_ask_and_report(cli, tiny, documents, questions, tmp_path, monkeypatch):
    taught = cli("teach", documents, "--questions", questions, "--model", tiny, *BRIEF, "--json")
    results, run = taught.json, taught.json["run"]
    assert str(tiny) in taught.stderr
    assert taught.stderr.count("This should take about") == 1
    assert results["before"].keys() >= {"em", "recall", "f1", "contains"}
    assert results["retention"]["loss_before"] != results["retention"]["loss_after"]
    assert results["train_seconds"] > 0

    assert cli("eval", run, "--questions", questions, "--json").json == results["after"]
    assert "4 questions" in cli("eval", tiny, "--questions", questions).stdout

    answers = [cli("ask", run, question).stdout for question in ("Who?", "When was it?")]
    monkeypatch.setattr(sys, "stdin", io.StringIO("Who?\n\nWhen was it?\n"))
    assert cli("ask", run).stdout == "".join(answers)

    report = tmp_path / run / "report.html"
    page = report.read_text()
    report.unlink()
    assert cli("report", run).status == 0
    assert report.read_text() == page


def test_demo_ends_with_a_table(cli, tiny):
    done = cli("demo", "--model", tiny, *BRIEF, "--out", "my run")
    assert "usable questions" in done.stderr
    assert "also test questions" not in done.stderr
    shown = done.stdout
    assert all(part in shown for part in ("As served:", "Search alone", "48 test questions"))
    assert "factloom ask 'my run'" in shown


def test_preview_shows_what_teach_trains_on(cli, tiny, documents, questions, batches):
    assert "No writer has run" in cli("preview", documents).stdout
    cli("prepare", documents, "--out", "m.jsonl")
    given = "--questions", questions, "--material", "m.jsonl", "--model", tiny
    shown = cli("preview", documents, *given, "--json").json
    assert shown["documents"][0].keys() >= {"id", "title", "text"}
    assert shown["questions"][2]["answers"] == ["40 metres", "40"]

    cli("teach", documents, "--model", tiny, *BRIEF, "--set", "replay.share=0")
    trained = [open_model(tiny).tokenizer.text(tokens) for batch in batches[:3] for tokens in batch]
    assert shown["stages"][0]["texts"] == trained[:8]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["missing.md"], "missing.md does not exist"),
        (["empty.md"], "empty.md is empty"),
        (["hollow"], "hollow holds no documents"),
        (["broken.jsonl"], "broken.jsonl, line 1: not valid JSON"),
        (["body.csv"], 'the column "text" is missing'),
        (["good.md", "--questions", "documents.jsonl"], 'the column "question" is missing'),
        (["good.md", "--examples", "missing.jsonl"], "missing.jsonl does not exist"),
        (["good.md", "--questions", "hollow"], "hollow cannot be read"),
        (["good.md", "--set", "epoch=3"], 'unknown key "epoch"'),
        (["good.md", "--set", "epochs"], "KEY=VALUE"),
        (["good.md", "--set", "data=examples"], "--examples"),
        (["good.md", "--recipe", "best"], 'Unknown recipe "best"'),
        (["good.md", "--model", "./nowhere"], "./nowhere does not exist"),
        (["good.md", "--model", "not a model"], '"not a model" could not be loaded'),
        (["good.md", "--model", "nobody/nothing"], '"nobody/nothing" could not be loaded'),
        (["good.md", "--resume"], "--out"),
        (["good.md", "--device", "cuda"], '--device is auto or cpu on this machine, not "cuda"'),
        (["good.md", "--minutes", "0"], "a number above 0"),
        (["good.md", "--minutes", "9", "--set", "epochs=2"], "Give one"),
        (["good.md", "--out", "good.md/run"], "cannot be written"),
    ],
)
def test_a_mistake_exits_2_with_its_cause_and_leaves_nothing(
    cli, tiny, documents, questions, tmp_path, batches, monkeypatch, words, cause
):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    for name, text in {"good.md": "Ana ran.", "empty.md": "", "broken.jsonl": "{"}.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "body.csv").write_text("body\nAna ran.")
    (tmp_path / "hollow").mkdir()
    before = set(tmp_path.rglob("*"))
    failed = cli("teach", "--model", tiny, *words)
    assert (failed.status, failed.stdout, batches) == (2, "", [])
    assert cause in failed.stderr
    assert set(tmp_path.rglob("*")) == before


def test_users_text_stays_text_in_the_terminal(cli, jsonl):
    title = "[bold]x[/i] :smile: \x1b[2J"
    shown = cli("preview", jsonl("d.jsonl", [{"title": title, "text": "Ana Roe ran {far}."}]))
    assert "[bold]x[/i] :smile: \\x1b[2J" in shown.stdout
    assert "\x1b" not in shown.stdout


@pytest.mark.parametrize(
    "words", [["--help"], ["teach", "nosuch/"], ["preview", "documents.jsonl"]]
)
def test_help_a_typo_and_preview_do_not_import_torch(documents, words):
    command = [sys.executable, "-X", "importtime", "-m", "factloom", *words]
    finished = subprocess.run(command, cwd=documents.parent, capture_output=True, text=True)
    assert finished.returncode == (2 if "teach" in words else 0)
    imported = {line.split("|")[-1].strip() for line in finished.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "transformers", "matplotlib"}
    assert ("factloom.run.settings" in imported) == ("preview" in words)


def test_an_output_encoding_that_lacks_a_letter_is_no_crash(jsonl):
    command = [
        sys.executable,
        "-m",
        "factloom",
        "preview",
        jsonl("d.jsonl", [{"text": "Zoë ran."}]),
    ]
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert b"Zo\\xeb ran." in subprocess.check_output(command, env=environment)


def test_version(cli):
    assert cli("--version").stdout == f"factloom {version('factloom')}\n"


def test_every_public_name_resolves():
    assert [getattr(factloom, name).__name__ for name in factloom.__all__] == factloom.__all__


@pytest.mark.parametrize("command", get_command(app).commands.values(), ids=lambda each: each.name)
def test_a_flag_has_help_and_the_default_of_its_parameter(command):
    function = getattr(
        factloom, {"ask": "load", "eval": "evaluate"}.get(command.name, command.name)
    )
    parameters = inspect.signature(function).parameters
    own = {"as_json", "question", "runs", "more_data"} | {"writer"} - parameters.keys()
    assert all(flag.help or flag.hidden for flag in command.params)
    for flag in (each for each in command.params if each.name not in own):
        default = inspect.Parameter.empty if flag.required else flag.default
        assert parameters[flag.name].default == default, flag.name
