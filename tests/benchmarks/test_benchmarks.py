"""The biography and Wiki2023 benchmarks."""

from collections import Counter
from pathlib import Path

import pytest

import factloom
from factloom.answer import recall
from factloom.benchmarks import wiki2023
from factloom.benchmarks.biography import benchmark as biography
from factloom.benchmarks.biography.generator import generate_corpus
from factloom.model.loading import open_model
from factloom.run.folder import RunFiles
from factloom.train.methods.formatting import kinds_of

REAL_WIKI = Path(__file__).parents[3] / "shared/data/wiki2023"


@pytest.fixture
def wiki(jsonl, tmp_path):
    for split, first in (("test", 10), ("train", 20)):
        films = {first + n: f"Film {split} {n}" for n in range(3)}
        jsonl(
            f"wiki/wiki2023_film_{split}/doc.jsonl",
            [
                {"wiki_id": key, "title": title, "text": f"It was shot in 2023 by Ana Roe{key}."}
                for key, title in films.items()
            ],
        )
        facts = [("When was", "2023"), ("Who shot", "Ana Roe{}"), ("Who made", "Ana Roe{}")]
        jsonl(
            f"wiki/wiki2023_film_{split}/qa.jsonl",
            [
                {"wiki_id": key, "question": f"{asks} {title}?", "answer": answer.format(key)}
                for key, title in films.items()
                for asks, answer in facts[: 3 if split == "test" else 2]
            ],
        )
    return tmp_path / "wiki"


def test_biographies_have_the_papers_shape():
    corpus = generate_corpus(1000, seed=0)
    wordings = Counter(document.id for document in corpus.documents)
    assert (len(wordings), set(wordings.values())) == (1000, {3})
    assert (len(corpus.examples), len(corpus.questions), len(corpus.clozes)) == (2500, 12500, 12500)
    tuned, tested = ({each.doc_id for each in part} for part in (corpus.examples, corpus.questions))
    assert len(tuned) == len(tested) == 500
    assert not tuned & tested


def test_every_answer_is_in_every_biography_and_no_test_wording_is_trained():
    corpus = generate_corpus(20, seed=3)
    for question in (*corpus.questions, *corpus.examples):
        own = [each.text for each in corpus.documents if each.id == question.doc_id]
        assert question.doc_id in question.question
        assert all(f" {question.answers[0]}." in text for text in own)

    def wordings(questions):
        return {each.question.replace(each.doc_id, "") for each in questions}

    assert len(wordings(corpus.questions) - wordings(corpus.examples)) == 25
    trained = " ".join(each.text for each in corpus.documents)
    for cloze in corpus.clozes:
        name = " ".join(cloze.context.split()[:2])
        assert any(cloze.answer in each.text for each in corpus.documents if each.id == name)
        assert cloze.context.split(". ")[-1] not in trained


def test_the_generator_is_seeded_and_has_no_limit():
    assert generate_corpus(6, seed=1) == generate_corpus(6, seed=1) != generate_corpus(6, seed=2)
    assert len({each.id for each in generate_corpus(7000, seed=0).documents}) == 7000


def test_the_biography_smoke_preset_runs_every_arm(cli, tmp_path, batches):
    arms = cli("bench", "biography", "--preset", "smoke", "--out", "out", "--json").json["arms"]
    assert list(arms) == list(biography.arms_of(biography.PRESETS["smoke"]))
    assert {arm["train_steps"] for name, arm in arms.items() if "+" not in name} == {0, 3}
    # A shared document stage is trained once, and the arms after it start from its model.
    assert len(batches) == sum(arm["train_steps"] for arm in arms.values())
    parent = factloom.Run(tmp_path / "out/paper/seed-0").results.retention.loss_after
    for tuning in ("it", "it-formatting", "it-sam", "it-both"):
        child = factloom.Run(tmp_path / f"out/paper+{tuning}/seed-0").results
        assert child.retention.loss_before == parent

    readings = [step for step in RunFiles(tmp_path / "out/plain/seed-0").read_steps() if step.probe]
    assert [step.step for step in readings] == [0, 1, 2, 3]
    assert "First-token probe: plain" in (tmp_path / "out/report.html").read_text()

    batches.clear()
    assert (
        cli("bench", "biography", "--preset", "smoke", "--out", "out", "--json").json["arms"]
        == arms
    )
    assert not batches


def test_each_biography_arm_has_the_methods_that_its_name_says():
    everything = ["wrapping", "padding", "spaces"]
    for preset in biography.PRESETS.values():
        for name, arm in biography.arms_of(preset).items():
            for stage in arm.recipe.stages:
                own = name.split("+")[-1].split("-")
                formats = bool({"formatting", "paper", "both"} & set(own))
                assert kinds_of(stage.formatting) == [k for k in everything if formats or k in own]
                assert bool(stage.sam.rho) == bool({"sam", "paper", "both"} & set(own))
                assert stage.eda == (name == "eda")
                assert stage.data == ("examples" if "it" in own else "documents")
                assert stage.paraphrases == ("paraphrases" in own or "it" in own)


def test_the_default_recipe_gets_the_biographies_and_the_compute_of_plain(tmp_path):
    arms = factloom.bench("biography", preset="smoke", arms=["plain", "default"], out=tmp_path).arms
    files = RunFiles(tmp_path / "default/seed-0")
    assert files.read_taught().documents == generate_corpus(2, seed=0).documents[::3]
    assert not files.read_taught().examples
    assert "question" in files.material.read_text()
    plain, default = (arms[name].means for name in ("plain", "default"))
    step = default["train_tokens"] / default["train_steps"]
    assert default["train_tokens"] == pytest.approx(plain["train_tokens"], abs=step / 2)


def test_an_arm_brings_along_the_arm_that_it_starts_from(tmp_path):
    seeds = {"seeds": 2, "first_seed": 7}
    table = factloom.bench("biography", preset="smoke", arms=["paper+it"], out=tmp_path, **seeds)
    assert {name: arm.seeds for name, arm in table.arms.items()} == {
        "paper": [7, 8],
        "paper+it": [7, 8],
    }
    taught = RunFiles(tmp_path / "paper/seed-8").read_taught().documents
    assert taught == generate_corpus(2, seed=8).documents


def test_the_wiki2023_smoke_preset_runs_every_arm_with_no_data(cli):
    arms = cli("bench", "wiki2023", "--preset", "smoke", "--json").json["arms"]
    assert list(arms) == [
        *("floor", "base", "open-book", "plain", "paper", "plain+it", "paper+it-both", "default")
    ]
    assert "proxy" in arms["plain"]


def test_the_floor_comes_from_the_train_split_and_only_open_book_sees_articles(
    wiki, tiny, tmp_path, monkeypatch
):
    prompts, decode = [], recall.decode_greedily

    def recording(model, rows, *arguments, **options):
        prompts.extend(map(open_model(tiny).tokenizer.text, rows))
        return decode(model, rows, *arguments, **options)

    monkeypatch.setattr(recall, "decode_greedily", recording)
    for arm, expected in (("base", 0), ("open-book", 3)):
        table = factloom.bench(
            "wiki2023",
            preset="smoke",
            size=3,
            data=wiki,
            model=tiny,
            arms=[arm],
            out=tmp_path / arm,
        )
        assert sum("2023 by Ana Roe11" in each for each in prompts) == expected
    assert table.arms["floor"].scores.em == pytest.approx(100 / 3)
    assert all("Film test 1?" in each for each in prompts if "2023 by Ana Roe11" in each)


@pytest.mark.parametrize(
    ("module", "name", "model", "batch", "epochs", "rho", "tuning_epochs"),
    [
        (biography, "paper", "Qwen/Qwen2-1.5B", 128, 30, 0.05, 5),
        (biography, "paper-llama", "meta-llama/Llama-2-7b-hf", 128, 15, 0.025, 5),
        (wiki2023, "paper", "Qwen/Qwen2-1.5B", 256, 30, 0.05, 5),
        (wiki2023, "paper-llama", "meta-llama/Llama-2-7b-hf", 256, 30, 0.025, 2),
    ],
)
def test_the_paper_presets_have_the_papers_settings(
    module, name, model, batch, epochs, rho, tuning_epochs
):
    preset = module.PRESETS[name]

    def settings(arm):
        (s,) = module.arms_of(preset)[arm].recipe.stages
        return s.batch_size, s.epochs, s.learning_rate, s.weight_decay, s.sam.rho

    assert preset.model == model
    assert settings("paper") == (batch, epochs, 3e-5, 0.1, rho)
    assert settings("paper+it-both") == (batch, tuning_epochs, 5e-6, 0.1, 0.025)


@pytest.mark.parametrize("preset", ["paper", "paper-llama"])
def test_the_paper_presets_lower_rho_for_paraphrases(preset):
    (stage,) = biography.arms_of(biography.PRESETS[preset])["paper-paraphrases"].recipe.stages
    assert stage.sam.rho == 0.015


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["films"], "Choose from: documents, race, biography"),
        (["biography", "--preset", "huge"], "Choose from: smoke, cpu"),
        (["biography", "--arms", "plain,best"], 'Unknown arm "best"'),
        (["biography", "--size", "1"], "at least 2"),
        (["biography", "--data", "."], "no use for --data"),
        (["restyle", "--first-seed", "1"], "no use for --first-seed"),
        (["epik", "--first-seed", "-1"], "at least 0"),
        (["documents", "--size", "0"], "at least 1"),
        (["wiki2023"], "needs one --data"),
        (["wiki2023", "--data", "."], "no folder wiki2023_film_test"),
    ],
)
def test_a_mistake_exits_2(cli, words, cause):
    failed = cli("bench", *words)
    assert failed.status == 2
    assert cause in failed.stderr


@pytest.mark.skipif(not REAL_WIKI.exists(), reason="the dataset is not here")
def test_the_real_dataset_reads_whole():
    splits = (wiki2023.read_split(REAL_WIKI, split) for split in ("test", "train"))
    corpus = wiki2023.join_splits(*splits, size=None)
    sizes = len(corpus.documents), len(corpus.examples), len(corpus.questions)
    assert sizes == (256 + 1720, 11_603, 1743)
