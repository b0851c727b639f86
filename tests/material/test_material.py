"""The prepare step, its file, and teaching from an edited one."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from stand_in import StandInWriter

import factloom
from factloom import Document, Question
from factloom.material.building import prepare_items
from factloom.material.files import read_numbered, write_material
from factloom.material.items import by_document
from factloom.model.loading import open_model
from factloom.read.corpus import Corpus
from factloom.read.sources import gather_corpus
from factloom.run.folder import RunFiles

GOLDEN = Path(__file__).parents[1] / "golden/documents.jsonl"
BRIEF = {"epochs": 2, "evaluation.proxy": False, "evaluation.general_questions": False}


def rows_of(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


@pytest.fixture
def rows(documents, tmp_path):
    return rows_of(factloom.prepare(documents, out=tmp_path / "prepared.jsonl"))


@pytest.fixture
def teach(tiny, documents, tmp_path, batches):
    """Returns the run, and every text that it trained on."""

    def run(out="run", given=documents, **options):
        batches.clear()
        options = {"model": tiny, "settings": BRIEF} | options
        taught = factloom.teach(given, out=tmp_path / out, **options)
        return taught, list(map(open_model(tiny).tokenizer.text, sum(batches, [])))  # noqa: RUF017

    return run


PIECES = [
    *("Ana Roe built it in 1888.", "Owner: Ivo Pell", "See [Lake Orn](orn.md).", "# Care", "Dr."),
    *(
        "| A | B |\n|--|--|\n| [x](y) | 7 |\n| | |",
        "| |\n|-|\n| |",
        "- 5 kg",
        "塔高三十米。",
        "word " * 500,
    ),
    *(" ", "\n", "\n\n", "\t"),
]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join).filter(str.strip))
def test_passages_join_to_the_document_and_every_source_is_a_span_of_it(text):
    document = Document(text, "Orla", "d")
    items = list(prepare_items(Corpus([document]), StandInWriter(), []))
    assert by_document(items)[0][0].document == document
    assert all(item.source.strip() and item.source in text for item in items)


def test_items_are_the_same_after_the_file(tmp_path):
    corpus = gather_corpus(GOLDEN, examples=[Question("Who?\u2028", "Zoë")])
    items = list(prepare_items(corpus, StandInWriter(), []))
    assert write_material(tmp_path / "m.jsonl", items).count == len(items)
    assert [item for _, item in read_numbered(tmp_path / "m.jsonl")] == items


@pytest.mark.parametrize("version", [3, 4])
def test_a_stored_drill_is_the_question_that_it_shows_and_yours_once_edited(version, jsonl):
    rows = rows_of(Path(__file__).parents[1] / f"stored/v{version}/default/seed-0/material.jsonl")
    drills = [row for row in rows if "drill" in row]
    drills[0]["answer"] = "1901"
    items = [item for _, item in read_numbered(jsonl("m.jsonl", drills))]
    assert [(i.question, i.answer, i.source) for i in items] == [
        (row["question"], row["answer"], row["source"]) for row in drills
    ]
    assert [each.by for each in items] == ["user"] + ["rules"] * 5


def test_prepared_material_teaches_just_what_teach_would(teach, examples, tmp_path):
    path = factloom.prepare(GOLDEN, examples=examples, out=tmp_path / "m.jsonl")
    direct, expected = teach("direct", GOLDEN, examples=examples)
    assert teach("given", GOLDEN, material=path)[1] == expected
    assert teach("twice", GOLDEN, material=path, examples=examples)[1] == expected
    assert RunFiles(direct.path).material.read_bytes() == path.read_bytes()


def test_edited_added_and_removed_rows_are_what_is_trained(teach, rows, jsonl):
    year = next(row for row in rows if row.get("answer") == "1888")
    year.update(answer=1901, by=None)
    rows[0]["text"] = "Vell Bridge is green."
    rows = [row for row in rows if row["doc_id"] != "c"]
    rows.append({"kind": "question", "question": "Who sweeps it?", "answer": "Bo Lind"})
    run, trained = teach(material=jsonl("edited.jsonl", rows))
    assert trained.count(f"Question: {year['question']}\nAnswer: 1901") == 2 * 3
    assert {
        "Vell Bridge\nVell Bridge is green.",
        "Question: Who sweeps it?\nAnswer: Bo Lind",
    } < set(trained)
    assert not any(text.endswith("Answer: 1888") or "Moth Hall" in text for text in trained)
    remarks = " ".join(RunFiles(run.path).read_manifest().remarks)
    assert "3 edited or added by you" in remarks
    assert 'the first "c"' in remarks


def test_a_later_run_rehearses_the_stored_material_with_its_edits(teach, rows, jsonl):
    next(row for row in rows if row.get("answer") == "1888")["answer"] = "1901"
    first, _ = teach("first", material=jsonl("edited.jsonl", rows))
    new, settings = Document("Bo Lind ran."), BRIEF | {"epochs": 4}
    _, trained = teach("second", new, model=first.path, settings=settings)
    assert any(text.endswith("Answer: 1901") for text in trained)
    assert not any(text.endswith("Answer: 1888") for text in trained)


def test_a_run_without_questions_is_rehearsed_with_them(teach):
    first, _ = teach("first", recipe="plain")
    settings = BRIEF | {"epochs": 4}
    _, trained = teach("second", Document("Bo Lind ran."), model=first.path, settings=settings)
    assert any(text.endswith("Answer: 1888") for text in trained)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"kind": "question", "ques', "not valid JSON"),
        ("[1]", "not a JSON object"),
        ('{"question": "Who?", "answer": "Bo"}', '"kind" is missing'),
        (
            '{"kind": "poem", "text": "Hi"}',
            "should be 'passage', 'restatement', 'question' or 'example'",
        ),
        ('{"kind": "question", "question": "Who?", "answer": " "}', 'needs "answer"'),
        ('{"kind": "question", "question": "Who?", "answer": ["Bo"]}', "should be a valid string"),
        ('{"kind": "question", "question": "Who?", "anwser": "Bo"}', 'unknown key "anwser"'),
        (
            '{"kind": "question", "question": "Who?", "answer": "Bo", "text": "x"}',
            'no use for "text"',
        ),
        ('{"kind": "passage", "text": "Hi", "doc_id": "z"}', '"z" is not among those given'),
        (
            '{"kind": "passage", "text": "Hi", "doc_id": "a", "source": "Hi"}',
            "is not in the document",
        ),
        ('{"kind": "passage", "text": "Hi", "doc_id": "a", "title": "Other"}', "different titles"),
    ],
)
def test_a_damaged_or_foreign_row_is_named_before_any_training(
    cli, tiny, documents, rows, tmp_path, batches, line, cause
):
    lines = list(map(json.dumps, rows))
    (tmp_path / "m.jsonl").write_text("\n".join([*lines[:2], "", line, *lines[2:]]))
    failed = cli("teach", documents, "--material", "m.jsonl", "--model", tiny, "--out", "run")
    assert (failed.status, batches) == (2, [])
    assert "m.jsonl, line 4: " in failed.stderr
    assert cause in failed.stderr
    assert not (tmp_path / "run").exists()


def test_material_that_a_recipe_cannot_use_is_refused(teach, rows, jsonl, tiny_folder):
    questions = jsonl("m.jsonl", [row for row in rows if row["kind"] == "question"])
    with pytest.raises(factloom.UserError, match="nothing to train on"):
        teach(material=questions, recipe="plain")
    long = jsonl("long.jsonl", [{"kind": "question", "question": "Why?", "answer": "so " * 60}])
    with pytest.raises(factloom.UserError, match=r"Question 1 .* the model takes 48"):
        teach(material=long, model=tiny_folder("gpt2", max_position_embeddings=48))


def test_the_command_writes_a_new_file_only_and_windows_may_save_it_again(cli, documents, tmp_path):
    assert cli("prepare", documents, "--out", "m.jsonl", "--json").json == {"material": "m.jsonl"}
    path = tmp_path / "m.jsonl"
    shown = cli("preview", documents, "--material", path, "--json").json["stages"]
    saved = b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n")
    path.write_bytes(saved)
    assert cli("preview", documents, "--material", path, "--json").json["stages"] == shown
    assert "may hold your edits" in cli("prepare", documents, "--out", path).stderr
    assert path.read_bytes() == saved


def test_material_beside_the_documents_is_not_read_as_one(tmp_path):
    (tmp_path / "note.md").write_text("Ana Roe built it in 1888.")
    factloom.prepare(tmp_path, out=tmp_path / "material.jsonl")
    shown = factloom.preview(tmp_path)
    assert [each.id for each in shown.documents] == ["note.md"]
    assert "material.jsonl: factloom's own material" in shown.remarks[0]
