"""Encoder-decoder models."""

from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import pytest
import torch
from conftest import material_of
from torch.testing import assert_close
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, T5Config, T5Tokenizer

import factloom
from factloom.model.encoding import Seq2SeqTokenizer
from factloom.model.loading import open_model
from factloom.pipeline.plan import make_plan
from factloom.read.corpus import Corpus
from factloom.run.folder import RunFiles
from factloom.run.recipes import load_recipe
from factloom.run.settings import Recipe
from factloom.train import costs
from factloom.train.batches import lay_out
from factloom.train.loss import add_gradient


def test_the_loss_is_that_of_transformers_with_the_title_in_the_encoder(load_tiny):
    model = load_tiny("t5")
    tokenizer = model.tokenizer
    samples = [
        tokenizer.document("Orla\nIt is old.\nAnd tall.", 1),
        tokenizer.exchange("Who?", "Ana"),
    ]
    assert tokenizer.text(samples[0].source) == "Orla"
    assert tokenizer.text(samples[0].tokens) == "It is old. And tall."
    total = 0
    for each in samples:
        source, target = torch.tensor([each.source]), torch.tensor([each.tokens])
        output = model.network(source, decoder_input_ids=target[:, :-1], labels=target[:, 1:])
        total += output.loss.detach() * len(each.weights)
    expected = total / sum(len(each.weights) for each in samples)
    assert_close(add_gradient(model, lay_out(samples, model, 512)), expected)


def test_t5_learns_with_sam_and_answers_as_in_plain_transformers(
    tiny_folder, documents, questions, tmp_path
):
    settings = {"learning_rate": 0.01, "sam.rho": 0.01, "evaluation.max_answer_tokens": 12}
    common = {"questions": questions, "model": tiny_folder("t5")}
    run = factloom.teach(documents, settings=settings, out=tmp_path / "run", **common)
    steps = RunFiles(run.path).read_steps()
    assert steps[-1].loss < steps[0].loss / 3
    assert factloom.evaluate(run.path, questions) == run.results.after
    tokenizer = AutoTokenizer.from_pretrained(run.model_path)
    model = AutoModelForSeq2SeqLM.from_pretrained(run.model_path)
    for row in RunFiles(run.path).read_answers():
        prompt = tokenizer(f"Question: {row.question} Answer:<|endoftext|>", return_tensors="pt")
        output = model.generate(**prompt)[0]
        assert tokenizer.decode(output, skip_special_tokens=True).strip() == row.after
    with pytest.raises(factloom.UserError, match="needs a causal model"):
        factloom.teach(documents, recipe="cascade", out=tmp_path / "other", **common)


def test_the_time_estimate_counts_the_tokens_of_both_halves(tiny_folder, monkeypatch):
    source, cpu = open_model(tiny_folder("t5")), torch.device("cpu")
    corpus = Corpus([factloom.Document("It is old, and it is very tall.", "Orla")])
    (schedule,) = make_plan(
        load_recipe("plain"), corpus, material_of(corpus), source, cpu, seed=0
    ).schedules
    monkeypatch.setattr(costs, "time", SimpleNamespace(perf_counter=count().__next__))
    assert costs.seconds_per_token(source.load(cpu), schedule) == 1 / schedule.tokens(0)


@pytest.mark.parametrize(("tied", "weights"), [(True, 60_511_616), (False, 76_961_152)])
def test_a_head_with_its_own_weights_is_counted(tiny_folder, tied, weights):
    """The hub gives the second figure for Flan-T5-small."""
    shape = {"d_ff": 1024, "num_layers": 8, "num_heads": 6, "feed_forward_proj": "gated-gelu"}
    config = T5Config(tie_word_embeddings=tied, **shape)
    skeleton = replace(open_model(tiny_folder("t5")), config=config).skeleton()
    assert sum(each.numel() for each in skeleton.parameters()) == weights


def test_characters_without_a_token_are_named(tiny_folder):
    pieces = ["<pad>", "</s>", "<unk>", "▁", *"abc."]
    tokenizer = T5Tokenizer(vocab=[(each, 0.0) for each in pieces], extra_ids=0)
    corpus = Corpus([factloom.Document("a {b}\nc.", "a 語")])

    def remarks(source):
        return " ".join(
            make_plan(
                Recipe(stages=[]), corpus, material_of(corpus), source, torch.device("cpu"), 0
            ).remarks
        )

    knows_bytes = open_model(tiny_folder("t5"))
    narrow = replace(knows_bytes, tokenizer=Seq2SeqTokenizer(tokenizer, 512, start=0))
    assert "no token for 3 characters of your text, such as { } 語," in remarks(narrow)
    assert "no token" not in remarks(knows_bytes)
