"""The threshold that a run suggests, from its held-back questions."""

import json
from itertools import product

import pytest

import factloom
from factloom.evaluation.calibration import calibrate
from factloom.material.files import write_material
from factloom.material.items import Item
from factloom.reports.trust import trust_summary
from factloom.run.records import AnswerRecord


def records(*groups):
    return [
        AnswerRecord(question="?", answers=["right"], after=output, confidence=confidence)
        for count, output, confidence in groups
        for _ in range(count)
    ]


def test_the_lowest_threshold_with_enough_right_answers_is_suggested():
    sure = (18, "right", 0.8), (2, "wrong", 0.9), (10, "I don't know", 1.0)
    found = calibrate(records(*sure, (2, "right", 0.12), (8, "wrong", 0.32)), "strict")
    curve = {each.threshold: (each.answered, each.precision) for each in found.curve}
    assert curve[0] == pytest.approx((75, 100 * 20 / 30))
    assert curve[0.3] == pytest.approx((70, 100 * 18 / 28))
    assert (curve[0.9], max(curve)) == ((5, 0), 0.9)
    assert found.threshold == 0.35
    assert (found.at_threshold.answered, found.at_threshold.precision) == (50, 90)


def test_a_few_lucky_answers_suggest_nothing():
    found = calibrate(records((9, "right", 0.9), (20, "wrong", 0.5)), "strict")
    assert (found.threshold, found.at_threshold) == (None, None)


def test_a_run_calibrates_each_mode_as_eval_would_score_it(tiny, tiny_search, tmp_path):
    text = "Vell Bridge was built by Ana Roe."
    wordings = [f"Who built {a}Vell Bridge{b}" for a, b in product(["", "the "], " ?!.,;:")]
    items = [Item("passage", "a", text, text=text)] + [
        Item("question", "a", text, question=each, answer="Ana Roe", held_back=n > 1)
        for n, each in enumerate(wordings)
    ]
    write_material(tmp_path / "material.jsonl", items)
    run = factloom.teach(
        factloom.Document(text, id="a"),
        material=tmp_path / "material.jsonl",
        model=tiny,
        settings={"learning_rate": 0.01, "steps": 30, "replay.share": 0}
        | {"evaluation.max_answer_tokens": 8},
        out=tmp_path / "run",
    )
    held_back = [factloom.Question(each, "Ana Roe", "a") for each in wordings[2:]]
    assert list(run.results.calibration) == ["memory", "checked", "search"]
    for mode, found in run.results.calibration.items():
        assert found.scores == factloom.evaluate(run.path, held_back, mode=mode)
    assert "With --mode checked --min-confidence 0," in run.report_path.read_text()

    stored = json.loads((run.path / "results.json").read_text())
    without = factloom.Results(**stored | {"calibration": None, "held_back": None})
    assert "no held-back questions" in trust_summary(without)
