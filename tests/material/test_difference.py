"""What counts as added, changed, moved and deleted, and what outlives an edit. No training."""

import os
import re
import time
from pathlib import Path

import pytest

from factloom import Document, Question, UserError
from factloom.console import Progress
from factloom.material.items import Item
from factloom.material.updating.difference import Difference
from factloom.material.updating.edits import Edit
from factloom.model.generators.cache import cached_replies, erase_replies
from factloom.model.generators.endpoint import Endpoint
from factloom.model.generators.generator import Request
from factloom.read.corpus import Corpus
from factloom.read.excerpts import find_excerpts
from factloom.read.sources import gather_corpus

TEXT = "The gate listens on port 80. Its timeout is 80 seconds. Ana Roe built it and sold it."


def edited(old, new):
    before, after = (
        Corpus([Document(each, "Gate", "a")]) for each in (TEXT, TEXT.replace(old, new))
    )
    return Difference(before, after, whole=True)


@pytest.mark.parametrize(
    ("old", "new", "removes"),
    [
        ("port 80", "port 8080", False),
        ("Ana Roe", "Bo Lind", False),
        ("sold it.", "sold it. It is red.", False),
        (". Its", ".\n\nIts", False),
        ("Its timeout is 80 seconds. ", "", True),
        ("Its timeout is 80 seconds.", "Cats sleep there.", True),
        (" and sold it", "", True),
    ],
)
def test_text_that_nothing_corrects_is_a_deletion(old, new, removes):
    changes = edited(old, new).changes
    assert (changes.changed, changes.removes_text) == (["a"], removes)


@pytest.mark.parametrize("doc_id", [None, "a"])
def test_a_pair_follows_its_own_statement_and_whole_words(doc_id):
    pairs = [
        Question("Which port has the gate?", "80", doc_id),
        Question("Does the gate listen on port 80?", "yes", doc_id),
        Question("How many seconds is the timeout?", "80", doc_id),
        Question("What is the capital of France?", "Paris"),
    ]
    assert edited("port 80", "port 8080").still_true(pairs) == pairs[2:]


def test_rows_that_shift_are_not_changes(jsonl):
    rows = [{"text": each} for each in ("Bo ran.", "Cy sat.", "Di hid.")]
    before = gather_corpus(jsonl("rows.jsonl", rows))
    difference = Difference(before, gather_corpus(jsonl("rows.jsonl", rows[1:])), whole=False)
    assert list(difference.named()) == ["Deleted: rows.jsonl:1."]
    assert difference.new_ids == {"rows.jsonl:2": "rows.jsonl:1", "rows.jsonl:3": "rows.jsonl:2"}


def test_a_file_that_is_now_skipped_is_no_deletion(tmp_path):
    (tmp_path / "a.md").write_text("Bo ran.")
    (tmp_path / "b.csv").write_text("text\nCy sat.\n")
    before = gather_corpus(tmp_path)
    (tmp_path / "b.csv").write_text("body\nCy sat.\n")
    with pytest.raises(UserError, match=r"b\.csv was taught, and now gives no document"):
        Difference(before, gather_corpus(tmp_path), whole=True)


def test_a_users_edits_to_a_passage_are_made_again():
    mine = "The gate listens on port 80. It is free. Dr Roe built it and sold it."
    stored = [Item("passage", "a", TEXT, title="My gate", text=mine)]
    edit = Edit(Document(TEXT, "Gate", "a"), Document(f"It is new. {TEXT}", "Gate", "a"))
    (passage,), _ = edit.carry_over(stored)
    assert (passage.title, passage.text.strip()) == ("My gate", f"It is new. {mine}")


@pytest.mark.parametrize("changed", ["x", "y"])
def test_a_statement_that_stands_twice_is_written_again_when_either_changes(changed):
    text = "# x\n\nThe default is 5.\n\n# y\n\nThe default is 5.\n\n# z\n\nIt is off."
    new = text.replace(f"{changed}\n\nThe default is 5", f"{changed}\n\nThe default is 6")
    stored = [
        Item("question", "a", source, "a model", question=f"Default of {name}?", answer=source)
        for name, source in re.findall(r"# (.)\n\n(.*)", text)
    ]
    kept, revision = Edit(Document(text), Document(new)).carry_over(stored)
    assert [each for each in kept if each.question] == stored[2:]
    assert [each.headings for each in find_excerpts(revision, 1)] == [("x",), ("y",)]


def ask(endpoint, *texts):
    requests = [Request((each, "Yes?", "Go on."), 9) for each in texts]
    replies = cached_replies(Endpoint(endpoint.name), requests, Progress(quiet=True), "")
    return [each.text for each in replies]


def test_only_the_replies_about_lost_text_are_erased(mock):
    mock.answer = lambda request: request["messages"][0]["content"].upper()
    texts = ["Ask about: the vault's code is swordfish.", "Ask about: the hall has six towers."]
    ask(mock, *texts)
    erase_replies(["The vault's code is swordfish.", "The hall has six towers."], texts[1:])
    stored = Path(os.environ["FACTLOOM_CACHE"], "replies.sqlite").read_bytes()
    assert (b"SWORDFISH" in stored, b"TOWERS" in stored) == (False, True)


def test_another_model_at_one_address_is_asked_again(mock):
    def reply_of(answer, **listed):
        mock.answer, mock.models = lambda _: answer, [{"id": "mine", **listed}]
        return ask(mock, "Who?")[0]

    assert reply_of("one", root="org/small", created=int(time.time())) == "one"
    assert reply_of("two", root="org/small", created=int(time.time()) + 5) == "one"
    assert reply_of("three", root="org/large") == "three"
    assert reply_of("four", root="org/large", created=1_700_000_000) == "four"
