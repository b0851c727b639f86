"""Reports, made from a stored run of each format version."""

import json
import re
import shutil
from pathlib import Path

import pytest
from conftest import DOCUMENTS

import factloom
from factloom.material.files import read_stored
from factloom.run.folder import RunFiles
from factloom.run.recipes import load_recipe

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(STORED / "v1/plain/seed-0", tmp_path / "run")


def set_answers(run, outputs, question="Who?"):
    rows = [
        {"question": question, "answers": ["Ana Roe"], "before": "", "after": o} for o in outputs
    ]
    (run / "answers.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def holds(opened, stored):
    """Whether all that was stored is there as it was, beside any newer keys."""
    if isinstance(stored, dict):
        return all(holds(opened[key], value) for key, value in stored.items())
    return opened == stored


@pytest.mark.parametrize("version", ["v1", "v2", "v3", "v4", "v5"])
def test_a_stored_format_still_opens(version, tmp_path):
    (stored_run,) = (STORED / version).glob("*/seed-0")
    run = shutil.copytree(stored_run, tmp_path / "run")
    stored = json.loads((run / "results.json").read_text())
    opened = factloom.Run(run).results.model_dump(mode="json")
    assert holds(opened, stored)
    assert opened["scorer"] == opened["after"]["scorer"] == stored.get("scorer", "squad")
    assert load_recipe(run / "recipe.toml").stages[0].steps == stored["train_steps"]
    assert "Who made Vell Bridge?" in factloom.report(run).read_text()
    assert (
        stored_run.parent.name
        in factloom.report(STORED / version, out=tmp_path / "all.html").read_text()
    )


def test_a_run_whose_log_was_deleted_has_a_report_without_curves(run):
    assert "Training loss" in factloom.report(run).read_text()
    (run / "metrics.jsonl").unlink()
    assert "Training loss" not in factloom.report(run).read_text()


def test_an_old_run_keeps_its_scorer_and_says_so(run):
    assert "by SQuAD&#39;s scorer" in factloom.report(run).read_text()


def test_what_a_stored_run_taught_can_be_read():
    taught = RunFiles(STORED / "v2/default/seed-0").read_taught()
    assert taught.documents[1] == factloom.Document(**DOCUMENTS[1])
    assert taught.questions[2].answers == ("40 metres", "40")


def test_stored_material_can_be_read_and_its_drills_are_questions():
    items = read_stored(RunFiles(STORED / "v3/default/seed-0"))
    assert items[0].text == DOCUMENTS[0]["text"]
    assert items[1].question == 'When was "Vell Bridge" built?'


def test_a_newer_format_is_refused(run):
    manifest = json.loads((run / "manifest.json").read_text())
    (run / "manifest.json").write_text(json.dumps(manifest | {"format_version": 99}))
    with pytest.raises(factloom.UserError, match="newer factloom"):
        factloom.report(run)


@pytest.mark.draws
def test_a_report_is_one_file_and_users_text_stays_text(run):
    set_answers(run, ["<img src=x onerror=alert(1)>"], question="<script>{{ 7 * 7 }}</script>")
    page = factloom.report(run).read_text()
    assert "&lt;script&gt;{{ 7 * 7 }}&lt;/script&gt;" in page
    assert "<script" not in page
    sources = re.findall(r'<\w+ [^>]*?(?:src|href)="?([^\s">]+)', page)
    assert sources
    assert all(source.startswith("data:image/svg") for source in sources)


@pytest.mark.draws
def test_several_runs_are_paired_with_the_first(run, tmp_path):
    other = shutil.copytree(run, tmp_path / "_$other^$")
    set_answers(run, ["Ana Roe", "no", "no", "no"])
    set_answers(other, ["Ana Roe", "Ana Roe", "Ana Roe", "no"])
    page = factloom.report(run, other, out=tmp_path / "both.html").read_text()
    assert "<td>+50.0 <span" in page

    set_answers(other, ["Ana Roe"], question="Who else?")
    page = factloom.report(run, other, out=tmp_path / "both.html").read_text()
    assert "Not asked what" in page
    assert "Δ EM" not in page


def test_a_report_overwrites_only_a_report(run, tmp_path):
    (tmp_path / "mine.html").write_text("mine")
    with pytest.raises(factloom.UserError, match="not a factloom report"):
        factloom.report(run, out=tmp_path / "mine.html")
    assert (tmp_path / "mine.html").read_text() == "mine"


@pytest.mark.parametrize(
    ("removed", "cause"), [("results.json", "unfinished"), ("manifest.json", "not a factloom run")]
)
def test_a_folder_that_is_no_finished_run_is_named(run, removed, cause):
    (run / removed).unlink()
    with pytest.raises(factloom.UserError, match=cause):
        factloom.report(run)
