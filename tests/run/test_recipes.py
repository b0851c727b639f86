"""Recipes, and the batches that they give."""

import re
import tomllib
from collections import Counter
from pathlib import Path

import pytest
from conftest import curriculum_of

from factloom.benchmarks.recipes import plain_stage
from factloom.errors import UserError
from factloom.read.corpus import Corpus, Document, Question
from factloom.run.recipes import load_recipe, to_toml


@pytest.mark.parametrize("name", ["base", "default", "paper", "plain"])
def test_a_shipped_recipe_survives_being_written(name, tmp_path):
    (tmp_path / "r.toml").write_text(to_toml(load_recipe(name)))
    assert load_recipe(tmp_path / "r.toml") == load_recipe(name)


def test_a_setting_reaches_every_stage_or_the_one_named():
    settings = {
        "sam.rho": 0.1,
        "stages.1.learning_rate": 1,
        "stages.0.formatting": "spaces",
        "window": 64,
    }
    recipe = load_recipe("paper", settings)
    assert [stage.sam.rho for stage in recipe.stages] == [0.1, 0.1]
    assert [stage.learning_rate for stage in recipe.stages] == ["auto", 1.0]
    assert [stage.formatting for stage in recipe.stages] == ["spaces", True]
    assert recipe.window == 64


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"epoch": 3}, 'unknown key "epoch". Did you mean "epochs"'),
        ({"rho": 3}, 'Did you mean "sam.rho"'),
        ({"sam.radius": 3}, 'unknown key "stages.0.sam.radius"'),
        ({"stages.2.epochs": 3}, "this recipe's stages: 0, 1"),
        ({"epochs": 0}, "\"stages.0.epochs\" should be greater than 0 or 'auto', not 0"),
        ({"epochs": True}, "a valid integer"),
        ({"learning_rate": "fast"}, "a valid number or 'auto', not 'fast'"),
        ({"learning_rate": float("inf")}, "a finite number"),
        ({"evaluation.proxy": 2}, "\"evaluation.proxy\" should be a valid boolean or 'auto'"),
        ({"epochs.x": 2}, "a valid integer"),
        ({"reviews": 2}, "CHANGELOG.md lists what was removed"),
        ({"stages.0.formatting.spaces": True}, "CHANGELOG.md lists what was removed"),
        ({"recitals.lessons": 1}, "CHANGELOG.md lists what was removed"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(UserError, match=re.escape(message)):
        load_recipe("plain", settings)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[stages]\n", "not valid TOML.*line 1"),
        ("window = 64", '"stages" is missing'),
        ("[[stage]]\nepochs = 1", 'unknown key "stage"'),
        ("epochs = 1\n[[stages]]", "another level"),
        ("extends = 'mine'\n[[stages]]", '"extends" is one of base, cascade'),
        ("extends = 'plain'\nstages = [1]", '"stages.0" should be a valid dictionary'),
    ],
)
def test_a_bad_recipe_file_is_named(tmp_path, text, message):
    (tmp_path / "r.toml").write_text(text)
    with pytest.raises(UserError, match=f"r.toml.*{message}"):
        load_recipe(tmp_path / "r.toml")


def recipe_in(folder, text):
    (folder / "r.toml").write_text(text)
    return load_recipe(folder / "r.toml")


def test_a_file_leaves_the_rest_to_the_default_or_to_the_recipe_that_it_extends(tmp_path):
    stage = "[[stages]]\nwarmup = 0.5\nreplay.share = 0.5"
    changes = {"warmup": 0.5, "replay.share": 0.5}
    assert recipe_in(tmp_path, stage) == load_recipe("default", changes)
    extended, paper = (
        recipe_in(tmp_path, f"extends = 'paper'\n{stage}"),
        load_recipe("paper", changes),
    )
    assert (extended.weights, extended.stages) == (paper.weights, paper.stages[:1])


def test_a_file_with_a_removed_setting_opens_and_says_so(tmp_path, capfd):
    text = (
        "weights.pin_lora = true\n[[stages]]\nreviews = 2\ndrills = {per_fact = 2, reword = true}"
    )
    assert recipe_in(tmp_path, text) == load_recipe("default", {"drills.per_fact": 2})
    assert "without reviews, drills.reword, weights.pin_lora" in capfd.readouterr().err


@pytest.mark.parametrize("run", ["v1/plain", "v2/default", "v3/default"])
def test_a_stored_recipe_keeps_its_values_and_gains_no_method(run, capfd):
    file = Path(__file__).parents[1] / "stored" / run / "seed-0/recipe.toml"
    stored, recipe = tomllib.loads(file.read_text()), load_recipe(file)
    (stage,), (then,) = recipe.stages, stored["stages"]
    assert (stage.steps, stage.learning_rate) == (then["steps"], then["learning_rate"])
    assert (stage.replay.share, stage.headings) == ((0, False) if "plain" in run else (0.2, True))
    assert (stage.replay.questions, recipe.weights.lora, recipe.chat) == (0, False, False)
    assert recipe.weights.pinned == (0 if "plain" in run else 0.1)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("switches", "now"),
    [
        ("wrapping = false, padding = false", False),
        ("wrapping = false, padding = true", "padding"),
        ("wrapping = true, padding = true, spaces = true", True),
    ],
)
def test_the_three_switches_of_formatting_become_one_setting(tmp_path, switches, now):
    assert (
        recipe_in(tmp_path, f"[[stages]]\nformatting = {{{switches}}}").stages[0].formatting == now
    )


def curriculum(documents, examples=(), **stage):
    return curriculum_of(
        plain_stage(**{"epochs": 1} | stage),
        Corpus(documents, examples),
        lambda text: len(text) < 40,
    )


def texts(drawn, steps):
    return [each.text for step in steps for each in drawn.batch(step)]


def test_an_epoch_draws_every_text_once_in_a_new_order():
    documents = [Document(f"text {n}") for n in range(10)]
    drawn = curriculum(documents, [Question("Who?", "Ana")], data="mixed", batch_size=4, epochs=2)
    first, second = texts(drawn, range(3)), texts(drawn, range(3, 6))
    assert drawn.steps == 6
    assert sorted(first) == sorted(second) == ["Who?", *(each.text for each in documents)]
    assert first != second


def test_a_batch_does_not_depend_on_the_batches_before_it():
    documents = [Document(f"Ana Roe met Ivo Pell in {1900 + n}.") for n in range(6)]
    stage = {"formatting": True, "drills": {"per_fact": 2}}
    in_order = [curriculum(documents, **stage).batch(step) for step in range(20)]
    drawn = curriculum(documents, **stage)
    assert [drawn.batch(step) for step in reversed(range(20))] == in_order[::-1]


def test_paraphrases_take_turns_at_the_same_step_count():
    documents = [Document(f"{name}{n}", id=name) for name in "abcd" for n in range(3)]
    with_them = curriculum(documents, epochs=6, batch_size=2)
    without = curriculum(documents, epochs=6, batch_size=2, paraphrases=False)
    assert with_them.steps == without.steps == 12
    assert Counter(texts(with_them, range(12))) == {each.text: 2 for each in documents}
    assert Counter(texts(without, range(12))) == {f"{name}0": 6 for name in "abcd"}
    assert not curriculum(documents, epochs=2).reaches_everything


def test_a_shorter_paraphrase_leaves_no_step_empty():
    documents = [Document("Ana ran all the way home today. " * 4, id="a"), Document("Ran.", id="a")]
    drawn = curriculum(documents, epochs=2, batch_size=1)
    assert [len(drawn.batch(step)) for step in range(drawn.steps)] == [1] * 8


def test_formatting_changes_an_examples_question_and_never_its_answer():
    drawn = curriculum([], [Question("Who is it?", "Ana Roe")], data="examples", formatting=True)
    eachs = [each for step in range(40) for each in drawn.batch(step)]
    assert {each.answer for each in eachs} == {"Ana Roe"}
    assert len({each.text for each in eachs}) > 5


@pytest.mark.parametrize(("count", "batch", "steps"), [(5, 5, 105), (500, 23, 612)])
def test_the_default_sizes_itself(count, batch, steps):
    """A document gives a passage and six drills."""
    documents = [
        Document(f"It is owned by Ana Roe since {n % 99 + 1900}.", "T") for n in range(count)
    ]
    drawn = curriculum_of(load_recipe("default").stages[0], Corpus(documents))
    assert (drawn.batch_size, drawn.steps) == (batch, steps)
