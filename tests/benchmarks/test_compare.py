"""The comparison engine, through `compare`."""

import json
from statistics import fmean

import pytest

import factloom
from factloom.benchmarks import comparing
from factloom.run.folder import RunFiles

BRIEF = {"evaluation.max_answer_tokens": 12}


@pytest.fixture
def compare(tiny, documents, questions, tmp_path):
    def run(*arms, settings=(), **options):
        chosen = BRIEF | {"epochs": 10} | dict(settings)
        common = {"questions": questions, "model": tiny, "out": tmp_path / "out"}
        return factloom.compare(documents, arms=arms, settings=chosen, **common, **options)

    return run


def test_equal_compute_counts_a_sam_step_twice_and_stretches_all_stages(compare, examples):
    arms = compare("plain", "paper", "default", examples=examples).arms
    plain, paper, default = (arms[name].means for name in arms)
    assert paper["train_steps"] == pytest.approx(plain["train_steps"] / 2, abs=2)
    for other in (paper, default):
        assert other["train_tokens"] == pytest.approx(plain["train_tokens"], rel=0.08)


def test_equal_steps(compare):
    arms = compare("base", "plain", "paper", "default", equal="steps", settings={"epochs": 2}).arms
    assert [arm.means["train_steps"] for arm in arms.values()] == [0, 4, 4, 4]
    assert arms["paper"].means["train_tokens"] > 2 * arms["plain"].means["train_tokens"]
    assert [arm.against for arm in arms.values()] == ["plain", None, "plain", "plain"]


@pytest.mark.draws
def test_the_table_is_the_mean_of_its_runs_in_every_form(compare, tmp_path):
    paper = compare("plain", "paper", seeds=2).arms["paper"]
    out = tmp_path / "out"
    runs = [factloom.Run(out / "paper" / f"seed-{seed}").results for seed in (0, 1)]
    assert runs[0].retention != runs[1].retention
    assert paper.means["general_loss"] == fmean(run.retention.loss_after for run in runs)
    assert paper.scores.n == 8

    stored = json.loads((out / "comparison.json").read_text())
    assert stored["arms"]["paper"]["means"] == paper.means
    for name in ("comparison.txt", "comparison.md", "report.html"):
        assert f"{paper.means['train_tokens']:,.0f}" in (out / name).read_text()


def test_starting_again_trains_only_what_is_missing(compare, batches):
    first = compare("plain")
    batches.clear()
    assert compare("plain") == first
    assert not batches
    compare("plain", seeds=2)
    assert len(batches) == first.arms["plain"].means["train_steps"]


def test_finished_runs_with_other_settings_are_refused_before_any_training(compare, batches):
    compare("plain")
    batches.clear()
    with pytest.raises(factloom.UserError, match=r"stages\.0\.warmup was 0\.05"):
        compare("plain", "paper", settings={"warmup": 0.5})
    assert not batches


def test_an_interrupted_comparison_goes_on(compare, tmp_path, monkeypatch):
    def interrupt(_files):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(RunFiles, "read_log", interrupt)
        with pytest.raises(KeyboardInterrupt):
            compare("plain")
    with pytest.raises(factloom.UserError, match="unfinished"):
        factloom.report(tmp_path / "out")
    assert compare("plain").arms["plain"].means["train_steps"] == 20


def test_models_are_kept_only_when_asked_for(compare, tmp_path):
    compare("plain")
    compare("plain", "paper", keep_models=True)
    row = RunFiles(tmp_path / "out/paper/seed-0").read_answers()[0]
    assert (
        factloom.load(tmp_path / "out/paper/seed-0", mode="memory").ask(row.question) == row.after
    )
    with pytest.raises(factloom.UserError, match="kept no model"):
        factloom.load(tmp_path / "out/plain/seed-0")


def test_the_command_prints_its_estimate_first_and_json_last(cli, tiny, documents, questions):
    words = [documents, "--questions", questions, "--model", tiny, "--set", "epochs=2", "--json"]
    finished = cli("compare", *words, "--arms", "plain, default")
    assert finished.stderr.index("Estimated") < finished.stderr.index("Run 1 of 2")
    assert finished.json["arms"]["default"].keys() >= {"em", "f1", "train_tokens", "train_seconds"}
    assert cli("compare", *words, "--arms", "plain,plain").status == 2
    assert cli("compare", *words, "--arms", "plain", "--seeds", "0").status == 2
    assert "in use" in cli("compare", *words, "--arms", "plain", "--out", ".").stderr


def test_kept_runs_from_other_code_or_material_are_named(compare, documents, tmp_path, monkeypatch):
    def warnings(**options):
        notes = compare("default", settings={"epochs": 1}, **options).notes
        return [note for note in notes if "default (seed 0)" in note]

    assert warnings() == warnings() == []
    material = factloom.prepare(documents, out=tmp_path / "m.jsonl")
    assert warnings(material=material) == []
    material.write_text(material.read_text().replace('"answer": "1888"', '"answer": "1901"'))
    assert ["from other material" in each for each in warnings(material=material)] == [True]
    monkeypatch.setattr(comparing, "code_digest", lambda: "another")
    assert ["by other code" in each for each in warnings()] == [True]


def test_the_rivals_are_offered_by_name(compare):
    comparison = compare("base", "search", "open-book")
    assert [arm.means["train_steps"] for arm in comparison.arms.values()] == [0, 0, 0]
    assert [arm.means.get("search_hits") for arm in comparison.arms.values()] == [None, 100, None]
    assert sum("The rival is search by words alone" in each for each in comparison.notes) == 1
    assert comparison.scorer == "strict"
