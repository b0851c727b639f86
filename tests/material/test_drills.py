"""Varied drills: what is found in a text, and how it is asked for."""

import re
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factloom.data.corpus import Document
from factloom.data.passages import split_at_headings
from factloom.data.sections import split_sections
from factloom.data.statements import split_statements
from factloom.material.rules import english
from factloom.material.rules.slot_finding import find_drills
from factloom.material.rules.slots import Slot, mark_unique
from factloom.material.rules.varied_questions import word_question


def drills_in(document):
    return [drill for drill, _ in find_drills(document)]


def asked(text, title="Orla"):
    """Each answer, with the questions that 200 draws give for it."""
    (drills,) = mark_unique([drills_in(Document(text, title))])
    rng, found = Random(0), {}
    for slot in drills:
        if isinstance(slot, Slot):
            found.setdefault(slot.answer, set()).update(
                word_question(slot, rng) for _ in range(200)
            )
    return found


@pytest.mark.parametrize(
    ("text", "question", "answer"),
    [
        ("Orla was written by Ana Roe.", "Who wrote Orla?", "Ana Roe"),
        ("It was designed and built by Ivo Pell.", "Who is the designer of Orla?", "Ivo Pell"),
        ("It opened in Tarsk on 3 May 1990.", "When did Orla open?", "3 May 1990"),
        ("It opened in Tarsk on 3 May 1990.", "Where did Orla open?", "Tarsk"),
        ("Orla is a 1990 Irish folk opera.", "What kind of opera is Orla?", "folk"),
        ("Orla is a Tamil-language weekly.", "What is the language of Orla?", "Tamil"),
        ("The hose is made of soft rubber.", "What is the hose made of?", "soft rubber"),
        ("Oil the chain every 40 hours.", "How often should I oil the chain?", "every 40 hours"),
        ("Set `retries` to 6.", "What should I set `retries` to?", "6"),
        ("Open the [side panel](a.html).", "What should I open in Orla?", "side panel"),
        ("The tank holds 12 litres.", "How many litres does the tank hold?", "12 litres"),
        ("Ana Roe will draft the plan.", "Who will draft the plan?", "Ana Roe"),
        ("If the lamp fails, reset it.", "What should I do if the lamp fails?", "reset it"),
        ("Work stopped because of frost.", "Why did Work stopped?", "frost"),
        ("Date: 3 May\nOwner: Ana Roe", "Who is the owner of Orla?", "Ana Roe"),
        (
            "It features Al Roe, Bo Pell and Cy Orn.",
            "Who features in Orla?",
            "Al Roe, Bo Pell, Cy Orn",
        ),
        ("| Part | Torque |\n|---|---|\n| Lid | 7 Nm |", "What is the torque of Lid?", "7 Nm"),
        ("It is by the sea.\n\n## Pier\n\nIt was built in 1902.", "When was Pier built?", "1902"),
    ],
)
def test_a_natural_question_is_among_the_drills(text, question, answer):
    found = asked(text)
    assert [each for each in found if question in found[each]] == [answer]


def test_of_two_like_facts_only_the_first_keeps_the_short_question():
    found = asked("It was sold in Peru on 2 May 2001. It was sold in Chile on 9 June 2002.")
    assert "When was Orla sold?" in found["2 May 2001"]
    assert all("Chile" in question for question in found["9 June 2002"])


def test_what_two_documents_both_say_is_always_asked_by_title():
    text = "The music was composed by {}."
    drills = [drills_in(Document(text.format(n), t)) for n, t in [("Al", "Orla"), ("Bo", "Vell")]]
    (slot,), _ = mark_unique(drills)
    assert all("Orla" in word_question(slot, Random(seed)) for seed in range(100))


def test_a_document_with_no_title_is_asked_about_by_its_first_name():
    found = asked("Vell Bridge is a toll bridge. It was built by Ana Roe.", title=None)
    assert "Who built Vell Bridge?" in found["Ana Roe"]


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("Le pont fut construit par Ana Roe en 1888.", "1888"),
        ("Мост построен в 1888 году.", "1888"),
    ],
)
def test_another_language_gets_drills_too(text, answer):
    drills = drills_in(Document(text, "Orla"))
    assert any(answer in (each.answer if isinstance(each, Slot) else each.text) for each in drills)


WORDS = (
    "Ana|Roe|the|a|is|was|by|of|and|in|not|built|has|7|1990|kg|if|because|,|.|:|(|)|;|\n|# |'s|橋"
)


@given(st.lists(st.sampled_from(WORDS.split("|")), max_size=25), st.sampled_from([None, "Ana"]))
def test_an_answer_holds_only_the_texts_own_words_in_their_order(words, title):
    text = " ".join(words)
    for drill in drills_in(Document(text, title)):
        if isinstance(drill, Slot):
            assert word_question(drill, Random(0)).endswith("?")
            rest = iter(re.findall(r"\w+", text))
            assert all(word in rest for word in re.findall(r"\w+", drill.answer))


@pytest.mark.parametrize(
    "pair",
    "released release, opened open, starred star, wrote write, supplies supply, edited edit, "
    "produced produce, stops stop, added add, used use, premiered premiere".split(", "),
)
def test_base_forms(pair):
    inflected, base = pair.split()
    assert english.base_form(inflected) == base


MANUAL = (
    "Intro.\n\n## 1. Care\n\n### Oil\n\nUse it.\n"
    "```\n# no heading\n```\n\n## Empty\n\nEnd\n---\nBye."
)


def test_sections_know_the_headings_above_them():
    sections = split_sections(MANUAL)
    assert [each.headings for each in sections] == [(), ("1. Care", "Oil"), ("Empty",), ("End",)]
    assert "# no heading" in sections[1].text


def test_a_long_document_is_split_under_its_headings_and_loses_no_word():
    document = Document(MANUAL, "Pump")
    assert split_at_headings(document, lambda _: True) == [document]
    parts = split_at_headings(document, lambda text: len(text) < 50)
    assert parts[1].title == "Pump > 1. Care > Oil"
    kept = " ".join(f"{each.title} {each.text}" for each in parts)
    assert set(re.findall(r"\w+", MANUAL)) <= set(re.findall(r"\w+", kept))


def test_statements():
    text = "By Mark St. Ives. Done.\nOwner: Ana\n\n1. Open it.\n\n| A | B |\n|-|-|\n| x | y \\| z |"
    assert [each.text for each in split_statements(text)] == [
        *("By Mark St. Ives.", "Done.", "Owner: Ana", "Open it.", "A: x; B: y | z")
    ]


def test_text_with_no_sentences_gets_no_drills():
    assert not drills_in(Document("it was sold to Ana Roe and " * 500, "Log"))
