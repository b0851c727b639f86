"""Formatting, facts and EDA."""

from collections import Counter
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factloom.evaluation.proxy import find_facts
from factloom.train.methods.eda import edit_words
from factloom.train.methods.formatting import KINDS, reformat

SEEDS = st.integers(0, 2**32)
WORDS = ["Ana", "Roe", "was", "built", "in", "1888", "of", "and", "{x}", "山", "É.", "(", ","]
SENTENCES = st.lists(st.sampled_from(WORDS)).map(" ".join)


@given(st.text() | SENTENCES, st.lists(st.sampled_from(list(KINDS)), unique=True), SEEDS)
def test_formatting_never_changes_a_word(text, kinds, seed):
    formatted = reformat(text, kinds, Random(seed))
    before, found, after = formatted.partition(text) if text else (formatted, "", "")
    only_added_marks = found == text and set(before + after) <= set("'\"*[]()=<># \t")
    assert only_added_marks or formatted.split() == text.split()


def test_each_kind_is_switchable_and_as_likely_as_none():
    def kind_of(text):
        if text == original:
            return "none"
        return "spaces" if text[0] == "a" else "padding" if text[-1] == "a" else "wrapping"

    original, rng = " ".join("a" * 60), Random(0)
    for kinds in ([], ["wrapping"], ["padding"], ["spaces"], list(KINDS)):
        drawn = Counter(kind_of(reformat(original, kinds, rng)) for _ in range(2000))
        assert drawn == pytest.approx(
            dict.fromkeys(["none", *kinds], 2000 / (len(kinds) + 1)), rel=0.12
        )


def test_a_fifth_of_the_spaces_gain_a_neighbour():
    assert KINDS["spaces"]("a " * 10_000, Random(0)).count("  ") == pytest.approx(2000, rel=0.06)


@pytest.mark.parametrize(
    ("text", "facts"),
    [
        ("Vell Bridge opened on 3 May 1888.", ["3 May 1888"]),
        (
            "It shut on May 3, 1990, for six weeks.",
            ["May 3, 1990", "six weeks"],
        ),
        ("It cost $1,250.50 in all.", ["$1,250.50"]),
        ("Visitors love the Duke of Orn.", ["Duke of Orn"]),
        (
            "It was drawn by Dr. N. Roe, Ivo Pell and Zoë Ash.",
            ["Dr. N. Roe, Ivo Pell and Zoë Ash"],
        ),
        ("It was Ana Roe's idea.", ["Ana Roe"]),
        ("Мост построил Иван Петров.", ["Иван Петров"]),
        ("it is made of wrought iron.", ["made", "wrought iron"]),
    ],
)
def test_facts_are_found(text, facts):
    assert [fact.text for fact in find_facts(text, "Vell Bridge (Tarsk)")] == facts


def test_a_text_with_no_title_is_about_its_first_name():
    (fact,) = find_facts("Ana Roe was born in 1950.", None)
    assert (fact.subject, fact.text) == ("Ana Roe", "1950")


def test_eda_inserts_deletes_and_swaps():
    words, rng = [f"w{n}" for n in range(20)], Random(0)
    edited = [edit_words(" ".join(words), rng).split() for _ in range(60)]
    assert {len(each) for each in edited} == {18, 20, 22}
    assert any(each != words and sorted(each) == sorted(words) for each in edited)
