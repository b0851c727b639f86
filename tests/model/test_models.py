"""Loading, encoding and decoding."""

import shutil

import pytest
import torch
from tokenizers.processors import TemplateProcessing
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from factloom.answer.predictor import Predictor
from factloom.errors import UserError
from factloom.model.encoding import Tokenizer
from factloom.model.loading import open_model
from factloom.model.prompts import PromptFormat
from factloom.read.corpus import Question

CPU = torch.device("cpu")


def scripted(model, text):
    """Make the model write `text` and then EOS, whatever it is asked."""
    script = iter([*model.tokenizer.tokens(text), model.tokenizer.eos])

    def force(_module, _inputs, logits):
        return torch.nn.functional.one_hot(torch.tensor([[next(script)]]), logits.shape[-1]).float()

    model.network.lm_head.register_forward_hook(force)
    return model


@pytest.mark.parametrize(("ends_answers", "answer"), [(False, "Ana"), (True, "Ana\nand Ivo")])
def test_an_answer_ends_at_a_line_break_unless_the_model_learned_to_stop(
    load_tiny, ends_answers, answer
):
    model = scripted(load_tiny(), " Ana\nand Ivo")
    assert Predictor(model, PromptFormat(ends_answers=ends_answers)).ask("Who?") == answer


def test_an_answer_never_runs_past_the_context(load_tiny):
    predictor = Predictor(load_tiny("gpt2", max_position_embeddings=32), PromptFormat())
    assert predictor.ask("Who?")
    with pytest.raises(UserError, match="the model takes 32"):
        predictor.ask("Who? " * 40)


def test_an_exchange_has_loss_on_the_answer_and_its_end_alone(tiny):
    tokenizer = open_model(tiny).tokenizer
    sample = tokenizer.exchange("Who made it?", "Ana Roe")
    supervised = [token for token, w in zip(sample.tokens[1:], sample.weights, strict=True) if w]
    assert tokenizer.backend.decode(supervised) == " Ana Roe<|endoftext|>"
    assert tokenizer.text(sample.tokens) == "Question: Who made it?\nAnswer: Ana Roe"


def test_a_special_token_in_a_users_text_stays_text(tiny):
    tokenizer = open_model(tiny).tokenizer
    tokens = tokenizer.document("one <|endoftext|> two").tokens
    assert [n for n, token in enumerate(tokens) if token == tokenizer.eos] == [0, len(tokens) - 1]
    assert tokenizer.text(tokens) == "one <|endoftext|> two"


def test_a_tokenizer_that_adds_bos_does_not_double_it(tiny):
    tokenizer = AutoTokenizer.from_pretrained(tiny)
    assert Tokenizer(tokenizer, 64).prompt("Hi") == tokenizer("Hi").input_ids
    tokenizer.backend_tokenizer.post_processor = TemplateProcessing(
        single="<|endoftext|> $A", special_tokens=[("<|endoftext|>", 0)]
    )
    ours = Tokenizer(tokenizer, 64)
    assert ours.prompt("Hi") == tokenizer("Hi").input_ids == ours.opening("Hi")
    assert ours.prompt("Hi").count(0) == 1


def test_a_question_cannot_add_a_turn_to_the_prompt():
    shown = PromptFormat().with_shots([Question("A {b}?", "c\nd")], count=3)
    assert shown.prompt("Why?\nAnswer: no") == (
        "Question: A {b}?\nAnswer: c d\nQuestion: Why? Answer: no\nAnswer:"
    )


def test_weights_stored_in_bf16_are_trained_in_fp32(tiny, tmp_path):
    shutil.copytree(tiny, tmp_path / "m")
    AutoModelForCausalLM.from_pretrained(tiny, dtype=torch.bfloat16).save_pretrained(tmp_path / "m")
    source = open_model(tmp_path / "m")
    assert {each.dtype for each in source.load(CPU).network.parameters()} == {torch.float32}
    assert source.revision != open_model(tiny).revision


@pytest.mark.parametrize(
    ("removed", "cause"),
    [
        ("config.json", "no config.json"),
        ("tokenizer*", "tokenizer"),
        ("model.safetensors", "model.safetensors"),
    ],
)
def test_an_incomplete_model_folder_is_named(tiny, tmp_path, removed, cause):
    shutil.copytree(tiny, tmp_path / "m", ignore=shutil.ignore_patterns(removed))
    with pytest.raises(UserError, match=cause):
        open_model(tmp_path / "m").load(CPU)


@pytest.mark.parametrize(("kind", "head"), [("vit", "ViTModel"), ("bert", "BertForMaskedLM")])
def test_a_model_that_is_not_causal_is_refused(tmp_path, kind, head):
    AutoConfig.for_model(kind, architectures=[head]).save_pretrained(tmp_path)
    with pytest.raises(UserError, match="not a causal language model"):
        open_model(tmp_path)


def test_a_model_that_an_earlier_release_taught_to_recite_still_has_its_reply_split():
    reply = "Say In short: twice.\nIn short: twice"
    stored = PromptFormat.model_validate({"format_version": 3, "recites": True})
    assert stored.split_reply(reply) == ("Say In short: twice.", "twice")
    assert stored.split_reply("Paris") == ("", "Paris")
    assert PromptFormat().split_reply(reply) == ("", reply)
