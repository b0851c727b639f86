"""Questions and answers in the shapes of other trainers, and a sheet of them alone."""

import json

import pytest
from read.test_tables import as_csv

import factloom
from factloom import Question, UserError
from factloom.material.files import read_numbered
from factloom.read.sources import gather_corpus


def turns(*said, keys=("role", "content"), roles=("user", "assistant")):
    return [dict(zip(keys, (roles[n % 2], each), strict=True)) for n, each in enumerate(said)]


def examples(path):
    corpus = gather_corpus(factloom.Document("One."), examples=path)
    return corpus.examples, " ".join(corpus.skipped.values())


ASKED, SYSTEM = "Who built it?\nVell Bridge", {"role": "system", "content": "Be brief."}
SHARE_GPT = {"keys": ("from", "value"), "roles": ("human", "gpt")}
SHAPES = [
    {"instruction": "Who built it?", "input": "Vell Bridge", "output": "Ana"},
    {"Instruction": ASKED, "Input": "", "Output": "Ana"},
    {"instruction": "Who built it?", "context": "Vell Bridge", "response": "Ana"},
    {"input": ASKED, "output": "Ana"},
    {"prompt": ASKED, "completion": " Ana"},
    {"prompt": f"{ASKED}\n\n###\n\n", "completion": " Ana END"},
    {"instruction": "", "input": ASKED, "output": "Ana"},
    {"question": "Who built it?", "input": "Vell Bridge", "answer": "Ana"},
    {"query": ASKED, "response": "Ana"},
    {"Q:": ASKED, "A:": "Ana"},
    {"chosen": turns(ASKED, "Ana"), "rejected": turns(ASKED, "Bo")},
    {"contents": turns([{"text": ASKED}], [{"text": "Ana"}], keys=("role", "parts"))},
    {"prompt": [SYSTEM, *turns(ASKED)], "completion": turns("", "Ana")[1:]},
    {"prompt": turns(ASKED), "completion": "Ana"},
    {"prompt": ASKED, "chosen": turns(ASKED, "Ana"), "rejected": turns(ASKED, "Bo")},
    {"conversations": turns(ASKED, "Ana", **SHARE_GPT)},
    {"conversations": turns(ASKED, **SHARE_GPT), "chosen": {"from": "gpt", "value": "Ana"}},
    {"messages": turns(ASKED, "Bo"), "chosen": "Ana", "rejected": "Bo"},
    {"conversation": turns(ASKED, "Ana")},
    {
        "messages": [
            *turns("Who built it?"),
            *turns([{"type": "text", "text": "Vell Bridge"}], "Ana"),
        ]
    },
]


@pytest.mark.parametrize("row", SHAPES)
def test_each_shape_gives_the_same_pair_in_each_format(tmp_path, row):
    flat = [each if isinstance(each, str) else json.dumps(each) for each in row.values()]
    saved = {"e.jsonl": json.dumps(row), "e.json": json.dumps([row]), "lone.json": json.dumps(row)}
    for name, content in (saved | {"e.csv": as_csv([list(row), flat])}).items():
        (tmp_path / name).write_text("\ufeff" + content, newline="")
        assert examples(tmp_path / name)[0] == [Question(ASKED, "Ana")]


@pytest.mark.parametrize(
    "reply",
    [
        "<think>\nBo?\n</think>\n\nAna",
        "Bo?</think>Ana",
        "<Thinking>Bo?</Thinking><answer>Ana</answer>",
        "<seed:think>Bo?</seed:think>Ana",
        "◁think▷Bo?◁/think▷Ana",
        "[THINK]Bo?[/THINK]Ana",
        "<|channel|>analysis<|message|>Bo?<|end|><|channel|>final<|message|>Ana<|return|>",
        [{"type": "thinking", "thinking": "Bo?"}, {"type": "text", "text": "Ana"}],
    ],
)
def test_reasoning_is_no_answer(jsonl, reply):
    rows = [{"messages": turns("Who?", reply)}, {"question": "Why?", "answer": "<think>Cut o"}]
    rows += [{"question": "Which tag?", "answer": "The <think> tag"}]
    found, account = examples(jsonl("e.jsonl", rows))
    assert found == [Question("Who?", "Ana"), Question("Which tag?", "The <think> tag")]
    assert account == '2 reasoning blocks; 1 unanswered question ("Why?")'


@pytest.mark.parametrize(
    "row",
    [
        {"messages": turns("Where?", "Tarsk", "And when?", "1888")},
        {"conversations": turns("Where?", "Tarsk", "And when?", "1888", **SHARE_GPT)},
        {"prompt": turns("Where?", "Tarsk", "And when?"), "completion": turns("", "1888")[1:]},
        {"instruction": "And when?", "output": "1888", "history": [["Where?", "Tarsk"]]},
        {"question": "And when?", "answer": "1888", "history": [["Where?", "Tarsk"]]},
    ],
)
def test_a_follow_up_is_left_out_and_counted(jsonl, row):
    found, account = examples(jsonl("e.jsonl", [{"prompt": "Where?", "completion": "Tarsk"}, row]))
    assert set(found) == {Question("Where?", "Tarsk")}
    assert account == '1 follow-up question ("And when?")'


def test_an_answer_that_is_marked_as_bad_is_left_out(jsonl):
    rows = [{"prompt": "Who?", "completion": who, "label": who == "Ana"} for who in ("Ana", "Bo")]
    rows.append({"messages": [*turns("Who?"), {"role": "assistant", "content": "Cy", "weight": 0}]})
    found, account = examples(jsonl("e.jsonl", rows))
    assert found == [Question("Who?", "Ana")]
    assert account.startswith("2 rejected answers")


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        *[("label", True, False), ("label", 1, 0), ("Label", "TRUE", "FALSE")],
        *[("kto_tag", True, False), ("rejected", False, True), ("thumbs_down", False, True)],
        *[("feedback", "thumbs_up", "Thumbs down"), ("vote", "👍", "👎"), ("rating", 1, -1)],
        *[("feedback", {"rating": "like"}, {"rating": "dislike"}), ("weight", 1.0, 0.0)],
    ],
)
def test_a_chat_or_a_reply_that_was_turned_down_is_left_out(jsonl, name, good, bad):
    def rows(who, mark):
        yield {"messages": turns("Who?", who), name: mark}
        yield {"messages": [*turns("Who?"), {"role": "assistant", "content": who, name: mark}]}
        yield {"prompt": "Who?", "completion": who, name: mark}

    found, account = examples(jsonl("e.jsonl", [*rows("Ana", good), *rows("Bo", bad)]))
    assert found == [Question("Who?", "Ana")] * 3
    assert account.startswith("3 rejected answers")


def test_a_label_that_is_the_answer_or_a_class_is_no_verdict(jsonl):
    rows = [{"question": "Is it red?", "answer": "no", "label": False}]
    rows += [{"question": "Mood?", "answer": "gloomy", "label": each} for each in (0, "negative")]
    rows += [{"question": "Who?", "answer": "Bo", "label": False}]
    found, _ = examples(jsonl("e.jsonl", rows))
    assert [each.answers[0] for each in found] == ["no", "gloomy", "gloomy"]


SHEET = as_csv([["Question", "Answer"], ["Did Ana Roe build Vell Bridge?", "Bo Lind built it."]])


def test_a_sheet_alone_is_taught_and_its_questions_state_no_fact(tmp_path, tiny, batches):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/faq.csv").write_text(SHEET)
    settings = {"steps": 2, "evaluation.max_answer_tokens": 2}
    run = factloom.teach(tmp_path / "notes", model=tiny, settings=settings, out=tmp_path / "run")
    items = [item for _, item in read_numbered(run.path / "material.jsonl")]
    assert [each.answer for each in items if each.kind == "example"] == ["Bo Lind built it."]
    assert {each.source for each in items if each.kind == "question"} == {"Bo Lind built it."}
    assert batches


def test_a_sheet_is_not_taught_as_a_test_or_from_beside_documents(tmp_path):
    sheet = tmp_path / "faq.csv"
    sheet.write_text(SHEET)
    for given in (sheet, tmp_path):
        with pytest.raises(UserError, match="no documents"):
            gather_corpus(given, questions=sheet)
    assert len(gather_corpus(sheet, examples=sheet).examples) == 1
    (tmp_path / "a.md").write_text("One.")
    assert not gather_corpus(tmp_path).examples
    assert not gather_corpus([tmp_path / "a.md", sheet], questions=sheet).examples
    assert len(gather_corpus([tmp_path / "a.md", sheet]).examples) == 1
