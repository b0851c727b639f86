"""Finding the documents that belong together."""

from dataclasses import replace
from random import Random

import factloom
from factloom import Document
from factloom.benchmarks.epik.dataset import generate
from factloom.benchmarks.epik.tasks import TASKS
from factloom.methods.linking import LARGEST_GROUP, find_groups, join

DATA = generate(list(TASKS), stories=3, examples=0, seed=0)


def test_titled_segments_are_rebuilt_whatever_their_ids_and_order():
    shuffled = [
        replace(each, id=None) for each in Random(0).sample(DATA.segments, len(DATA.segments))
    ]
    long_stories = [each for each in DATA.stories if each.text.count(".") > 1]
    assert set(map(join, find_groups(shuffled))) == {
        replace(each, id=None) for each in long_stories
    }


def test_untitled_segments_are_grouped_by_their_content():
    groups = find_groups([replace(each, title=None) for each in DATA.segments])
    assert all(len({each.id[:4] for each in group}) == 1 for group in groups)
    assert len(groups) == len({each.id[:4] for each in DATA.segments if each.id.endswith("01")})


def test_a_chain_of_names_does_not_join_everything():
    chain = [Document(f"Part AB{n + 10} fits part AB{n + 11}.") for n in range(40)]
    assert 2 < max(map(len, find_groups(chain))) <= LARGEST_GROUP
    assert find_groups([Document("nothing"), Document("in common")]) == []


def test_linking_adds_a_text_and_drops_none():
    documents = [
        Document("Ana Roe built it.", "Bridge", "a"),
        Document("It is deep.", "Lake", "b"),
        Document("It is owned by Ana Roe.", "Hall", "c"),
    ]
    shown = factloom.preview(documents, recipe="plain", settings={"link": True, "epochs": 1})
    assert shown.groups == [["a", "c"]]
    texts = [f"{each.title}\n{each.text}" for each in documents]
    assert sorted(shown.stages[0].texts) == sorted([*texts, f"{texts[0]}\n\n{texts[2]}"])
