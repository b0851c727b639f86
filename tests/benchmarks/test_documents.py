"""`bench documents`."""

import json
import re
from functools import partial
from itertools import compress
from statistics import fmean

import numpy as np
import pytest
from conftest import DOCUMENTS, QUESTIONS

import factloom
from factloom import Document, Question
from factloom.benchmarks.documents.arms import ABLATIONS
from factloom.benchmarks.documents.corpora import read_kinds, take_part
from factloom.benchmarks.documents.findings import mean_of
from factloom.evaluation.scores import score_answer
from factloom.material.files import read_stored
from factloom.read.corpus import Corpus
from factloom.run.folder import RunFiles
from factloom.run.recipes import load_recipe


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


def test_an_interval_counts_only_the_questions_that_apply_and_widens_by_document():
    values = np.array([[0.0] * 200 + [100.0] * 200 + [np.nan]])
    mean = mean_of(values)
    assert (mean.value, mean.n) == (50, 400)
    assert mean.interval == pytest.approx((50 - 4.9, 50 + 4.9), abs=0.5)
    low, high = mean_of(values, [place // 50 for place in range(401)]).interval
    assert high - low > 50


def set_answer(run, place, answer, field="after"):
    """Return each question's F1, once one of the run's answers is this."""
    files = RunFiles(run)
    rows = [each.model_dump() for each in files.read_answers()]
    rows[place][field] = answer
    files.answers.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return [score_answer(row[field], row["answers"])["f1"] for row in rows]


def test_every_arm_runs_on_one_corpus_and_the_table_follows_the_answers(cli, sets, tmp_path):
    words = ["bench", "documents", "--preset", "smoke", "--out", "out", "--json"]
    arms = cli(*words, "--data", sets / "few", sets / "more").json["arms"]
    assert list(arms) == ["base", "search", "open-book", "default", "plain", "paper"]
    assert arms["search"]["search_hits"] > 0
    assert arms["plain"]["train_tokens"] == pytest.approx(arms["default"]["train_tokens"], rel=0.3)

    files = RunFiles(tmp_path / "out/default/seed-0")
    taught = [each.id for each in files.read_taught().documents]
    assert taught == ["few/b", "few/c", "more/b", "more/c"]
    is_more = [each.doc_id.startswith("more") for each in files.read_answers()]
    f1 = set_answer(files.path, is_more.index(True), "40 feet")
    rival = set_answer(tmp_path / "out/search/seed-0", 0, "40")
    best = set_answer(files.path, 0, "40 metres deep", "best_guess")
    for place, served in enumerate(["I don't know", "40", "Ana Roe", "I don't know"]):
        set_answer(files.path, place, served, "served")
    general = [
        {"question": "Who?", "answers": ["y"], "before": before, "after": after}
        for before, after in zip("yyyynnnn", "nyyyyyyn", strict=True)
    ]
    files.general_answers.write_text("".join(json.dumps(row) + "\n" for row in general))

    default = cli(*words, "--data", sets).json["arms"]["default"]
    assert default["f1/more"] == pytest.approx(fmean(compress(f1, is_more)))
    assert default["f1"] == pytest.approx(fmean(f1))
    assert default["f1_less_search"] == pytest.approx(fmean(f1) - fmean(rival))
    assert default["served_f1_less_search"] == pytest.approx(fmean(best) - fmean(rival))
    assert (default["served_answered"], default["served_precision"]) == (50, 50)
    table = (tmp_path / "out/comparison.md").read_text()
    assert "| default, more | 66.7 [" in table
    assert "| search, few | " in table
    assert f"| default | {default['f1/few']:.1f} [" in table
    assert "| default | 4 | 6 | 75.0 [" in table
    tokens = sum(map(int, re.findall(r"\| (?:few|more) \| 2 \| (\d+) \|", table)))
    assert default["train_multiple"] == pytest.approx(default["train_tokens"] / tokens)


WORDINGS = [f"How {word} is the tower?" for word in ("tall", "high", "big", "lofty", "large")]
TOWER = {"id": "t", "title": "Tower", "text": "The tower is 12 metres tall. It has a bell."}
WRITTEN = [
    {"doc_id": "t", "source": TOWER["text"][:28], "answer": "12 metres", "questions": WORDINGS},
    {"doc_id": "t", "restated": "A bell hangs in the tower, which is 12 metres tall."},
    {"doc_id": "a", "restated": "This is from the tuning half."},
]


@pytest.fixture
def bench_towers(jsonl, tmp_path):
    jsonl("towers/documents.jsonl", [DOCUMENTS[0], TOWER])
    jsonl("towers/questions.jsonl", [{"question": "What rings?", "answer": "bell", "doc_id": "t"}])
    jsonl("written/towers.jsonl", WRITTEN)
    return partial(
        factloom.bench,
        "documents",
        preset="smoke",
        data=tmp_path / "towers",
        roles={"writer": str(tmp_path / "written")},
        settings={"evaluation.general_questions": False},
        out=tmp_path / "out",
        quiet=True,
    )


def test_stored_material_is_taught_and_an_ablation_narrows_it(bench_towers, tmp_path):
    def trained_on(arm, kind):
        material = read_stored(RunFiles(tmp_path / f"out/{arm}/seed-0"))
        own = [each for each in material if each.kind == kind and not each.held_back]
        assert {each.by for each in own} <= {"stored:written"}
        return [each.question or each.text for each in own]

    table = bench_towers(arms=["default", "three-wordings", "no-restatements"])
    assert len(wordings := trained_on("default", "question")) >= 4
    assert set(wordings) <= set(WORDINGS)
    assert trained_on("three-wordings", "question") == wordings[:3]
    assert trained_on("three-wordings", "restatement") == [WRITTEN[1]["restated"]]
    assert trained_on("no-restatements", "restatement") == []
    assert "f1_less_default" in table.arms["three-wordings"].measures


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"questions": "How tall?"}, "line 2: a row has"),
        ({"answer": ""}, "line 2: a row has"),
        ({"source": "It is 13 metres tall."}, 'line 2: "towers" has no document "t"'),
        ({"doc_id": "u"}, 'line 2: "towers" has no document "u"'),
    ],
)
def test_a_bad_stored_row_is_named_before_any_work(bench_towers, jsonl, tmp_path, change, cause):
    jsonl("written/towers.jsonl", [WRITTEN[0], WRITTEN[0] | change])
    with pytest.raises(factloom.UserError, match=cause):
        bench_towers()
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", [name for name, each in ABLATIONS.items() if each.settings])
def test_an_ablation_changes_the_default_recipe(name):
    assert load_recipe("default", ABLATIONS[name].settings) != load_recipe("default")


def test_the_smoke_preset_reads_a_long_document_with_the_book_open(bench_towers, jsonl):
    text = " ".join(str(number**3) for number in range(700))
    jsonl("towers/documents.jsonl", [DOCUMENTS[0], TOWER | {"text": text}])
    assert list(bench_towers(arms=["open-book"], roles={}).arms) == ["open-book"]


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
