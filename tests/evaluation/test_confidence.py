"""Confidence, and how well it ranks answers."""

from random import Random

import pytest
import torch
from scipy.stats import mannwhitneyu

import factloom
from factloom.answer.predictor import Predictor
from factloom.evaluation.summary import separation
from factloom.model.prompts import PromptFormat
from factloom.run.records import AnswerRecord


def test_confidence_is_the_probability_of_the_generated_tokens(load_tiny):
    model = load_tiny(initializer_range=1.0)
    asking = PromptFormat(ends_answers=True, max_answer_tokens=4)
    questions = ["Who?", "Where is the old tower?"]
    for question, answer in zip(
        questions, Predictor(model, asking).answers(questions), strict=True
    ):
        row = torch.tensor([model.tokenizer.question(asking, question)])
        output = model.network.generate(
            row, max_new_tokens=4, do_sample=False, output_logits=True, return_dict_in_generate=True
        )
        expected = torch.cat(output.logits).softmax(-1).max(-1).values.prod().item()
        assert answer.confidence == pytest.approx(expected, rel=1e-3)


def test_an_answer_under_the_threshold_is_withheld(cli, tiny):
    plain = cli("ask", tiny, "Who?", "--json").json
    assert 0 <= plain["confidence"] < 0.5
    assert plain["answer"] != "I don't know"
    unsure = cli("ask", tiny, "Who?", "--min-confidence", "0.5")
    assert unsure.stdout == "I don't know\n"
    assert "confidence 0.00" in unsure.stderr
    with pytest.raises(factloom.UserError, match="from 0 to 1"):
        factloom.load(tiny, min_confidence=80)


def records(right, wrong):
    return [
        AnswerRecord(question="?", answers=["yes"], after=output, confidence=confidence)
        for output, confidences in (("yes", right), ("no", wrong))
        for confidence in confidences
    ]


def test_auroc_is_the_mann_whitney_statistic():
    rng = Random(0)
    right, wrong = ([round(rng.uniform(low, low + 0.7), 1) for _ in range(30)] for low in (0.3, 0))
    found = separation(records(right, wrong))
    assert found.auroc == pytest.approx(mannwhitneyu(right, wrong).statistic / 900)
    assert 0.5 < found.interval[0] < found.auroc < found.interval[1] < 1
    assert separation(records(right, [])) is None
