"""What an update repeats of the earlier material, and how hard it trains."""

from collections import Counter

import pytest

from factloom.material.items import Item
from factloom.model.loading import open_model
from factloom.run.recipes import load_recipe
from factloom.train.curriculum import Curriculum
from factloom.train.schedule import make_schedule

RECIPE = load_recipe("default", {"drills.per_fact": 1})


def facts(doc_id, count, earlier=True):
    name = doc_id if earlier else "new"
    return [
        Item(
            "question", doc_id, f"{name} {n}", question=f"{name} {n}?", answer="a", earlier=earlier
        )
        for n in range(count)
    ]


def curriculum_for(material):
    return Curriculum(RECIPE.stages[0], material, lambda _: True, "0")


def asked(curriculum, epochs):
    steps = range(epochs * curriculum.steps_per_epoch)
    return [text.text for step in steps for text in curriculum.batch(step)]


@pytest.mark.parametrize("others", [100, 5000])
def test_a_small_change_costs_the_same_in_a_corpus_of_any_size(others):
    material = [*facts("edited", 5, earlier=False), *facts("edited", 300), *facts("other", others)]
    kinds = Counter(each.split()[0] for each in asked(curriculum_for(material), 1))
    assert kinds == {"new": 5, "edited": 20, "other": 5}


def test_a_large_change_goes_twice_through_its_document_and_once_through_the_rest():
    material = [*facts("edited", 200, earlier=False), *facts("edited", 40), *facts("other", 80)]
    times = Counter(asked(curriculum_for(material), 4))
    assert {(text.split()[0], n) for text, n in times.items()} == {
        ("new", 4),
        ("edited", 2),
        ("other", 1),
    }
    assert len(times) == len(material)


def test_with_nothing_new_a_quarter_is_still_rehearsed():
    assert len(asked(curriculum_for(facts("other", 80)), 1)) == 20


def test_the_rate_falls_with_the_share_that_is_new(tiny):
    def rate(known):
        curriculum = curriculum_for([*facts("a", 20, earlier=False), *facts("b", known)])
        return make_schedule(curriculum, open_model(tiny), RECIPE.weights, None, 512).learning_rate

    assert rate(60) == pytest.approx(rate(0) / 2, rel=0.05)
    assert rate(2000) == pytest.approx(0.4 * rate(0), rel=0.05)
