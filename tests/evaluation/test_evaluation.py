"""Scores, intervals, retention, the probe and the proxy."""

import numpy as np
import pytest
import torch
from scipy import stats

from factloom.evaluation.intervals import bootstrap_intervals, clusters_of, correlate
from factloom.evaluation.probes import read_probe
from factloom.evaluation.proxy import fact_tests
from factloom.evaluation.retention import general_loss
from factloom.evaluation.scores import score_answer
from factloom.evaluation.summary import summarise_difference, summarise_seeds
from factloom.model.prompts import PromptFormat
from factloom.read.corpus import Cloze, Corpus, Document, Question
from factloom.read.files import read_text
from factloom.read.sources import GENERAL_TEXT
from factloom.run.records import AnswerRecord


@pytest.mark.parametrize(
    ("output", "accepted", "em", "recall", "f1", "contains"),
    [
        ("The Golden Ladle.", ["golden ladle"], 100, 100, 100, 100),
        ("It was Ana Roe", ["Ana Roe"], 0, 100, 200 / 3, 100),
        ("Ana", ["Ana Roe"], 0, 50, 200 / 3, 0),
        ("Roe Ana", ["Ana Roe"], 0, 100, 100, 0),
        ("go go go", ["go on"], 0, 50, 40, 0),
        ("6", ["six", "6"], 100, 100, 100, 100),
        ("1988", ["19"], 0, 0, 0, 0),
        ("O’Neil", ["O'Neil"], 100, 100, 100, 100),
        ("Zoe\u0308", ["Zoë"], 100, 100, 100, 100),
        ("", ["Ana"], 0, 0, 0, 0),
        ("", ["A"], 0, 0, 0, 0),
        ("a", ["A"], 100, 100, 100, 100),
    ],
)
def test_scores(output, accepted, em, recall, f1, contains):
    expected = {"em": em, "recall": recall, "f1": f1, "contains": contains}
    assert score_answer(output, accepted) == pytest.approx(expected)


def test_an_interval_over_questions_agrees_with_scipy():
    values = np.random.default_rng(1).exponential(size=200)
    expected = stats.bootstrap([values], np.mean, method="percentile", rng=0).confidence_interval
    (interval,) = bootstrap_intervals(values[:, None], range(200))
    assert interval == pytest.approx(tuple(expected), abs=0.015)


def test_copies_of_a_question_within_a_document_do_not_narrow_the_interval():
    values = np.random.default_rng(1).random((12, 1))
    clusters = clusters_of([str(n // 10) for n in range(120)])
    (repeated,) = bootstrap_intervals(values.repeat(10, axis=0), clusters)
    assert repeated == pytest.approx(bootstrap_intervals(values, range(12))[0])


def test_questions_about_a_single_document_are_resampled_alone():
    assert len(set(clusters_of(["a", "a", "a"]))) == 3
    assert len(set(clusters_of(["a", "a", None, None]))) == 3


def answers(marks):
    return [
        AnswerRecord(question=f"q{n}", answers=["y"], after=mark) for n, mark in enumerate(marks)
    ]


def test_seeds_that_disagree_widen_the_interval():
    scores = summarise_seeds({0: answers("y" * 50), 1: answers("n" * 50)})
    assert (scores.em, scores.n, scores.intervals["em"]) == (50, 100, (0, 100))


def test_three_documents_that_score_alike_do_not_give_an_interval_of_no_width():
    records = [
        each.model_copy(update={"doc_id": str(n // 20)})
        for n, each in enumerate(answers("yn" * 30))
    ]
    expected = 100 * np.array(stats.binom.interval(0.95, 60, 0.5)) / 60
    assert summarise_seeds({0: records}).intervals["em"] == pytest.approx(expected, abs=2)


def test_a_difference_is_paired_on_shared_seeds_and_questions():
    arm = {0: answers("ynyn"), 1: answers("yyyy")}
    same = summarise_difference(arm, {0: answers("ynyn")})
    assert (same.em, same.n, same.intervals["em"]) == (0, 4, (0, 0))
    assert summarise_difference(arm, {1: answers("ynnn")}).em == 75
    assert summarise_difference(arm, {0: answers("yn")}) is None


def test_general_loss_is_the_models_own_loss_on_each_paragraph(load_tiny):
    model = load_tiny(initializer_range=0.3)
    total = count = 0
    for paragraph in read_text(GENERAL_TEXT).strip().split("\n\n"):
        row = torch.tensor([[0, *model.tokenizer.backend(paragraph).input_ids]])
        total += model.network(row, labels=row).loss.item() * (row.numel() - 1)
        count += row.numel() - 1
    assert general_loss(model) == (pytest.approx(total / count, rel=1e-5), count)


def test_the_probe_counts_first_tokens_and_gives_nothing_for_a_bare_space(load_tiny):
    model = load_tiny()
    tokenizer = model.tokenizer

    def accuracy_of_always(token, facts):
        def favour(_module, _inputs, logits):
            return logits.index_fill(-1, torch.tensor([token]), 99)

        corpus = Corpus(
            documents=[],
            questions=[Question("What?", fact) for fact in facts],
            clozes=[Cloze("It is", fact) for fact in facts[:2]],
        )
        with model.network.lm_head.register_forward_hook(favour):
            return read_probe(model, PromptFormat(), corpus)

    assert model.packs
    (the,), (space, _) = tokenizer.tokens(" the"), tokenizer.tokens(" ~")
    assert tokenizer.text([space]) == " "
    facts = ["the sea", "a goat", "the cup", "the war"]
    assert accuracy_of_always(the, facts) == {"paraphrases": 50, "questions": 75}
    assert accuracy_of_always(space, ["~"]) == {"paraphrases": 0, "questions": 0}


def test_correlations():
    pairs = [(1, 1), (2, 4), (3, 9), (4, 100)]
    found = correlate(pairs)
    assert found.pearson == pytest.approx(np.corrcoef(*zip(*pairs, strict=True))[0, 1])
    assert found.spearman == pytest.approx(1)
    assert correlate([(1, 5), (2, 5), (3, 5)]).pearson is None


def test_the_proxy_cuts_earlier_facts_from_a_lead_in_and_drops_ambiguous_ones():
    text = "It was drawn by Ana Roe and painted by Ivo Pell. It shut in 1900. It shut in 1950."
    tests = fact_tests([Document(text, "Vell Bridge")])
    assert [(test.question.split(": ")[1], *test.answers) for test in tests] == [
        ("It was drawn by", "Ana Roe"),
        ("and painted by", "Ivo Pell"),
    ]
