"""Reviews: later epochs spend their turns on the facts that the model still misses."""

from collections import Counter

import pytest

import factloom
from factloom.material.items import Item
from factloom.methods.review import choose
from factloom.run.folder import RunFiles
from factloom.run.settings import Stage
from factloom.training.curriculum import Curriculum

MATERIAL = [
    Item("question", "d", f"Mill {n}.", "model", question=f"{ask} mill {n}?", answer=str(1900 + n))
    for n in range(9)
    for ask in ("Date of", "When was")
]


def answers_in(curriculum, epoch):
    steps = range(epoch * curriculum.steps_per_epoch, (epoch + 1) * curriculum.steps_per_epoch)
    return Counter(text.answer for step in steps for text in curriculum.batch(step))


def test_the_missed_facts_take_the_turns_of_the_surest_in_that_epoch_alone():
    stage = Stage(epochs=3, reviews=1, drills={"per_fact": 2})
    planned = Curriculum(stage, MATERIAL, lambda _: True, "0")
    asked = [each.answer for each in planned.quiz(2)]
    sureness = {"1900": -1.9, "1901": -1.2, "1902": 0.99, "1903": 0.98}
    review = choose(2, {fact: sureness.get(each, 0.5) for fact, each in enumerate(asked)})
    changed = planned.after([review])

    usual = Counter(each.answer for each in MATERIAL)
    assert sorted(asked) == sorted(usual)
    assert answers_in(changed, 2) == Counter(usual | Counter({"1900": 4, "1901": 4})) - Counter(
        {"1902": 2, "1903": 2}
    )
    assert answers_in(changed, 1) == answers_in(planned, 2) == usual


@pytest.mark.parametrize(("missed", "rested"), [(0, 0), (2, 2), (5, 3), (8, 1), (9, 0)])
def test_only_right_answers_rest_and_at_most_a_third_of_the_facts(missed, rested):
    review = choose(1, {fact: -1.0 if fact < missed else fact / 10 for fact in range(9)})
    assert review.missed == list(range(missed))
    assert review.rested == list(range(8, 8 - rested, -1))


def test_a_run_trains_on_what_its_review_found(tiny, documents, jsonl, tmp_path, batches):
    """The model cannot learn the last fact, whose answer is longer than it may write."""
    answers = ["red", "blue", "green", "one two three four five six seven eight nine ten"]
    rows = [
        {"kind": "question", "question": f"What is {'abcd'[n] * 3}?", "answer": answer}
        for n, answer in enumerate(answers)
    ]
    settings = {"epochs": 60, "learning_rate": 0.01, "batch_size": 12, "replay.share": 0}
    settings |= {"reviews": 1, "readings": 0, "evaluation.max_answer_tokens": 6}
    material = jsonl("material.jsonl", rows)
    run = factloom.teach(
        documents, material=material, model=tiny, settings=settings, out=tmp_path / "run"
    )

    (record,) = [each for each in RunFiles(run.path).read_steps() if each.review]
    assert (record.step, record.review.asked, len(record.review.missed)) == (59, 4, 1)
    assert "after step 59, it missed 1 of 4 facts" in run.report_path.read_text()
    longest = [sum(len(each) == max(map(len, batch)) for each in batch) for batch in batches[-2:]]
    assert longest == [3, 6]
