"""How the default recipe trains on written material."""

import re
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from factloom.material.items import Item
from factloom.model.loading import open_model
from factloom.run.recipes import load_recipe
from factloom.train.curriculum import Curriculum
from factloom.train.tokenizing import tokenized

TEXT = "Ana Roe sold the mill in 1901."
PASSAGE = Item("passage", "a", TEXT, "document", "The mill", TEXT)
WORDS = "not never nicht 不 没有 minimum mehr 最少 1901 3.5 二十 C++ -V Roe Müller 北京 the"


def written(question, answer="1901"):
    return Item("question", "a", TEXT, "a model", question=question, answer=answer)


def curriculum_for(*items, **settings):
    (stage,) = load_recipe("default", {"epochs": 2} | settings).stages
    return Curriculum(stage, [PASSAGE, *items], lambda _: True, "0")


def texts_of(curriculum):
    return [text for step in range(curriculum.steps) for text in curriculum.batch(step)]


@given(st.lists(st.sampled_from(WORDS.split()), min_size=2, max_size=12), st.booleans())
def test_a_question_keeps_every_word_in_any_language(words, formatting):
    texts = texts_of(curriculum_for(written(" ".join(words)), formatting=formatting))
    asked = [re.sub(r"""['"*\[\]()=<>#]""", "", each.text).split() for each in texts if each.answer]
    assert asked == [words] * 6


def test_an_epoch_has_each_wording_once_each_fact_three_times_and_a_quarter_of_restatements():
    wordings = [f"When was it sold{'?' * n}" for n in range(5)]
    restated = [Item("restatement", "a", text=f"Sale {n} was in 1901.") for n in range(9)]
    items = [*map(written, wordings), written("Who sold it?", "Ana Roe"), *restated]
    expected = dict.fromkeys([*wordings, f"The mill\n{TEXT}"], 4) | {"Who sold it?": 12}
    expected |= {f"The mill\n{each.text}": 1 for each in restated}
    assert Counter(each.text for each in texts_of(curriculum_for(*items, epochs=4))) == expected
    plain = texts_of(curriculum_for(*items, paraphrases=False))
    assert not any("Sale" in each.text for each in plain)


def test_an_answers_first_two_tokens_weigh_most_and_its_question_nothing(tiny):
    tokenizer, question = open_model(tiny).tokenizer, written("Who?", "Ana Roe of the mill")
    curriculum = curriculum_for(question, batch_size=9)
    sample = next(
        s for s in tokenized(curriculum, tokenizer)(0) if "Who?" in tokenizer.text(s.tokens)
    )
    given, said = (
        len(tokenizer.prompt("Question: Who?\nAnswer:")),
        len(tokenizer.tokens(" Ana Roe of the mill")),
    )
    assert sample.weights == [0] * (given - 1) + [3, 3] + [1] * (said - 1)
