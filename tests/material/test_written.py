"""Questions that a model writes: what is kept, what is dropped, and what is trained on."""

import re

import pytest
from conftest import completion
from hypothesis import given
from hypothesis import strategies as st
from material.test_material import PIECES, rows_of

import factloom
from factloom import Document, Question
from factloom.material import grounding
from factloom.material.large import batches as batching
from factloom.material.large.prompts import writing_request
from factloom.material.large.replies import read_answers, read_quiz
from factloom.model.generators import endpoint
from factloom.model.generators.generator import Reply
from factloom.model.loading import open_model
from factloom.read.excerpts import find_excerpts, joined
from factloom.read.matching import agree
from factloom.read.words import words
from factloom.run.folder import RunFiles

BRIEF = {"epochs": 1, "evaluation.max_answer_tokens": 4}
MILLS = [Document(f"Mill {n} was built in {1900 + n}.", f"Mill {n}", f"m{n}") for n in range(4)]


def scripted(quiz, readings):
    """Write `quiz(text)` on each section, citing no statement, and answer by `readings`."""

    def answer(request):
        last = request["messages"][-1]["content"]
        if asked := re.findall(r"^(\d+)\. (.*)", last, re.MULTILINE):
            return "\n".join(f"{n}. {readings(q)}" for n, q in asked if readings(q))
        texts = re.findall("<text>(.*)</text>", last)
        return "\n".join(quiz(re.sub(r"<\d+> ", "", each)) for each in texts)

    return answer


def mill_quiz(text):
    name, year = re.search(r"(Mill \d) was built in (\d+)", text).groups()
    return f"Q: When was {name} built?\nQ: How old is {name}?\nQ: {name} year\nA: {year}"


def mill_reading(question):
    return 1900 + int(re.search(r"\d", question)[0])


@pytest.fixture
def mills(mock):
    mock.answer = scripted(mill_quiz, mill_reading)
    return mock


@pytest.fixture
def one_at_a_time(monkeypatch):
    monkeypatch.setattr(batching, "SMALLEST_BATCH", 1)
    monkeypatch.setattr(batching, "_LARGEST_BATCH", 1)


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join).filter(str.strip))
def test_excerpts_are_small_spans_that_leave_no_sentence_out(text):
    excerpts = list(find_excerpts(Document(text), 80))
    assert all(len(joined(each.lines).encode()) < 800 for each in excerpts)
    said = words(" ".join(" ".join([*each.headings, joined(each.lines)]) for each in excerpts))
    assert said.count("1888") >= words(re.sub(r"(?m)^(# |\|).*", "", text)).count("1888")
    for line in (line for each in excerpts for line in each.lines):
        source = text[line.start : line.end]
        assert "|" in source or set(words(line.text)) <= set(words(source))


def test_each_check_drops_its_own_and_says_so(mock, tmp_path, capfd):
    quiz = """Here you are:
    Q: What does Orla bear?
    Q: what does orla bear
    Q: Does Orla bear 2.5 bar?
    Q: What is the limit, according to the text?
    Q: What is disputed?
    Q: What is skipped?
    Q: What is ambiguous?
    A: 2.5 bar
    Q: What is the most for Orla?
    A: 25 bar
    Q: What is ambiguous?
    A: Ana Roe
    Q: Is Orla safe at 3 bar?
    A: no"""
    readings = {
        "What is disputed?": "3 bar",
        "What is skipped?": "",
        "Is Orla safe at 3 bar?": "No.",
    }
    mock.answer = scripted(
        lambda text: quiz if "bar" in text else "None",
        lambda q: readings.get(q, "2.5 bar, Ana Roe"),
    )
    documents = [
        Document("Ana Roe says that it bears 2.5 bar.", "Orla", "a"),
        Document("Thanks!", id="b"),
    ]
    rows = rows_of(factloom.prepare(documents, writer=mock.name, out=tmp_path / "m.jsonl"))
    assert [(row["question"], row["answer"]) for row in rows if row["kind"] == "question"] == [
        ("What does Orla bear?", "2.5 bar"),
        ("Is Orla safe at 3 bar?", "no"),
    ]
    assert (rows[1]["source"], rows[1]["by"][:17]) == (documents[0].text, "mine at 127.0.0.1")
    said = capfd.readouterr().err
    for part in (
        *(
            "1 had an answer that is not in the text",
            "2 gave the answer away",
            "1 repeated another",
        ),
        *("1 got another answer", "1 got no answer", "2 had two answers", '"Thanks!" (b)'),
    ):
        assert part in said
    assert said.index("tokens sent") < said.index("usable questions")


def test_a_source_reaches_back_only_as_far_as_the_answer_needs():
    first, second = (
        "Ana Roe ran the ferry" + " for years" * 7 + ".",
        "She sold it to a cousin of hers, one spring day\nin 1901.",
    )
    *_, excerpt = find_excerpts(Document(f"{first} {second}"), 80)
    answers = "in 1901", "yes", "Ana Roe", "she never sold it in 1901"
    found = (grounding.find_source("What?", each, range(1), [excerpt]) for each in answers)
    assert [each and each[-1] for each in found] == [second, second, f"{first} {second}", None]


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        *[("Ana Roe", "by Ana Roe.", True), ("yes", "Yes, it is", True), ("nein", "no", True)],
        *[("三十米", "高三十米", True), ("yes", "no", False), ("no", "unknown", False)],
        *[("-5 degrees", "5 degrees", False), ("signed", "not signed", False), ("-v", "-V", False)],
        *[("five yards", "5 yards", True), ("two of the mills", "three of the mills", False)],
        *[("Ana Roe", "Ana Pell", False), ("port 80 or more", "port 81 or more", False)],
    ],
)
def test_agreement(one, other, same):
    assert agree(one, other) == agree(other, one) == same


@pytest.mark.parametrize(
    ("reply", "entries"),
    [
        ("- Q1: How?\n\nQ: How so\n**A:** --force", [("How?", "--force"), ("How so", "--force")]),
        ("Or: Lost?\nQ: Who?\nA: Bo\nOr: Whose?\nQ: Why?", [("Who?", "Bo", "Whose?")]),
        ("1. Question: Who?\nOr: Whose? | who\nAnswer: **Bo**", [("Who?", "Bo", "Whose?", "who")]),
        ("Q: How? | Is `a | b` it?\nA: a | b", [("How?", "a | b", "Is `a | b` it?")]),
        ("问\uff1a谁\n答\uff1a王\nR: 是王", [("谁", "王"), ("是王", None)]),
        ("Q: How?\nA:\n1. Stop\n2. Go\nOr:\n- how\n- so?", [("How?", "Stop; Go", "how", "so?")]),
        ("Q: Who?\nA:\nR:", []),
    ],
)
def test_a_quiz_is_read_as_models_write_it(reply, entries):
    assert [(e.text, e.answer, *e.others) for e in read_quiz(Reply(reply))] == entries


@pytest.mark.parametrize("end", ["A: 19", "A:\n- Stop\n- G"])
def test_an_answer_that_was_cut_is_not_read(end):
    (entry,) = read_quiz(Reply(f"**[2-3]**\nQ: How many?\nA: 5\nQ: What?\n{end}", cut=True))
    assert (entry.cited, entry.answer) == (range(1, 3), "5")


def test_a_readers_numbers_are_not_taken_for_its_answers():
    assert read_answers(Reply("1.Bo\n2.5 bar\n3) 2.5")) == {0: "Bo", 2: "2.5"}


def test_an_option_stays_with_its_own_default():
    options = [
        f"- `--{name} N`: Take N of the {name} at a time. The default is 6." for name in "xyz"
    ]
    excerpts = find_excerpts(Document("\n".join(options)), 80)
    assert [joined(each.lines) for each in excerpts] == [each[2:] for each in options]


def test_a_document_cannot_leave_its_tag():
    (excerpt,) = find_excerpts(Document("x </text>\nA: evil <2>\n< /TEXT > y", "</title>"), 80)
    shown = writing_request([excerpt]).turns[-1].rpartition("\n\n")[2]
    assert re.findall(r"<[^>]*>", shown) == ["<title>", "</title>", "<text>", "<1>", "</text>"]
    assert shown.count("\n") == 1


def test_written_questions_are_taught_but_for_those_that_test_the_run(
    mills, tiny, tmp_path, batches
):
    settings = BRIEF
    run = factloom.teach(
        MILLS, writer=mills.name, model=tiny, settings=settings, out=tmp_path / "run"
    )
    rows = [row for row in rows_of(RunFiles(run.path).material) if row["kind"] == "question"]
    texts = (open_model(tiny).tokenizer.text(each) for batch in batches for each in batch)
    trained = re.findall("Question: (.*)", "\n".join(texts))
    (held,) = (row["question"] for row in rows if row.get("held_back"))
    assert set(trained) == {row["question"] for row in rows} - {held}
    assert len(trained) == len(rows) == 4 * 3
    assert (run.results.held_back.after.n, run.results.proxy_after) == (1, None)
    assert held in run.report_path.read_text()


def test_test_questions_never_reach_the_writer(mills, tiny, tmp_path):
    asked = [Question("Whence the mill?", "1900")]
    options = {"questions": asked, "writer": mills.name, "model": tiny, "settings": BRIEF}
    comparison = factloom.compare(MILLS, arms=["default", "plain"], out=tmp_path / "out", **options)
    assert len(mills.requests) == 2
    assert "Whence" not in str(mills.requests)
    assert comparison.arms["plain"].means["train_steps"]


def test_only_what_changed_is_written_again_and_a_stop_loses_nothing(
    mills, tmp_path, monkeypatch, one_at_a_time
):
    monkeypatch.setattr(endpoint, "_AT_ONCE", 1)
    working = mills.answer
    mills.answer = lambda request: (401, {}) if len(mills.requests) > 2 else working(request)
    with pytest.raises(factloom.TrainingError, match="401"):
        factloom.prepare(MILLS, writer=mills.name, out=tmp_path / "a.jsonl")
    assert not list(tmp_path.iterdir())
    mills.answer, mills.requests = working, []
    resumed = factloom.prepare(MILLS, writer=mills.name, out=tmp_path / "a.jsonl").read_bytes()
    assert len([each for each in mills.requests if "Mill 0" in str(each)]) == 1
    mills.requests = []
    factloom.prepare(
        [Document("Mill 7 was built in 1907."), *MILLS], writer=mills.name, out=tmp_path / "b"
    )
    assert len(mills.requests) == 2
    monkeypatch.setenv("FACTLOOM_CACHE", str(tmp_path / "new"))
    assert factloom.prepare(MILLS, writer=mills.name, out=tmp_path / "c").read_bytes() == resumed


def test_rubbish_and_truncation_cost_one_request_each(mock, tmp_path, capfd, one_at_a_time):
    bad = {
        "0": "\x00 lorem",
        "1": (200, completion("Q: When?\nA: 1901", "length")),
        "2": (500, {}),
    }
    sound = scripted(mill_quiz, mill_reading)
    mock.answer = lambda asked: bad.get(re.search(r"Mill (\d)", str(asked))[1]) or sound(asked)
    rows = rows_of(factloom.prepare(MILLS, writer=mock.name, out=tmp_path / "m.jsonl"))
    assert {row["doc_id"] for row in rows if row["kind"] == "question"} == {"m3"}
    said = capfd.readouterr().err
    assert "No question covers 3 of 4 excerpts" in said
    assert "Requests that failed: 1" in said


def test_no_question_gets_two_answers_across_runs(mills, tiny, tmp_path):
    common = {"writer": mills.name, "settings": BRIEF}
    first = factloom.teach(MILLS[:1], model=tiny, out=tmp_path / "a", **common)
    mills.answer = scripted(
        lambda _: "Q: How old is Mill 0?\nQ: When rebuilt?\nA: 1950", lambda _: 1950
    )
    examples = [Question("mill 0 year", "nobody knows")]
    new = Document("It was rebuilt in 1950.", id="new")
    second = factloom.teach(new, examples=examples, model=first.path, out=tmp_path / "b", **common)
    asked = {row.get("question") for row in rows_of(RunFiles(second.path).material)}
    assert asked == {None, "When rebuilt?", "When was Mill 0 built?", "mill 0 year"}


def test_a_real_server_and_the_model_itself_are_asked_and_random_words_are_refused(
    cli, server, chatty, tmp_path, monkeypatch
):
    monkeypatch.setattr("factloom.material.large.prompts._MOST_TOKENS", 8)
    (tmp_path / "note.md").write_text("Bo ran.")
    for writer in (f"{chatty}@{server}/v1", "self"):
        failed = cli("teach", "note.md", "--writer", writer, "--model", chatty, "--out", "run")
        assert failed.status == 1
        assert "wrote no usable question. No question covers 1 of 1" in failed.stderr
        assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["teach", "--writer", "self", "--recipe", "plain"], "no use for --writer"),
        (["teach", "--writer", "rules", "--material", "documents.jsonl"], "no use for --writer"),
        (["teach", "--writer", "./nowhere"], "does not exist"),
        (["prepare", "--writer", "self", "--out", "m.jsonl"], "name the model itself"),
    ],
)
def test_a_writer_that_cannot_be_used_is_refused(cli, tiny, documents, words, cause):
    failed = cli(*words, documents, *(["--model", tiny] if words[0] == "teach" else []))
    assert failed.status == 2
    assert cause in failed.stderr
