"""`bench documents`."""

import json
from statistics import fmean

import numpy as np
import pytest
from conftest import DOCUMENTS, QUESTIONS

import factloom
from factloom import Document, Question
from factloom.benchmarks.documents.benchmark import ARMS
from factloom.benchmarks.documents.corpora import read_kinds, take_part
from factloom.data.corpus import Corpus
from factloom.evaluation.intervals import mean_of_means
from factloom.evaluation.scores import score_answer
from factloom.run.folder import RunFiles


@pytest.fixture
def sets(jsonl, tmp_path):
    for kind, asked in (("few", QUESTIONS[:3]), ("more", [*QUESTIONS, QUESTIONS[3]])):
        jsonl(f"sets/{kind}/documents.jsonl", DOCUMENTS)
        jsonl(f"sets/{kind}/questions.jsonl", asked)
    return tmp_path / "sets"


def test_the_halves_stay_apart_and_the_documents_with_most_questions_come_first():
    counts = dict(zip("abcdefgh", (9, 1, 1, 1, 1, 3, 1, 2), strict=True))
    documents = [Document("x" * (50 if name == "g" else 100), id=name) for name in counts]
    questions = [Question("Who?", "Bo", name) for name, n in counts.items() for _ in range(n)]

    def taken(half, size):
        part = take_part(
            "k", Corpus(documents, questions=questions), half, size, lambda d: len(d.text)
        )
        assert {each.doc_id for each in part.questions} == {each.id for each in part.documents}
        return "".join(each.id for each in part.documents)

    assert [taken("reporting", size) for size in (1, 160, 240, None)] == ["f", "fh", "fgh", "efgh"]
    assert (taken("tuning", 1), taken("tuning", None), taken("both", None)) == (
        "a",
        "abcd",
        "abcdefgh",
    )


def test_our_manual_answers_its_questions_and_its_halves_share_no_tool():
    (corpus,) = read_kinds([]).values()
    texts = {each.id: each.text for each in corpus.documents}
    quoted = [
        each for each in corpus.questions if each.answers and each.answers[0] not in ("yes", "no")
    ]
    assert len(quoted) > 60
    assert all(
        each.answers[0].lower() in " ".join(texts[each.doc_id].lower().split()) for each in quoted
    )
    halves = ["".join(list(texts.values())[part]) for part in (slice(4), slice(4, None))]
    assert ["skerrow" in each for each in halves] == [True, False]


def test_the_mean_over_kinds_counts_each_kind_the_same():
    few, many = np.array([[100.0, 100.0, np.nan]]), np.tile([0.0, 100.0], (1, 200))
    mean = mean_of_means([few, many])
    assert (mean.value, mean.n) == (75, 402)
    half_width = 1.96 * 50 / 400**0.5 / 2
    assert mean.interval == pytest.approx((75 - half_width, 75 + half_width), abs=0.3)


def test_every_arm_runs_on_every_kind_and_the_table_follows_the_answers(cli, sets, tmp_path):
    words = ["bench", "documents", "--preset", "smoke", "--out", "out", "--json"]
    arms = cli(*words, "--data", sets / "few", sets / "more").json["arms"]
    assert tuple(arms) == ARMS
    assert arms["search"]["search_hits"] == 100
    assert arms["plain"]["train_tokens"] == pytest.approx(arms["default"]["train_tokens"], rel=0.3)

    files = RunFiles(tmp_path / "out/more/default/seed-0")
    assert [each.id for each in files.read_taught().documents] == ["b", "c"]
    rows = [each.model_dump() for each in files.read_answers()]
    rows[0]["after"] = "40 feet"
    files.answers.write_text("".join(json.dumps(row) + "\n" for row in rows))
    f1 = fmean(score_answer(row["after"], row["answers"])["f1"] for row in rows)
    default = cli(*words, "--data", sets).json["arms"]["default"]
    assert default["f1/more"] == pytest.approx(f1)
    assert default["f1"] == pytest.approx((f1 + default["f1/few"]) / 2)
    assert (
        f"| more | {arms['base']['f1/more']:.1f} " in (tmp_path / "out/comparison.md").read_text()
    )


def test_data_that_cannot_be_used_is_named(sets, jsonl, tmp_path):
    def refused(data, cause):
        with pytest.raises(factloom.UserError, match=cause):
            factloom.bench("documents", preset="smoke", data=data, out=tmp_path / "out")

    refused(tmp_path / "nowhere", "holds no documents.jsonl")
    refused([sets / "few", sets], 'named "few"')
    jsonl("sets/few/questions.jsonl", QUESTIONS[:1])
    refused(sets, 'reporting half of "few" has no document with a question')
    jsonl("sets/few/questions.jsonl", [{"question": "Who?", "answer": "Bo"}])
    refused(sets, "belongs to neither half")
