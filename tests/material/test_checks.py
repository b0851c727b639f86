"""Every way to material passes the same checks, and no test question is trained on."""

import json
from collections import Counter
from dataclasses import dataclass, replace

import pytest
from conftest import DOCUMENTS

import factloom
from factloom import Document, Question
from factloom.material.building import build_material
from factloom.material.files import read_numbered, write_material
from factloom.material.items import Item
from factloom.material.updating.earlier import find_earlier
from factloom.read.corpus import Corpus
from factloom.read.sources import gather_corpus
from factloom.run.folder import RunFiles

MILL = Document("Fen Mill was built in 1901 by Ana Roe.", "Fen Mill", "mill")
BRIEF = {"steps": 1, "evaluation.max_answer_tokens": 2, "evaluation.general_questions": False}


def written(question, answer, source=MILL.text):
    return Item("question", "mill", source, "a model", question=question, answer=answer)


@dataclass(frozen=True)
class Scripted:
    items: tuple

    def write(self, documents, remarks):
        yield list(self.items)


def gather(*items, **given):
    return build_material(Corpus([MILL], **given), Scripted(items))


def trained(items):
    return [(each.question, each.answer) for each in items if each.question and not each.held_back]


CLASHING = (
    *(written("When was it built?", "1901"), written("when was it built", "1902")),
    *(written("Who built it?", "Ana Roe"), written("Who built it", "by Ana Roe")),
    written("What is it?", "Fen Mill"),
)
EXAMPLES = [Question("what is it?", "a ruin")]
SOUND = [("Who built it?", "Ana Roe"), ("what is it?", "a ruin")]


def test_a_question_keeps_one_answer_and_the_users_wins():
    items, remarks = gather(*CLASHING, examples=EXAMPLES)
    assert trained(items) == SOUND
    for reason in ("2 had two answers", "1 repeated another", "1 had another answer than your"):
        assert reason in remarks[0]


def test_each_command_checks_alike(tiny, tmp_path, monkeypatch):
    path, given = tmp_path / "m.jsonl", {"examples": EXAMPLES}
    monkeypatch.setattr("factloom.commands.prepare.open_writer", lambda *_: Scripted(CLASHING))
    factloom.prepare(MILL, out=path, **given)
    assert trained(item for _, item in read_numbered(path)) == SOUND
    write_material(path, [Item("passage", "mill", MILL.text, text=MILL.text), *CLASHING])
    assert "2 had two answers" in " ".join(factloom.preview(MILL, material=path).remarks)
    given |= {"material": path, "model": tiny, "settings": BRIEF}
    given["questions"] = [Question("WHO built it", "Ana Roe")]
    factloom.teach(MILL, out=tmp_path / "run", **given)
    factloom.compare(MILL, arms=["default"], out=tmp_path / "arms", **given)
    for run in (tmp_path / "run", tmp_path / "arms/default/seed-0"):
        assert trained(item for _, item in read_numbered(RunFiles(run).material)) == SOUND[1:]


def test_two_of_a_users_own_answers_are_named():
    pairs = [("When?", "1901"), ("when", "1902"), ("2+2?", "4"), ("2-2?", "0"), ("2/2?", "1")]
    items, (remark,) = gather(examples=[Question(*each) for each in pairs])
    assert trained(items) == pairs
    assert "two answers to 1 question" in remark
    assert '"When?", has "1901" and "1902"' in remark


def test_only_the_test_questions_themselves_are_held_back_from_training():
    tests = [Question(each, "x") for each in ("who built it", "Is -v on?", "Where is Mill 1?")]
    examples = [Question(each, "x") for each in ("Is -v on?", "Is -V on?", "Where is Mill 2?")]
    items, (remark,) = gather(CLASHING[2], examples=examples, questions=tests)
    assert [each.question for each in items if each.question] == ["Is -V on?", "Where is Mill 2?"]
    assert 'also test questions: 2, the first "Who built it?"' in remark


def test_a_row_of_a_sheet_that_is_a_test_is_taught_in_no_form(tmp_path):
    sheet = tmp_path / "faq.csv"
    sheet.write_text("question,answer\nWho built it?,Ana Roe built it.\nWhere is it?,In Tarsk\n")
    tests = [Question("Who built it?", "Ana Roe"), Question("Where is it?", "Tarsk")]
    texts = " ".join(factloom.preview(sheet, questions=tests[:1]).stages[0].texts)
    assert "Tarsk" in texts
    assert "built" not in texts
    with pytest.raises(factloom.UserError, match="also a test question"):
        factloom.preview(sheet, questions=tests)


def test_an_update_keeps_a_tested_row_out_and_takes_material_that_was_moved(tiny, tmp_path):
    sheet, note = tmp_path / "faq.csv", tmp_path / "note.md"
    sheet.write_text("question,answer\nWho built it?,Ana Roe built it.\nWhere is it?,In Tarsk\n")
    note.write_text("Bo ran.")
    run = factloom.teach([sheet, note], model=tiny, settings=BRIEF, out=tmp_path / "run")
    mine = RunFiles(run.path).material.rename(tmp_path / "mine.jsonl")
    with mine.open("a") as file:
        file.write('{"kind": "restatement", "text": "It is north.", "doc_id": "faq.csv:3"}')
    corpus = gather_corpus(sheet, [Question("Who built it?", "Ana Roe")])
    earlier, _ = find_earlier(corpus, run.path, mine, whole=True)
    items, _ = build_material(earlier.corpus, None, mine, earlier)
    assert earlier.from_base
    assert [each.text for each in items if each.text] == [
        "Where is it?\nIn Tarsk",
        "It is north.",
    ]


def test_an_earlier_runs_test_stays_one_unless_the_user_teaches_it(tiny, tmp_path):
    tests = [Question("Who built it?", "Ana Roe"), Question("When?", "1888")]
    first = factloom.teach(
        DOCUMENTS, questions=tests, model=tiny, settings=BRIEF, out=tmp_path / "a"
    )
    path = tmp_path / "m.jsonl"
    write_material(path, [Item("passage", "mill", MILL.text, text=MILL.text), CLASHING[2]])
    given = {"material": path, "examples": tests[1:], "model": first.path, "settings": BRIEF}
    files = RunFiles(factloom.teach(MILL, out=tmp_path / "b", **given).path)
    assert trained(i for _, i in read_numbered(files.material) if not i.earlier) == [
        ("When?", "1888")
    ]
    asked = map(json.loads, files.earlier_answers.read_text().splitlines())
    assert [each["question"] for each in asked] == ["Who built it?"]


@pytest.mark.parametrize(("facts", "held"), [(12, 7), (300, 100)])
def test_few_wordings_are_held_back_and_never_a_facts_only_one(facts, held):
    items = [written(f"Fact {n}, put as {k}?", f"A{n}") for n in range(facts) for k in range(5)]
    items += [written(f"Lone {n}?", f"L{n}") for n in range(facts)]
    items += [written(f"Is it {n}?", "yes") for n in range(facts)]
    answers = Counter(each.answer for each in gather(*items)[0] if each.held_back)
    assert len(answers) == answers.total() == held
    assert all(each.startswith("A") for each in answers)


def test_a_restatement_is_stored_once_and_needs_no_source(tmp_path, jsonl):
    restated = Item("restatement", "mill", MILL.text, "a model", text="Ana Roe made it in 1901.")
    items, _ = gather(restated, restated, replace(restated, source="", text="It dates from 1901."))
    assert [each.kind for each in items] == ["passage", "restatement", "restatement"]
    write_material(tmp_path / "m.jsonl", items)
    assert build_material(Corpus([MILL]), Scripted(()), tmp_path / "m.jsonl")[0] == items
    row = {"kind": "restatement", "text": "It is old.", "doc_id": "mill"}
    for damage, cause in (({"doc_id": None}, 'needs "doc_id"'), ({"held_back": True}, "held back")):
        with pytest.raises(factloom.UserError, match=cause):
            factloom.preview(MILL, material=jsonl("bad.jsonl", [row | damage]))
