"""Keeping what the model knew: replay, pins, frozen weights, and an earlier run's documents."""

import json
from dataclasses import replace
from random import Random

import pytest
import torch
from conftest import DOCUMENTS
from pipeline.test_resume import after_step, press_ctrl_c
from safetensors.torch import load_file
from torch.testing import assert_close
from train.test_training import mixed_samples, run, schedule_of

import factloom
from factloom import Document, Question
from factloom.model.loading import open_model
from factloom.model.prompts import PromptFormat
from factloom.model.weights import linear_layers, train_upper_mlps, trained_parameters
from factloom.pipeline import model_setup, reminders
from factloom.read.questions import read_questions
from factloom.read.sources import GENERAL_KNOWLEDGE
from factloom.run.folder import RunFiles
from factloom.train import graphs
from factloom.train.batches import lay_out
from factloom.train.loss import add_gradient
from factloom.train.methods.pinning import find_pins, recording_inputs
from factloom.train.methods.replay import write_replay
from factloom.train.methods.self_quiz import own_answers

BRIEF = {"epochs": 4, "replay.share": 0.0, "weights.pinned": 0.0}
BRIEF |= {"evaluation.max_answer_tokens": 4, "evaluation.general_questions": False}


@pytest.mark.parametrize("architecture", ["llama", "bloom"])
def test_replay_costs_nothing_until_the_model_changes_and_then_its_kl(load_tiny, architecture):
    model, teacher = (load_tiny(architecture, initializer_range=1.0) for _ in range(2))
    samples = write_replay(model, 96, seed=0).draw(70, Random(0))
    assert sum(map(len, samples)) == 70
    assert abs(add_gradient(model, lay_out(samples, model, 512))) < 1e-4

    with torch.no_grad():
        model.network.get_output_embeddings().weight.mul_(0.8)

    def predictions(each):
        rows = (torch.tensor([sample.tokens[:-1]]) for sample in samples)
        return torch.cat([each.network(row).logits[0] for row in rows]).double().log_softmax(-1)

    wanted, given = predictions(teacher), predictions(model)
    exact = (wanted.exp() * (wanted - given)).sum(-1).mean().item()
    assert exact > 0.02
    assert add_gradient(model, lay_out(samples, model, 512)).item() == pytest.approx(
        exact, rel=0.05
    )


@pytest.mark.parametrize("chat", [False, True])
def test_own_answers_are_the_likeliest_and_end_where_a_taught_one_would(chatty, chat):
    model = open_model(chatty).with_chat(chat=chat).load(torch.device("cpu"))
    tokenizer, head = model.tokenizer, model.network.get_output_embeddings()
    ending = tokenizer.answer_end if chat else tokenizer.tokens("\n")[-1]
    bonus = torch.zeros(head.out_features).index_fill(0, torch.tensor(ending), 1.0)
    questions = ["Who ran?", "Who sat?", "Where is the old mill by the sea?"]
    prompts = sorted((tokenizer.question(PromptFormat(), each) for each in questions), key=len)
    for nudge in (-20, 20):  # The answer never ends, and then it ends at once.
        with head.register_forward_hook(lambda _, __, logits, by=nudge: logits + by * bonus):
            for prompt, sample in zip(prompts, own_answers(model, questions), strict=True):
                logits = model.network(torch.tensor([sample.tokens[:-1]])).logits[0]
                chances, said = logits[len(prompt) - 1 :].softmax(-1), sample.tokens[len(prompt) :]
                assert sample.tokens[: len(prompt)] == prompt
                assert sample.weights == [0] * (len(prompt) - 1) + [1] * len(said)
                assert said == (
                    [tokenizer.answer_end] if nudge > 0 else chances.argmax(-1).tolist()
                )
                assert_close(sample.soft.probabilities[:, 0], chances.amax(-1))


def test_the_quiz_is_replayed_within_the_budget_and_holds_no_test_question(
    tiny, documents, tmp_path, batches, monkeypatch
):
    test = read_questions(GENERAL_KNOWLEDGE)[5].question
    monkeypatch.setattr(reminders, "write_questions", lambda *_: ["Red?", test, test.lower()])
    monkeypatch.setattr(reminders, "_FEWEST_WRITTEN", 480)
    tokens = {}
    for share in (0.0, 0.9):
        batches.clear()
        settings = BRIEF | {"steps": 6, "replay.share": 0.5, "replay.questions": share}
        run = factloom.teach(documents, model=tiny, settings=settings, out=tmp_path / str(share))
        assert ("Question: Red?\nAnswer:" in trained_text(tiny, batches)) == bool(share)
        assert test.lower() not in trained_text(tiny, batches).lower()
        tokens[share] = run.results.train_tokens
    assert tokens[0.0] == tokens[0.9]


@pytest.mark.parametrize("architecture", ["llama", "gpt2"])
def test_pins_hold_the_strongest_inputs_while_the_rest_learns(load_tiny, architecture):
    model = load_tiny(architecture)
    train_upper_mlps(model.network)
    with recording_inputs(list(linear_layers(model.network).values())) as inputs:
        write_replay(model, 500, seed=0)
    pins = find_pins(inputs, 0.1)
    assert len(pins) == len(trained_parameters(model.network))
    pin = pins[0]
    seen = torch.cat(inputs[pin.layer]).float()
    best = torch.linalg.svdvals(seen)[: pin.directions.shape[1]].norm()
    assert (seen @ pin.directions).norm() > 0.98 * best

    others = torch.randn(3, len(pin.directions))
    held, free = pin.layer(pin.directions.T), pin.layer(others)
    updates = run(model, schedule_of(mixed_samples(model.tokenizer), pins=pins))
    assert updates[-1].loss < updates[0].loss
    assert_close(pin.layer(pin.directions.T), held)
    assert (pin.layer(others) - free).abs().max() > 0.01


def test_pins_hold_under_lora(tiny, documents, tmp_path, monkeypatch):
    pins = []
    monkeypatch.setattr(reminders, "_FEWEST_WRITTEN", 480)
    monkeypatch.setattr(
        model_setup, "find_pins", lambda *a, **k: pins.append(find_pins(*a, **k)) or pins[-1]
    )
    settings = {"steps": 4, "sam.rho": 0.05, "weights.lora": True}
    settings |= {"weights.rank": 4, "replay.questions": 0.0, "evaluation.proxy": False}
    settings |= {"evaluation.general_questions": False}
    whole = factloom.teach(documents, model=tiny, settings=settings, out=tmp_path / "whole")
    before, after = (load_file(each / "model.safetensors") for each in (tiny, whole.model_path))
    name = "model.layers.0.self_attn.q_proj.weight"
    change = after[name] - before[name]
    assert (change @ pins[0][0].directions).norm() < 1e-3 * change.norm()

    after_step(monkeypatch, 2, press_ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        factloom.teach(documents, model=tiny, settings=settings, out=tmp_path / "cut")
    cut = factloom.teach(documents, model=tiny, out=tmp_path / "cut", resume=True)
    assert_close(load_file(cut.model_path / "model.safetensors"), after, rtol=0, atol=0)


def test_a_deep_model_trains_its_upper_mlps_alone(tiny_folder, documents, tmp_path):
    model = tiny_folder(num_hidden_layers=8)
    settings = BRIEF | {"steps": 1, "evaluation.proxy": False}
    taught = factloom.teach(documents, model=model, settings=settings, out=tmp_path / "run")
    before, after = (load_file(each / "model.safetensors") for each in (model, taught.model_path))
    assert {name for name in before if not before[name].equal(after[name])} == {
        f"model.layers.{layer}.mlp.{part}_proj.weight"
        for layer in range(2, 8)
        for part in ("gate", "up", "down")
    }


@pytest.fixture
def first(tiny, documents, questions, tmp_path):
    return factloom.teach(
        documents, questions=questions, model=tiny, settings=BRIEF, out=tmp_path / "first"
    )


def trained_text(tiny, batches):
    text = open_model(tiny).tokenizer.text
    return "\n".join(text(tokens) for batch in batches for tokens in batch)


def test_a_later_run_rehearses_the_earlier_one_and_reports_both(first, tiny, batches, tmp_path):
    batches.clear()
    new = Document("Fen Mill was sold to Uma Dace.", "Fen Mill", "d")
    second = factloom.teach(new, model=first.path, settings=BRIEF, out=tmp_path / "second")
    assert all(name in trained_text(tiny, batches) for name in ("Uma Dace", "Tarsk", "Ivo Pell"))
    assert "Whose is" not in trained_text(tiny, batches)
    assert second.results.earlier.before == first.results.after
    assert "Whose is Moth Hall?" in second.report_path.read_text()

    last = replace(new, id="e")
    third = factloom.teach(last, model=second.model_path, settings=BRIEF, out=tmp_path / "third")
    assert [each.id for each in RunFiles(third.path).read_taught().documents] == [*"abcde"]
    assert third.results.earlier.after.n == 4


def test_a_revised_document_replaces_the_old_one(first, tiny, batches, tmp_path):
    batches.clear()
    revised = Document(DOCUMENTS[0]["text"].replace("1888", "1901"), "Vell Bridge", "a")
    second = factloom.teach(revised, model=first.path, settings=BRIEF, out=tmp_path / "second")
    assert "1901" in trained_text(tiny, batches)
    assert "1888" not in trained_text(tiny, batches)
    asked = [each.answers[0] for each in RunFiles(second.path).read_earlier_answers()]
    assert asked == ["Ana Roe", "40 metres", "Ivo Pell"]


def test_an_id_that_is_only_a_place_replaces_nothing(tiny, tmp_path):
    common = {"settings": BRIEF | {"steps": 1}}
    one = factloom.teach(
        Document("It is owned by Ana Roe.", "Vell"), model=tiny, out=tmp_path / "1", **common
    )
    two = factloom.teach(Document("Bo ran."), model=one.path, out=tmp_path / "2", **common)
    documents = RunFiles(two.path).read_taught().documents
    assert len({each.id for each in documents}) == len({each.text for each in documents}) == 2
    assert two.results.earlier.proxy


def test_a_run_of_format_1_says_that_it_cannot_be_rehearsed(first, tmp_path, capfd):
    RunFiles(first.path).taught.unlink()
    asked = [Question("Who?", "Bo")]
    second = factloom.teach(
        Document("Bo ran."), questions=asked, model=first.path, settings=BRIEF, out=tmp_path / "2"
    )
    assert "give them again" in capfd.readouterr().err
    assert json.loads((second.path / "results.json").read_text())["earlier"] is None


def test_sams_ascent_keeps_off_the_pins(load_tiny, monkeypatch):
    model = load_tiny()
    with recording_inputs(list(linear_layers(model.network).values())) as inputs:
        write_replay(model, 200, seed=0)
    pins = find_pins(inputs, 0.1)
    pin, seen = pins[0], []
    monkeypatch.setattr(
        graphs, "add_gradient", lambda *a: seen.append(pin.layer.weight.clone()) or add_gradient(*a)
    )
    run(model, schedule_of(mixed_samples(model.tokenizer), pins=pins, rho=1.0))
    ascent = seen[1] - seen[0]
    assert (ascent @ pin.directions).norm() < 1e-3 * ascent.norm()


def test_pins_hold_to_a_small_part_of_a_step_when_a_cpu_trains_in_bf16(load_tiny):
    model = load_tiny()
    with recording_inputs(list(linear_layers(model.network).values())) as inputs:
        write_replay(model, 200, seed=0)
    pins, model.cpu_bf16 = find_pins(inputs, 0.2, cpu_bf16=True), True
    before = [pin.matrix.detach().clone() for pin in pins]
    run(model, schedule_of(mixed_samples(model.tokenizer), pins=pins))
    for pin, start in zip(pins, before, strict=True):
        moved = pin.matrix - start
        assert (moved @ pin.directions).norm() < 0.01 * moved.norm()
