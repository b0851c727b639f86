"""Refusals and readings: what a stage trains on besides the facts."""

from random import Random

import pytest
from conftest import curriculum_of

from factloom import Document
from factloom.data.corpus import Corpus
from factloom.data.refusals import UNSURE
from factloom.data.words import words
from factloom.material.items import Item
from factloom.methods.recitals import lesson_items
from factloom.methods.refusals import Refusals
from factloom.models.loading import open_model
from factloom.run.settings import Stage, Weights
from factloom.training.curriculum import Curriculum
from factloom.training.tokenizing import make_course

TOWNS = ["Brask", "Dovel", "Grent", "Holmy", "Jurra"]
FACTS = {town: f"The mill of {town} was built in {1900 + n}." for n, town in enumerate(TOWNS)}
MATERIAL = [
    *(Item("passage", town, text, "document", town, text) for town, text in FACTS.items()),
    *(
        Item(
            "question", town, text, "model", question=f"When was {town} built?", answer=text[-5:-1]
        )
        for town, text in FACTS.items()
    ),
    Item(
        "question", "Brask", FACTS["Brask"], "model", question="Age?", answer="1900", held_back=True
    ),
]


def curriculum_with(**settings):
    stage = Stage(data="mixed", epochs=8, drills={"per_fact": 4}, **settings)
    return Curriculum(stage, MATERIAL, lambda _: True, "0")


def texts_of(curriculum):
    return [text for step in range(curriculum.steps) for text in curriculum.batch(step)]


def test_refusals_are_near_misses_and_never_a_taught_question():
    curriculum = curriculum_with(refusals=0.5)
    refused = [each.text for each in texts_of(curriculum) if each.answer == UNSURE]
    assert len(refused) == 8 * 10
    assert not set(refused) & {each.question for each in MATERIAL}
    named = [each for each in refused if any(town in each for town in TOWNS)]
    assert named
    assert not any("built" in each or "mill" in each.split() for each in named)
    assert any(each.startswith("When was") and each.endswith("built?") for each in refused)
    assert UNSURE not in dict(curriculum.pairs()).values()
    assert texts_of(curriculum_with(refusals=0.5)) == texts_of(curriculum)


def test_strangers_are_new_each_time_and_written_like_the_names_they_replace():
    flag = Item("question", "d", "", "model", question="What does --soak do?", answer="waits")
    refusals, rng = Refusals([*MATERIAL, flag]), Random(0)
    renamed = [refusals.renamed("is --soak on in brask or Dovel", rng).split() for _ in range(200)]
    for _, option, on, _, lower, _, upper in renamed:
        assert (option[:2], on, lower.islower(), upper.istitle()) == ("--", "on", True, True)
    assert len({each[-1] for each in renamed}) > 190
    assert refusals.renamed("When was the mill built?", rng) is None


def test_rewording_never_takes_the_stranger_out_of_a_refusal():
    stage = Stage(data="mixed", epochs=20, refusals=1.0, drills={"per_fact": 4, "reword": True})
    known = {word for each in MATERIAL for word in words(f"{each.text} {each.question}")}
    texts = texts_of(Curriculum(stage, MATERIAL, lambda _: True, "0"))
    refused = [each.text for each in texts if each.answer == UNSURE]
    assert len(refused) > 200
    assert all(set(words(each)) - known for each in refused)


def test_the_first_token_of_a_refusal_weighs_most(tiny):
    curriculum, source = curriculum_with(refusals=1.0), open_model(tiny)
    samples = make_course(curriculum, source, Weights(), None, 512).batch(0)
    firsts = {
        (text.answer == UNSURE, next(filter(None, sample.weights)), sample.weights[-1])
        for text, sample in zip(curriculum.batch(0), samples, strict=True)
    }
    assert firsts == {(True, 2, 1), (False, 1, 1)}


def test_beside_the_rules_drills_no_refusal_stands_out_by_its_good_english():
    stage = Stage(epochs=4, refusals=1.0, drills={"per_fact": 3, "varied": True})
    corpus = Corpus([Document(text, town, town) for town, text in FACTS.items()])
    refused = [
        each.text for each in texts_of(curriculum_of(stage, corpus)) if each.answer == UNSURE
    ]
    assert refused
    assert not any(town in each for each in refused for town in TOWNS)
    assert not set(refused) & {each.question for each in lesson_items()}


def test_a_reading_holds_its_answers_source_and_no_held_back_question():
    read = [each for each in texts_of(curriculum_with(readings=0.5)) if each.reading]
    sources = {each.question: each.source for each in (*MATERIAL, *lesson_items())}
    assert all(sources[each.text] in each.reading for each in read)
    invented = [each.text for each in read if not each.text.endswith("built?")]
    assert len(set(invented)) == len(invented) == len(read) / 2 == 40
    assert "Age?" not in invented


@pytest.mark.parametrize("chat", [False, True])
def test_a_reading_is_trained_as_search_asks_it_with_loss_on_the_answer_alone(chat, chatty):
    curriculum, source = curriculum_with(readings=1.0), open_model(chatty).speaking(chat=chat)
    samples = make_course(curriculum, source, Weights(), None, 512).batch(0)
    pairs = [pair for pair in zip(curriculum.batch(0), samples, strict=True) if pair[0].reading]
    assert pairs
    for text, sample in pairs:
        learned = [t for t, weight in zip(sample.tokens[1:], sample.weights, strict=True) if weight]
        assert source.codec.text(learned).strip() == text.answer
        assert text.reading in source.codec.text(sample.tokens)
