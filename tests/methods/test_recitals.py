"""Recitals, cues and the model's own quiz."""

import re
from dataclasses import replace
from random import Random

import pytest
from conftest import curriculum_of, material_of
from transformers import AutoModelForCausalLM, AutoTokenizer

import factloom
from factloom import Document, Question
from factloom.data.corpus import Corpus
from factloom.data.questions import read_questions
from factloom.data.sources import GENERAL_KNOWLEDGE
from factloom.material.items import Item
from factloom.methods.cues import Cues
from factloom.methods.recitals import Recital, Recitals, reading_lessons
from factloom.models.loading import open_model
from factloom.models.prompts import PromptFormat
from factloom.pipeline import model_setup
from factloom.run.folder import RunFiles
from factloom.run.settings import Recitals as Reciting
from factloom.run.settings import Stage
from factloom.training.curriculum import Curriculum
from factloom.training.tokenizing import _encode
from factloom.training.wording import Text

DENIAL, SALE = "Ivo Pell denied that he built the dam.", "Ana Roe sold the mill in 1901."
NOTES = Document(f"{DENIAL} {SALE}\n\n| Code | Meaning |\n|-|-|\n| 7 | Full |", "Notes", "n")
STAGE = Stage(recitals=Reciting(per_sentence=2, lessons=1.0))


def test_every_sentence_is_recited_whole_and_lessons_are_only_read():
    curriculum = curriculum_of(STAGE, Corpus([NOTES]))
    texts = [text for step in range(curriculum.steps) for text in curriculum.batch(step)]
    own = sorted(each.recital for each in texts if each.recital and each.recital_is != "given")
    assert own == sorted([DENIAL, SALE, "Code: 7; Meaning: Full"] * 2)
    assert not any(each.answer for each in texts if each.recital in own)
    lessons = [each for each in texts if each.recital_is == "given"]
    assert len(lessons) == 3
    assert all(each.answer in ("yes", "no") or each.answer in each.recital for each in lessons)


def test_a_question_is_answered_after_the_sentence_that_holds_its_answer():
    item = Item("question", "n", f"{DENIAL} {SALE}", question="When?", answer="1901")
    assert Recitals(NOTES).before(item, item) == Recital(SALE, "Notes", item)
    rewritten = replace(NOTES, text="Ana Roe sold the mill in 1902.")
    assert Recitals(rewritten).before(item, item) is item


@pytest.mark.parametrize(
    ("answer", "recital_is", "learned"),
    [
        ("1901", "learned", f" {SALE}\nIn short: 1901<end>"),
        ("1901", "given", " 1901<end>"),
        ("", "learned", f" {SALE}\nIn short:"),
    ],
)
def test_what_has_a_loss(tiny, answer, recital_is, learned):
    codec = open_model(tiny).codec
    text = Text("When?", "When?", answer, recital=SALE, recital_is=recital_is)
    sample = _encode(text, codec, STAGE)
    targets = [t for t, weight in zip(sample.tokens[1:], sample.weights, strict=True) if weight]
    assert codec.text(targets) + "<end>" * (targets[-1] == codec.eos) == learned


def test_a_reply_is_split_only_if_the_model_recites():
    reply = "Say In short: twice.\nIn short: twice"
    assert PromptFormat(recites=True).split_reply(reply) == ("Say In short: twice.", "twice")
    assert PromptFormat(recites=True).split_reply("Paris") == ("", "Paris")
    assert PromptFormat().split_reply(reply) == ("", reply)


def test_a_run_recites_and_other_tools_get_the_same_words(cli, tiny, tmp_path):
    asked = [Question("When did Ana Roe sell the mill?", "1901")]
    settings = {"learning_rate": 0.01, "steps": 150, "recitals.lessons": 0.0, "drills.per_fact": 3}
    settings |= {"drills.varied": True, "replay.share": 0.0}
    run = factloom.teach(
        Document(SALE),
        questions=asked,
        model=tiny,
        recipe="recite",
        settings=settings,
        out=tmp_path / "run",
    )
    (row,) = RunFiles(run.path).read_answers()
    assert row.recited == SALE
    assert row.after in SALE.removesuffix(".")
    assert f"Recited: {SALE}" in run.report_path.read_text()
    assert f"from memory: {SALE}" in cli("ask", run.path, row.question).stderr
    tokenizer = AutoTokenizer.from_pretrained(run.model_path)
    prompt = tokenizer(f"Question: {row.question}\nAnswer:", return_tensors="pt")
    output = AutoModelForCausalLM.from_pretrained(run.model_path).generate(**prompt)[0]
    said = tokenizer.decode(output, skip_special_tokens=True)
    assert said.endswith(f"Answer: {SALE}\nIn short: {row.after}")


def test_no_lesson_is_a_general_test_question():
    tests = {each.question for each in read_questions(GENERAL_KNOWLEDGE)}
    assert len(reading_lessons()) > 500
    assert not tests & {each.asked.question for each in reading_lessons()}


@pytest.mark.parametrize("sentence", [SALE, "灯塔建于一九零一年\uff0c高三十米。"])
def test_cues_differ_and_point_to_their_sentence(sentence):
    cues, rng = Cues([DENIAL, sentence]), Random(0)
    questions = {cues.question_for(sentence, "", rng).lower() for _ in range(50)}
    pieces = re.findall(r"[a-z0-9]{3,}|[^\W a-z0-9]", sentence.lower().replace("the", ""))
    assert len(questions) > 25
    assert all(any(piece in each for piece in pieces) for each in questions)


def test_rewording_keeps_numbers_and_negations_and_leaves_examples_alone():
    question = "Who did not sell the mill in 1901?"
    stage = Stage.model_validate(
        {"data": "mixed", "epochs": 40, "drills": {"per_fact": 1, "reword": True}}
    )
    written = Item("question", "n", DENIAL, "a model", question=question, answer="Ivo Pell")
    material = [*material_of(Corpus([], examples=[Question("Why not, then?", "no")])), written]
    curriculum = Curriculum(stage, material, lambda _: True, "0")
    texts = [text for step in range(curriculum.steps) for text in curriculum.batch(step)]
    wordings = {each.text.lower() for each in texts if each.answer == "Ivo Pell"}
    assert len(wordings) > 15
    assert all({"not", "1901"} <= set(re.findall(r"\w+", each)) for each in wordings)
    assert {each.text for each in texts if each.answer == "no"} == {"Why not, then?"}


def test_the_quiz_is_replayed_within_the_budget_and_holds_no_test_question(
    tiny, tmp_path, batches, monkeypatch
):
    test = read_questions(GENERAL_KNOWLEDGE)[5]
    monkeypatch.setattr(model_setup, "write_quiz", lambda *_: [Question("Is it red?", "no"), test])
    tokens = {}
    for share in (0.0, 0.9):
        batches.clear()
        settings = {"steps": 6, "replay.questions": share, "evaluation.max_answer_tokens": 2}
        run = factloom.teach(NOTES, model=tiny, settings=settings, out=tmp_path / str(share))
        trained = "".join(open_model(tiny).codec.text(each) for batch in batches for each in batch)
        assert ("Question: Is it red?\nAnswer: no" in trained) == bool(share)
        assert test.question not in trained
        tokens[share] = run.results.train_tokens
    assert tokens[0.0] == tokens[0.9]
