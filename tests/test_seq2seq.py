"""Encoder-decoder models."""

import pytest
import torch
from torch.testing import assert_close
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

import factloom
from factloom.runs.folder import RunFiles
from factloom.training.batches import lay_out
from factloom.training.loss import add_gradient


def test_the_loss_is_that_of_transformers_with_the_title_in_the_encoder(load_tiny):
    model = load_tiny("t5")
    encoder = model.encoder
    samples = [encoder.document("Orla\nIt is old.\nAnd tall.", 1), encoder.exchange("Who?", "Ana")]
    assert encoder.text(samples[0].source) == "Orla"
    assert encoder.text(samples[0].tokens) == "It is old. And tall."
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
