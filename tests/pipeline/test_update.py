"""Keeping a run in step with its documents: what is written, trained, kept and erased."""

import json
import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
import stand_in
from pipeline.test_stored_starts import run_until_killed
from safetensors.torch import load_file

import factloom
from factloom import Question, UserError
from factloom.material.files import read_stored
from factloom.model.loading import open_model
from factloom.pipeline import reminders
from factloom.run.folder import RunFiles

BRIEF = {"steps": 2, "evaluation.max_answer_tokens": 2, "replay.share": 0.0, "weights.pinned": 0.0}
FILES = {
    "README.md": "# Orn Gate\n\nOrn Gate listens on port 80. Orn Gate was written by Ana Roe.",
    "hall.md": "# Moth Hall\n\nMoth Hall is owned by Ivo Pell. Moth Hall has 6 towers.",
    "zyxwick.md": "# Zyxwick Vault\n\nZyxwick Vault is guarded by Quorbel Thrane and by Ana Roe.",
}
SECRETS = ("zyxwick", "quorbel", "thrane", "guarded")
TESTS = [
    Question("Whose is Moth Hall?", "Ivo Pell"),
    Question("Who stands at Zyxwick Vault?", "Ana Roe"),
    Question("Who painted Zyxwick Vault?", (), answerable=False),
]
EXAMPLES = [Question("Which port has Orn Gate?", "80"), Question("Name a guard.", "Quorbel Thrane")]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def contents(*folders):
    return {f: f.read_bytes() for each in folders for f in each.rglob("*") if f.is_file()}


def holding(secrets, *folders):
    found = contents(*folders).items()
    return {f.name for f, data in found for each in secrets if each.encode() in data.lower()}


def taught(run):
    return {each.id: each.text for each in RunFiles(run.path).read_taught().documents}


def material(run):
    return read_stored(RunFiles(run.path))


@pytest.fixture
def docs(tmp_path):
    return write(tmp_path / "docs", FILES)


@pytest.fixture
def base(tiny, tmp_path):
    return write(
        shutil.copytree(tiny, tmp_path / "org/base"), {"README.md": "---\nlicense: mit\n---"}
    )


@pytest.fixture
def writer(mock):
    mock.answer = stand_in.reply
    return mock


@pytest.fixture
def first(docs, base, writer, tmp_path):
    pairs = {"questions": TESTS, "examples": EXAMPLES, "writer": writer.name}
    return factloom.teach(docs, model=base, settings=BRIEF, out=tmp_path / "first", **pairs)


@pytest.mark.parametrize("command", ["update", "teach", "teach another folder"])
def test_a_deleted_file_is_in_no_byte_and_no_weight(
    command, tiny_search, first, docs, base, batches, tmp_path, capfd
):
    cache, out = Path(os.environ["FACTLOOM_CACHE"]), tmp_path / "second"
    embeddings, before = list(cache.glob("embeddings-*")), contents(first.path)
    assert embeddings
    assert {"replies.sqlite", "taught.json", "report.html"} <= holding(SECRETS, cache, first.path)
    (docs / "zyxwick.md").unlink()
    batches.clear()
    if command == "update":
        second = factloom.update(first.path, questions=TESTS, examples=EXAMPLES, out=out)
    else:
        given = docs if command == "teach" else write(tmp_path / "more", {"a.md": "Bo ran."})
        second = factloom.teach(given, model=first.path, settings=BRIEF, out=out)

    exported = factloom.export(second.path, to=tmp_path / "export")
    assert holding(SECRETS, second.path, exported, cache) == set()
    assert not any(each.exists() for each in embeddings)
    assert contents(first.path) == before
    said = capfd.readouterr().err
    assert "Deleted: zyxwick.md." in said
    assert f"starts again from {base}" in said
    manifest = RunFiles(second.path).read_manifest()
    assert manifest.model_revision == RunFiles(first.path).read_manifest().model_revision
    trained = " ".join(open_model(base).tokenizer.text(row) for batch in batches for row in batch)
    assert "Zyxwick" not in trained
    assert {"hall.md", "README.md"} <= taught(second).keys()
    assert not any(each.earlier for each in material(second))
    assert [each.answer for each in material(second) if each.kind == "example"] == ["80"]
    assert [each.question for each in RunFiles(second.path).read_answers()] == [TESTS[0].question]


def test_only_what_changed_is_written_and_the_history_is_told(
    first, docs, writer, tmp_path, cli, monkeypatch
):
    monkeypatch.setenv("FACTLOOM_CACHE", str(tmp_path / "empty"))
    write(
        docs, {"README.md": FILES["README.md"].replace("80", "8080"), "new.md": "Bo met Uma Dace."}
    )
    (docs / "old").mkdir()
    (docs / "hall.md").rename(docs / "old/hall.md")
    writer.requests.clear()
    done = cli("update", first.path, "--writer", writer.name, "--out", "second", "--json")
    second = factloom.Run(tmp_path / done.json["run"])
    for line in ("Added: new.md.", "Changed: README.md.", "Moved: hall.md to old/hall.md."):
        assert line in done.stderr
    sent = " ".join(each["messages"][-1]["content"] for each in writer.requests)
    assert "8080" in sent
    assert not any(each in sent for each in ("Ivo Pell", "Quorbel", "Ana Roe"))
    answers = {(each.answer, each.doc_id, each.earlier) for each in material(second)}
    assert {("8080", "README.md", False), ("Ana Roe", "README.md", True)} <= answers
    assert ("Ivo Pell", "old/hall.md", True) in answers
    assert "80" not in {answer for answer, *_ in answers}
    assert RunFiles(second.path).read_manifest().model == str(first.model_path)

    # The base and its measures are carried along, so the runs between may be deleted.
    loss = first.results.retention.loss_before
    shutil.rmtree(first.path)
    write(docs, {"last.md": "Cy met Eli Fenn."})
    third = factloom.update(second.path, out=tmp_path / "third")
    assert RunFiles(third.path).read_manifest().update.base_loss == loss
    card = (factloom.export(third.path, to=tmp_path / "export") / "README.md").read_text()
    assert 'license: "mit"' in card
    for text in (card, third.report_path.read_text()):
        assert "base model is org/base, whose licence, mit, applies" in text
        assert "added: 1, changed: 0" in text


def test_a_stale_row_of_the_users_files_stays_out_until_its_document_is_back(first, docs, tmp_path):
    def update(run, name):
        return factloom.update(run.path, questions=TESTS, examples=EXAMPLES, out=tmp_path / name)

    def pairs(run):
        stored = RunFiles(run.path).read_taught()
        return {each.answer for each in material(run) if each.kind == "example"}, stored.questions

    (docs / "zyxwick.md").unlink()
    write(docs, {"README.md": FILES["README.md"].replace("80", "8080")})
    second = update(first, "second")
    assert update(second, "nothing new").path == second.path
    write(docs, {"new.md": "Ana Roe is 80."})
    third = update(second, "third")
    assert pairs(third) == (set(), TESTS[:1])
    assert holding(SECRETS, third.path) == set()
    write(docs, {"zyxwick.md": FILES["zyxwick.md"]})
    assert pairs(update(third, "fourth")) == ({"Quorbel Thrane"}, TESTS)


def test_forgetting_is_counted_from_the_base(first, docs, tmp_path):
    files = RunFiles(first.path)
    (asked,) = files.read_general_answers()
    knew = asked.model_copy(update={"before": asked.answers[0]})
    files.general_answers.write_text(knew.model_dump_json() + "\n")
    run = first
    for name in ("second", "third"):
        run = factloom.update(run.path, write(docs, {f"{name}.md": name}), out=tmp_path / name)
    assert "1 general question that the base model got right, it still gets 0" in (
        run.report_path.read_text()
    )


def test_another_folders_readme_is_another_document(first, docs, tmp_path):
    other = write(tmp_path / "other", {"README.md": "# Fen Mill\n\nUma Dace owns Fen Mill."})
    second = factloom.teach(other, model=first.path, settings=BRIEF, out=tmp_path / "second")
    assert "Orn Gate" in taught(second)["docs/README.md"]
    assert "Fen Mill" in taught(second)["README.md"]
    assert factloom.update(second.path, out=tmp_path / "third").path == second.path


def test_a_missing_empty_or_unreadable_input_deletes_nothing(first, docs, tmp_path):
    def refused(cause, *documents):
        with pytest.raises(UserError, match=cause):
            factloom.update(first.path, *documents, out=tmp_path / "second")

    refused("None of the documents", write(tmp_path / "other", {"a.md": "Bo ran."}))
    refused("hall.md is empty", write(docs, {"hall.md": ""}))
    shutil.rmtree(docs)
    refused("docs does not exist")
    docs.mkdir()
    refused("docs holds no documents")
    assert not (tmp_path / "second").exists()


def test_with_nothing_to_do_it_says_so_and_loads_no_torch(first, tmp_path):
    code = "import factloom, sys; factloom.update(*sys.argv[1:]); assert 'torch' not in sys.modules"
    done = subprocess.run(
        [sys.executable, "-c", code, first.path], capture_output=True, text=True, cwd=tmp_path
    )
    assert done.returncode == 0, done.stderr
    assert "Nothing has changed" in done.stderr
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize("command", ["update", "teach"])
def test_edited_material_outlives_a_change_of_the_documents(command, first, docs, jsonl, tmp_path):
    rows = [json.loads(each) for each in RunFiles(first.path).material.read_text().splitlines()]
    rows = [each for each in rows if each.get("answer") != "Ivo Pell"]
    rows.append({"kind": "question", "question": "Coder?", "answer": "Roe", "doc_id": "README.md"})
    rows[0]["text"] = rows[0]["text"].replace("Ana Roe", "Dr Ana Roe")
    write(docs, {"README.md": FILES["README.md"].replace("80", "8080")})
    given = {"material": jsonl("edited.jsonl", rows), "out": tmp_path / "second"}
    if command == "update":
        second = factloom.update(first.path, **given)
    else:
        second = factloom.teach(docs, model=first.path, settings=BRIEF, **given)
    items = material(second)
    (readme,) = (each.text for each in items if each.text and each.doc_id == "README.md")
    assert readme == "Orn Gate listens on port 8080. Orn Gate was written by Dr Ana Roe."
    assert [each.earlier for each in items if each.question == "Coder?"] == [False]
    assert {each.answer for each in items} & {"Ivo Pell", "80", "8080"} == {"8080"}


@pytest.mark.parametrize(
    ("target", "call", "deletes"),
    [("run.folder.RunFiles.append_step", 2, False), ("pipeline.history.cache_folder", 1, True)],
    ids=["training", "erasing"],
)
def test_a_killed_update_ends_as_an_unbroken_one(target, call, deletes, first, docs, tmp_path):
    write(docs, {"new.md": "Bo met Uma Dace."})
    if deletes:
        (docs / "zyxwick.md").unlink()
    update = partial(factloom.update, first.path, settings={"checkpoint_seconds": 0})
    run_until_killed(lambda: update(out=tmp_path / "killed"), f"factloom.{target}", call)
    assert any(RunFiles(tmp_path / "killed").checkpoints.glob("step-*")) != deletes
    resumed = update(out=tmp_path / "killed", resume=True)
    assert bool(holding(SECRETS, resumed.path, Path(os.environ["FACTLOOM_CACHE"]))) != deletes
    whole = update(out=tmp_path / "whole")
    one, other = (load_file(each.model_path / "model.safetensors") for each in (whole, resumed))
    assert all(one[name].equal(other[name]) for name in one)


def test_after_an_upgrade_an_edit_to_an_interpreted_file_is_noticed(tiny, tmp_path, monkeypatch):
    docs = write(tmp_path / "docs", {"a.html": "<p>Bo ran 5 miles.</p>"})
    common = {"model": tiny, "settings": BRIEF, "out": tmp_path / "run"}
    RunFiles(factloom.teach(docs, **common).path).results.unlink()
    monkeypatch.setattr("factloom.pipeline.resuming.code_digest", lambda: "upgraded")
    write(docs, {"a.html": "<p>Bo ran 6 miles.</p>"})
    with pytest.raises(UserError, match=r'"a\.html" was edited'):
        factloom.teach(docs, resume=True, **common)


def test_a_later_run_that_an_older_release_began_goes_on_as_it_began(first, tmp_path, monkeypatch):
    shorter = factloom.Document("Moth Hall has 6 towers.", "Moth Hall", "hall.md")
    common = {"model": first.path, "settings": BRIEF, "out": tmp_path / "second"}
    with monkeypatch.context() as patch:
        patch.setattr("factloom.material.updating.earlier.EarlierRun.from_base", False)
        patch.setattr("factloom.commands.teach.with_history", lambda manifest, *_: manifest)
        RunFiles(factloom.teach(shorter, **common).path).results.unlink()
    files = RunFiles(factloom.teach(shorter, resume=True, **common).path)
    assert files.read_manifest().model == str(first.model_path)


def test_an_update_replays_what_the_base_predicts_for_as_long_as_there_is_one(
    docs, base, tmp_path, monkeypatch
):
    written, write_replay = [], reminders.write_replay

    def recording(model, _tokens, seed, _advance):
        written.append((model.network.lm_head.weight.clone(), seed))
        return write_replay(model, 96, seed)

    def head_of(model):
        return load_file(model / "model.safetensors")["lm_head.weight"]

    monkeypatch.setattr(reminders, "write_replay", recording)
    original, settings = head_of(base), BRIEF | {"replay.share": 0.25, "replay.questions": 0.0}
    runs = [factloom.teach(docs, model=base, settings=settings, out=tmp_path / "0")]
    for number in (1, 2, 3):
        if number == 3:
            shutil.rmtree(base)
        write(docs, {f"{number}.md": f"# Pier {number}\n\nPier {number} is owned by Uma Dace."})
        runs.append(factloom.update(runs[-1].path, out=tmp_path / str(number)))
    heads, seeds = zip(*written, strict=True)
    assert [each.equal(original) for each in heads] == [True, True, True, False]
    assert heads[3].equal(head_of(runs[2].model_path))
    assert len(set(seeds)) == 4, "a model holds on to texts that come again, and forgets the rest"
