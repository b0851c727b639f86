"""Finding the documents that belong together."""

from collections import Counter
from dataclasses import replace
from itertools import permutations
from random import Random

from conftest import curriculum_of

import factloom
from factloom import Document
from factloom.benchmarks.epik.dataset import generate
from factloom.benchmarks.epik.tasks import TASKS
from factloom.benchmarks.recipes import plain_stage
from factloom.read.corpus import Corpus
from factloom.train.methods.linking import LARGEST_GROUP, find_groups, join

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


def epochs_of(documents, count, fits=lambda _: True, **settings):
    stage = plain_stage(link="varied", batch_size=100, **settings)
    curriculum = curriculum_of(stage, Corpus(documents), fits)
    return [[each.text for each in curriculum.batch(epoch)] for epoch in range(count)]


NOTES = ["Ana Roe swam.", "Ivo Pell met Ana Roe.", "Ana Roe left."]


def test_varied_links_come_in_every_order_under_their_name_and_the_parts_take_turns():
    epochs = epochs_of([Document(text) for text in (*NOTES, "It is deep.")], 60)
    joined = {f"Ana Roe\n{' '.join(order)}" for order in permutations(NOTES)}
    read = Counter(text for epoch in epochs for text in epoch)
    assert {text: read[text] for text in read.keys() - joined} == {
        **dict.fromkeys(NOTES, 20),
        "It is deep.": 60,
    }
    assert joined < read.keys()
    assert all(len(joined.intersection(epoch)) == 1 for epoch in epochs)


def test_varied_links_keep_the_order_of_numbered_parts():
    parts = [Document(text, f"Diary, Part {n}") for n, text in enumerate(NOTES, start=9)]
    assert all(f"Diary\n{' '.join(NOTES)}" in epoch for epoch in epochs_of(parts, 12))


def test_varied_links_keep_paraphrases_and_drills_and_fit_the_window():
    documents = [Document(text, id=str(n)) for n, text in enumerate(NOTES)]
    documents.append(Document("She swam.", id="0"))
    epochs = epochs_of(documents, 4, fits=lambda text: len(text) < 40)
    assert {text for epoch in epochs for text in epoch} > {*NOTES, "She swam."}
    assert max(len(text) for epoch in epochs for text in epoch) < 40

    def drills(link):
        stage = plain_stage(link=link, drills={"per_fact": 1})
        return curriculum_of(stage, Corpus(documents)).counts["question"]

    assert drills("varied") == drills(link=False) > 0
