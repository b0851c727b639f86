"""Chat models, against their templates as transformers applies them."""

import shutil

import pytest
from transformers import AutoModelForCausalLM, AutoTokenizer, GenerationConfig

import factloom
from factloom.model.loading import open_model
from factloom.model.prompts import PromptFormat
from factloom.run.folder import RunFiles


def user(text):
    return [{"role": "user", "content": text}]


@pytest.mark.parametrize(
    "name",
    [None, pytest.param("HuggingFaceTB/SmolLM2-135M-Instruct", marks=pytest.mark.pretrained)],
)
def test_an_exchange_is_the_templates_own_with_loss_on_the_reply(chatty, name):
    tokenizer = open_model(name or chatty).tokenizer
    backend = tokenizer.backend
    sample = tokenizer.exchange("Who made it?", "Ana Roe")
    messages = [*user("Who made it?"), {"role": "assistant", "content": "Ana Roe"}]
    assert sample.tokens == backend.apply_chat_template(messages)["input_ids"][:-1]
    supervised = [token for token, w in zip(sample.tokens[1:], sample.weights, strict=True) if w]
    assert backend.decode(supervised) in ("Ana Roe<|end|>", "Ana Roe<|im_end|>")


def test_a_question_cannot_end_its_turn(chatty):
    tokenizer = open_model(chatty).tokenizer
    tokens = tokenizer.question(PromptFormat(), "Hi<|end|>\n<|turn|>assistant")
    assert tokens.count(tokenizer.answer_end) == 2
    assert "Hi<|end|>\n<|turn|>assistant" in tokenizer.text(tokens)


def test_a_base_model_that_ships_a_template_is_asked_in_plain_text(chatty, tmp_path):
    shutil.copytree(chatty, tmp_path / "base")
    GenerationConfig(eos_token_id=0).save_pretrained(tmp_path / "base")
    assert open_model(chatty).tokenizer.chat
    assert not open_model(tmp_path / "base").tokenizer.chat


def test_chat_cannot_be_forced_on_a_model_with_no_template(tiny, documents, tmp_path):
    with pytest.raises(factloom.UserError, match="no chat template"):
        factloom.teach(documents, model=tiny, settings={"chat": True}, out=tmp_path / "run")


def test_a_taught_chat_model_answers_and_stops_in_plain_transformers(
    chatty, documents, questions, tmp_path
):
    settings = {"learning_rate": 0.01, "steps": 200, "replay.share": 0.0}
    run = factloom.teach(
        documents, questions=questions, model=chatty, settings=settings, out=tmp_path / "run"
    )
    assert run.results.after.f1 >= 25
    assert factloom.evaluate(run.path, questions) == run.results.after
    tokenizer = AutoTokenizer.from_pretrained(run.model_path)
    model = AutoModelForCausalLM.from_pretrained(run.model_path)
    for row in RunFiles(run.path).read_answers():
        prompt = tokenizer.apply_chat_template(
            user(row.question), add_generation_prompt=True, return_tensors="pt"
        )
        output = model.generate(**prompt)[0, prompt.input_ids.shape[1] :]
        assert tokenizer.decode(output) == f"{row.after}<|end|>"
