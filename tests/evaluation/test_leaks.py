"""Test questions are kept out of training, and those that get in are counted."""

import shutil

import pytest
from conftest import DOCUMENTS

import factloom
from factloom import Document, Question
from factloom.evaluation.leaks import find_repeats
from factloom.model.loading import open_model
from factloom.run.folder import RunFiles

BRIEF = {"epochs": 4, "evaluation.max_answer_tokens": 4, "evaluation.general_questions": False}
BRIEF |= {"replay.share": 0, "weights.pinned": 0}


@pytest.fixture
def notes(tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/mills.csv").write_text("name,owner\nFen Mill,Uma Dace\n")
    (tmp_path / "notes/bridge.md").write_text("Ana Roe built it.")
    (tmp_path / "notes/questions.csv").write_text("question,answer\nWhose is the mill?,Uma Dace\n")
    return tmp_path / "notes"


@pytest.mark.parametrize("text", ["*", "question", None])
def test_the_test_file_among_the_documents_is_left_out_with_a_word(notes, text):
    given = [notes / "bridge.md", notes / "../notes/questions.csv"]
    options = {"questions": notes / "questions.csv", "columns": {"text": text} if text else {}}
    shown = factloom.preview(given, **options)
    assert [each.id for each in shown.documents] == ["bridge.md"]
    assert "questions.csv: holds the test questions" in shown.remarks[0]
    with pytest.raises(factloom.UserError, match="holds the test questions"):
        factloom.preview(given[1], **options)


def test_a_copy_of_the_test_file_is_named_as_a_leak(notes):
    shutil.copy(notes / "questions.csv", notes / "old.csv")
    options = {"questions": notes / "questions.csv", "columns": {"text": "*"}}
    remarks = factloom.preview(sorted(notes.iterdir()), **options).remarks
    assert any(
        'word for word in the documents, the first "Whose is the mill?"' in r for r in remarks
    )


def test_a_table_of_texts_beside_their_questions_still_serves_as_both(jsonl):
    both = jsonl("both.jsonl", [{"text": "Bo ran.", "question": "Who was it?", "answer": "Bo"}])
    assert [each.text for each in factloom.preview(both, questions=both).documents] == ["Bo ran."]


def test_an_earlier_runs_examples_are_not_rehearsed_once_they_are_the_test(
    tiny, documents, examples, tmp_path, batches, capfd
):
    first = factloom.teach(
        documents, examples=examples, model=tiny, settings=BRIEF, out=tmp_path / "a"
    )
    batches.clear()
    asked = [Question("how many towers has Moth Hall", "six"), Question("Who was it?", "Bo")]
    second = factloom.teach(
        Document("Bo ran."), questions=asked, model=first.path, settings=BRIEF, out=tmp_path / "b"
    )
    trained = "\n".join(
        open_model(tiny).tokenizer.text(each) for batch in batches for each in batch
    )
    assert "Where is Lake Orn?" in trained
    assert "How many towers has Moth Hall?" not in trained
    assert "an earlier run trained on 1 test question" in capfd.readouterr().err
    assert second.results.leaks.share == 50


def test_a_question_that_the_writer_nearly_wrote_is_counted_and_scored_apart(tiny, tmp_path):
    asked = [
        Question("When was Vell Bridge built?", "1888"),
        Question("Name its maker.", "Ana Roe"),
    ]
    run = factloom.teach(
        DOCUMENTS[:1], questions=asked, model=tiny, settings=BRIEF, out=tmp_path / "r"
    )
    repeated, fresh = RunFiles(run.path).read_answers()
    assert "built" in repeated.repeats
    assert fresh.repeats is None
    assert (run.results.leaks.share, run.results.leaks.after_without.n) == (50, 1)
    assert "nearly repeat a trained one: 1." in run.report_path.read_text()


@pytest.mark.parametrize(
    ("question", "answer", "repeats"),
    [
        ("who DIRECTED the film salt orchard", "Someone Else", True),
        ('Who directed "Salt Orchard"?', "Ana Roe", True),
        ("Who directed the film Salt Marsh?", "Ivo Pell", False),
        ("Whose work is Salt Orchard?", "Ana Roe", False),
        ("Can it be rented?", "yes", True),
    ],
)
def test_what_counts_as_a_repeat(question, answer, repeats):
    pairs, passages = (
        [("Who directed the film Salt Orchard?", "Ana Roe")],
        ["Can it be rented? Yes."],
    )
    assert bool(find_repeats([Question(question, answer)], pairs, passages)) == repeats
