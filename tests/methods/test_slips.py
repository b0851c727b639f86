from collections import Counter
from random import Random

import pytest

from factloom.data.words import words
from factloom.material.items import Item
from factloom.methods.slips import Slips

MATERIAL = [Item("passage", "d", "Kiln fires pots.", "document", "kiln fire", "Kiln fires pots.")]


def slipped(question, doc_id="d", chance=0.5):
    slips, rng = Slips(MATERIAL, chance), Random(0)
    return [slips.made_in(question, doc_id, rng) for _ in range(300)]


def test_each_kind_of_slip_is_made_and_none_changes_what_is_asked():
    question = "Why cannot kiln's --preheat exceed 900 without settings.toml?"
    made = slipped(question)
    for kept in ("cannot", "--preheat", "900", "without", "settings.toml"):
        assert all(each.rstrip("?").split().count(kept) == 1 for each in made)
    assert not any({"no", "not", "never"} & set(words(each)) for each in made)
    assert 120 < sum("kiln" not in each for each in made) < 180
    assert 120 < sum(len(each.split()) > 7 + ("kiln" in each) for each in made) < 180
    assert 20 < made.count(question) < 60


def test_a_typo_is_one_letter_inside_a_word():
    typed = set(slipped("polish?", chance=1.0)) - {"polish?"}
    assert {"plish?", "poolish?", "ploish?"} <= typed
    for each in typed:
        own, given = Counter("polish?"), Counter(each)
        assert each[0] == "p"
        assert ((own - given) + (given - own)).total() <= 1


@pytest.mark.parametrize(
    ("question", "doc_id"), [("What is kiln fire?", "d"), ("How hot is kiln run?", None)]
)
def test_the_subject_stays_if_little_else_is_asked_or_its_document_is_unknown(question, doc_id):
    assert all("kiln" in each for each in slipped(question, doc_id))
