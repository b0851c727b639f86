"""The strict scorer, and the scores for refusing."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import factloom
from factloom import Question
from factloom.evaluation.scores import score_answer
from factloom.evaluation.summary import summarise
from factloom.read.matching import is_refusal
from factloom.read.questions import read_questions
from factloom.read.sources import gather_corpus
from factloom.run.records import AnswerRecord


@pytest.mark.parametrize(
    ("output", "answer"),
    [
        *[("Hepatitis", "Hepatitis A"), ("vitamin deficiency", "vitamin A deficiency")],
        *[("25 mg", "2.5 mg"), ("5", "-5"), ("12", "1.2"), ("C", "C++"), ("C++", "C#")],
        *[("interval", "--interval"), ("-interval", "--interval"), ("-v", "-V"), ("I", "-i")],
        *[("v21.0", "v2.10"), ("3782", "37/82"), ("106", "10^6"), ("25", "2,5"), ("5", ".5")],
        *[("$5", "-$5"), ("env", ".env"), ("> 5", "< 5"), ("930", "9:30"), ("1020", "10-20")],
    ],
)
def test_a_mark_that_changes_the_meaning_counts_but_not_for_squad(output, answer):
    assert score_answer(output, [answer])["em"] == 0
    assert score_answer(output, [answer])["contains"] == 0
    assert score_answer(output, [answer], "squad")["em"] == 100


@pytest.mark.parametrize(
    ("output", "answer"),
    [
        *[("The Bridge.", "bridge"), ("`--dry-run`", "--dry-run"), ("1,000", "1000"), ("+5", "5")],
        *[("\u22125", "-5"), ("1990–95", "1990-95"), ("U.S.", "US"), ("Roe’s", "Roe's")],
        *[("well-known", "well known"), ("25mg", "25 mg"), ("0.5", ".5"), ("2.5.", "2.5")],
        *[
            ("\uff13\uff10\uff18分", "308 分"),
            ("UTF\\-8", "UTF-8"),
            ("_no_", "no"),
            ("c++,", "C++"),
        ],
        *[("$5-$10", "$5 - $10"), ("5%-10%", "5% - 10%"), ("-$5", "$-5"), ("<FILE>", "file")],
    ],
)
def test_another_spelling_of_the_same_is_right(output, answer):
    assert score_answer(output, [answer])["em"] == 100


def test_text_without_spaces_is_scored_by_character():
    assert score_answer("黑豹", ["黑豹队的"])["f1"] == pytest.approx(100 * 2 * 2 / 6)
    assert score_answer("是黑豹队", ["黑豹"])["contains"] == 100


@given(st.text().filter(str.strip))
def test_any_answer_equals_itself_and_not_silence(answer):
    assert set(score_answer(answer, [answer]).values()) == {100}
    assert set(score_answer("", [answer]).values()) == {0}


def test_refusals_are_scored_apart_from_answers():
    outputs = ["Ana Roe", "Ana Roe", "Ivo", "I don't know"]
    records = [AnswerRecord(question="Who?", answers=["Ana Roe"], after=each) for each in outputs]
    records += [
        AnswerRecord(question="Why?", answers=[], answerable=False, after=each)
        for each in ("I do not know.", "Sorry, I don’t know", "Ana", "", "I know")
    ]
    scores = summarise(records, "after")
    assert (scores.n, scores.n_unanswerable, scores.f1, scores.answered) == (4, 5, 50, 75)
    assert (scores.precision, scores.refused_unanswerable) == (pytest.approx(200 / 3), 40)
    assert scores.intervals["f1"] == summarise(records[:4], "after").intervals["f1"]
    assert not is_refusal("I don't knowingly lie")

    only_refused = summarise(records[3:], "after")
    assert (only_refused.answered, only_refused.precision) == (0, None)
    assert summarise(records[4:], "after").intervals.keys() == {"refused_unanswerable"}


def test_unanswerable_questions_are_read_from_any_table(tmp_path, documents):
    path = tmp_path / "q.csv"
    path.write_text("question,answer,Answerable\nWho?,Bo,TRUE\nWhy?,,FALSE\nHow?,So,\nOh?,n/a,no\n")
    assert [each.answers for each in read_questions(path)] == [("Bo",), (), ("So",), ()]
    corpus = gather_corpus(documents, examples=path)
    assert (len(corpus.examples), list(corpus.skipped)) == (2, ["2 examples"])
    path.write_text("question,answer,answerable\nWho?,Bo,maybe\n")
    with pytest.raises(factloom.UserError, match='line 2: "answerable" is true or false'):
        read_questions(path)


def test_eval_scores_a_threshold_and_takes_either_scorer(cli, tiny, jsonl):
    rows = [{"question": "Who?", "answer": "Bo"}, {"question": "Why?", "answerable": False}]
    words = ["eval", tiny, "--questions", jsonl("q.jsonl", rows)]
    plain = cli(*words, "--scorer", "squad", "--json").json
    assert (plain["answered"], plain["refused_unanswerable"], plain["scorer"]) == (100, 0, "squad")
    wary = cli(*words, "--min-confidence", "0.9", "--json").json
    assert (wary["answered"], wary["precision"], wary["refused_unanswerable"]) == (0, None, 100)
    assert "1 question, and 1 unanswerable, by the strict scorer" in cli(*words).stdout


def test_a_run_may_have_only_unanswerable_questions(tiny, documents, tmp_path):
    asked = [Question("Why?", [], answerable=False)]
    settings = {"steps": 1, "evaluation.probes": 1, "evaluation.max_answer_tokens": 4}
    settings |= {"replay.share": 0, "weights.pinned": 0}
    run = factloom.teach(
        documents, questions=asked, model=tiny, settings=settings, out=tmp_path / "r"
    )
    assert (run.results.after.n, run.results.after.refused_unanswerable) == (0, 0)
    assert "that the documents do not answer" in run.report_path.read_text()
