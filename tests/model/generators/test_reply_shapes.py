"""A quiz and its answers, from an endpoint, in the forms that models drift into."""

import json

import pytest

import factloom
from factloom.material.large.replies import read_answers, read_quiz
from factloom.model.generators.generator import Reply

TEXT = "To reset the Osk pump, close the valve and press the lever."
ASKED, ANSWER = "How is the Osk pump reset?", "close the valve and press the lever"
LISTED = "close the valve; press the lever"


@pytest.mark.parametrize(
    ("quiz", "reading", "answer"),
    [
        (f"1. Q: {ASKED}\n   A: {ANSWER}", f"1.{ANSWER}", ANSWER),
        (f"### Question: {ASKED}\nAnswer:\n\n{ANSWER}", f"1. {ASKED}\nAnswer: {ANSWER}", ANSWER),
        (f"问\uff1a{ASKED}\n答\uff1a{ANSWER}", f"1\uff0e{ANSWER}", ANSWER),
        (f"**Q: {ASKED}**\n**A:** {ANSWER}\n\nGood luck!", f"**1. {ANSWER}**", ANSWER),
        (f"Q: {ASKED}\nA: **close** the valve and **press** the lever", f"**1.** {ANSWER}", ANSWER),
        (f"Q: {ASKED}\nA: close the valve\npress the lever", f"1.\n{ANSWER}", LISTED),
        (f"Q: {ASKED}\nA: {LISTED}", "1.\n   1. close the valve\n   2. press the lever", LISTED),
        (f"[THINK]Q: Who?\nA: Osk\n[/THINK]Q: {ASKED}\nA: {ANSWER}", f"1) {ANSWER}", ANSWER),
    ],
)
def test_each_form_gives_the_same_question(mock, tmp_path, quiz, reading, answer):
    mock.answer = lambda request: reading if f"1. {ASKED}" in str(request) else quiz
    out = factloom.prepare(factloom.Document(TEXT), writer=mock.name, out=tmp_path / "m.jsonl")
    rows = map(json.loads, out.read_text().splitlines())
    assert [(r["question"], r["answer"]) for r in rows if r["kind"] == "question"] == [
        (ASKED, answer)
    ]


@pytest.mark.parametrize("code", ["2**3**4", "**/*.py or **/a", "`**bold**`", "**kwargs, **more"])
def test_stars_that_are_no_bold_marks_stay(code):
    assert read_quiz(Reply(f"Q: What?\nA: {code}\nNote: none"))[0].answer == code
    assert read_answers(Reply(f"1. {code}")) == {0: code}


def test_a_list_within_an_answer_is_not_taken_for_other_answers():
    reply = Reply("1. Bo\n2. Steps:\n   1. Stop\n   2. Go\n 3. Al\n4.\n```sh\nmake\n```\nBye")
    assert read_answers(reply) == {0: "Bo", 1: "Steps: Stop; Go", 2: "Al", 3: "make"}
