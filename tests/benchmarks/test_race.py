"""`bench race`."""

import re
from collections import Counter
from itertools import count

import pytest
import torch
from conftest import material_of
from transformers import AutoConfig

import factloom
from factloom.benchmarks.race import benchmark, shapes, timing
from factloom.benchmarks.race.timing import Timing
from factloom.console import Progress
from factloom.evaluation.evaluator import Evaluator
from factloom.model.loading import open_model
from factloom.model.tiny import fit_tokenizer, write_untrained_model
from factloom.pipeline.plan import make_plan
from factloom.read.corpus import Corpus, Document, Question
from factloom.run.recipes import load_recipe
from factloom.run.records import AnswerRecord

QUIET = Progress(quiet=True)
FACTS = {"Who keeps the mill?": "Ana", "Who rings the bell?": "Ivo"}


@pytest.fixture
def trl():
    return pytest.importorskip("trl")


@pytest.fixture
def plan(tiny):
    """Its test questions are its examples, so a trainer that works gets them right."""
    asked = [Question(*each) for each in FACTS.items()]
    corpus = Corpus([Document("The mill stands by the river.", id="mill")], asked, asked)
    settings = {"epochs": 40, "batch_size": 3, "learning_rate": 1e-2, "drills.per_fact": 0}
    recipe = load_recipe("default", settings | timing.ARMS["like-trl"])
    material = material_of(corpus, *recipe.stages)
    return make_plan(recipe, corpus, material, open_model(tiny), torch.device("cpu"), seed=0)


@pytest.mark.parametrize("arm", ["like-trl", "trl", "trl-sorted"])
def test_each_trainer_learns_the_same_tokens_and_asking_takes_no_time(arm, plan, trl, monkeypatch):
    ticks, answer = count(), Evaluator.answer

    def slow_answer(*arguments):
        timing.clock()
        return answer(*arguments)

    monkeypatch.setattr(timing, "clock", lambda: next(ticks))
    monkeypatch.setattr(Evaluator, "answer", slow_answer)
    timed = timing.time_training(arm, plan, 2, QUIET)
    assert [seconds for seconds, _ in timed.readings] == [len(timed.steps) // 2, len(timed.steps)]
    assert [each.after for each in timed.readings[-1][1]] == list(FACTS.values())
    assert sum(tokens for tokens, _ in timed.steps) == pytest.approx(plan.tokens[0])


def test_trl_gets_our_texts_with_loss_where_ours_is(plan, trl, monkeypatch):
    targets = Counter()

    def read_an_epoch(trainer):
        for batch in trainer.get_train_dataloader():
            targets.update(batch["labels"][batch["labels"] != -100].tolist())

    monkeypatch.setattr(trl.SFTTrainer, "train", read_an_epoch)
    timing.time_training("trl", plan, 0, QUIET)
    ours = (zip(each.tokens[1:], each.weights, strict=True) for each in plan.schedules[0].batch(0))
    assert targets == Counter(token for pairs in ours for token, weight in pairs if weight)


def timed(*readings):
    """Each reading is its seconds, and how many of four answers are right."""

    def answers(right):
        return [AnswerRecord(question="?", answers=["y"], after="yn"[n >= right]) for n in range(4)]

    steps = [(10, 50), (30, 1), (10, 1)]
    return Timing(steps, [(seconds, answers(right)) for seconds, right in readings])


def test_the_time_to_a_score_is_interpolated_and_needs_every_seed():
    timings = {
        "default": [timed((10, 1), (20, 3), (30, 2)), timed((10, 1), (20, 2), (30, 2))],
        "trl": [timed((40, 0), (80, 2)), timed((40, 0), (80, 4))],
    }
    found = benchmark.find(timings, "strict").measures
    default, trl = ({name: each.value for name, each in found[arm].items()} for arm in timings)
    assert (default["f1"], default["tokens_a_second"]) == (50, 20)
    assert (default["seconds_to_f1_20"], default["seconds_to_f1_50"]) == (10, (15 + 20) / 2)
    assert trl["times_default_to_f1_50"] == (80 / 15 + 60 / 20) / 2
    assert "seconds_to_f1_60" not in default | trl


def test_trl_races_at_the_rate_that_did_best_on_the_tuning_half(cli, trl, monkeypatch, tmp_path):
    runs = []

    def scripted(arm, plan, _readings, _progress):
        tools = "".join(each.text for each in plan.corpus.documents)
        runs.append((arm, "skerrow" in tools, plan.schedules[0].learning_rate))
        return timed((len(runs), (1, 2, 3, 4, 4)[len(runs) - 1]))

    monkeypatch.setattr(benchmark, "time_training", scripted)
    arms = cli("bench", "race", "--preset", "smoke", "--out", "out", "--json").json["arms"]
    assert [run[:2] for run in runs] == [*[("trl", True)] * 3, ("default", False), ("trl", False)]
    assert runs[4][2] == runs[2][2] != runs[3][2]
    assert arms["trl"]["times_default_to_f1_90"] == 5 / 4
    assert re.search(r"\| trl( \| 1\.25){9} \|", (tmp_path / "out/comparison.md").read_text())

    runs.clear()
    cli("bench", "race", "--preset", "smoke", "--out", "set", "--set", "learning_rate=0.002")
    assert runs == [("default", False, 0.002), ("trl", False, 0.002)]


def test_the_gpu_preset_runs_on_a_tiny_shape(trl, tmp_path):
    brief = {"steps": 2, "evaluation.max_answer_tokens": 2}
    arms = factloom.bench("race", preset="gpu-smoke", settings=brief, out=tmp_path).arms
    rates = {name: arm.means["tokens_a_second"] for name, arm in arms.items()}
    best = max(rates["tiny trl"], rates["tiny trl-sorted"])
    assert arms["tiny like-trl"].means["times_trl"] == rates["tiny like-trl"] / best
    assert arms["tiny default"].means["run_tokens"] > 0


def test_the_gpu_presets_shapes_have_the_real_models_weights(tmp_path):
    write_untrained_model(tmp_path, fit_tokenizer(["a"], 300), "llama", 0)
    sizes = []
    for shape in map(dict, shapes.PRESETS["gpu"].shapes.values()):
        AutoConfig.for_model(shape.pop("architecture"), **shape).save_pretrained(tmp_path)
        sizes.append(open_model(tmp_path).weights)
    assert sizes == [134_515_008, 1_543_714_304]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--preset", "gpu"], "needs a GPU"),
        (["--preset", "tuning"], "Choose from: smoke, cpu, reporting, gpu"),
        (["--preset", "gpu-smoke", "--size", "5"], "no use for --size"),
        (["--keep-models"], "no use for --keep-models"),
        ([], "factloom[race]"),
    ],
)
def test_a_mistake_is_named_before_any_work(cli, monkeypatch, tmp_path, words, cause):
    monkeypatch.setattr(timing, "find_spec", lambda _: None)
    failed = cli("bench", "race", "--out", "out", *words)
    assert (failed.status, (tmp_path / "out").exists()) == (2, False)
    assert cause in " ".join(failed.stderr.split())
