"""Adapters, against peft's own loading of them."""

import json
import shutil

import peft
import pytest
import torch
from safetensors.torch import load_file, save_file
from torch.testing import assert_close
from transformers import AutoModelForCausalLM

import factloom
from factloom.model.loading import open_model

BRIEF = {"steps": 3, "evaluation.max_answer_tokens": 2, "evaluation.proxy": False}
BRIEF |= {"replay.share": 0.0, "weights.pinned": 0.0, "evaluation.general_questions": False}
ROW = torch.tensor([[5, 6, 7, 8]])


@pytest.mark.parametrize("architecture", ["llama", "gpt2"])
def test_a_lora_run_keeps_an_adapter_that_gives_its_model(
    tiny_folder, documents, tmp_path, architecture
):
    base, settings = tiny_folder(architecture), {**BRIEF, "weights.lora": True, "weights.rank": 2}
    run = factloom.teach(documents, model=base, settings=settings, out=tmp_path / "run")
    adapted = peft.AutoPeftModelForCausalLM.from_pretrained(run.model_path / "adapter")
    merged, start = map(AutoModelForCausalLM.from_pretrained, (run.model_path, base))
    assert_close(adapted(ROW).logits, merged(ROW).logits)
    assert not torch.allclose(start(ROW).logits, merged(ROW).logits, atol=1e-3)


def save_adapter(base, folder, config=None, **settings):
    """Return what the base predicts under a new, random adapter."""
    torch.manual_seed(0)
    settings = {"target_modules": ["q_proj", "down_proj"], "init_lora_weights": False} | settings
    config = config or peft.LoraConfig(r=2, task_type="CAUSAL_LM", **settings)
    adapted = peft.get_peft_model(AutoModelForCausalLM.from_pretrained(base), config).eval()
    with torch.no_grad():
        for parameter in adapted.parameters():
            parameter += 0.1 * torch.randn_like(parameter) * parameter.requires_grad
    adapted.save_pretrained(folder, save_embedding_layers=False)
    return adapted(ROW).logits


def load(folder):
    return open_model(folder).load(torch.device("cpu")).network


@pytest.mark.filterwarnings("ignore:.*tie_word_embeddings")
@pytest.mark.parametrize("beside_its_base", [False, True])
@pytest.mark.parametrize("settings", [{}, {"use_dora": True}, {"modules_to_save": ["lm_head"]}])
def test_an_adapter_is_merged_into_its_base(tiny_folder, tmp_path, beside_its_base, settings):
    base, folder = tiny_folder(tie_word_embeddings=True), tmp_path / "adapter"
    if beside_its_base:
        shutil.copytree(base, folder)
    expected = save_adapter(base, folder, **settings)
    network = load(folder)
    assert_close(network(ROW).logits, expected)
    assert all(each.requires_grad for each in network.parameters())
    assert network.config.tie_word_embeddings == ("modules_to_save" not in settings)
    assert open_model(folder).revision != open_model(base).revision
    network.save_pretrained(tmp_path / "saved")
    assert_close(AutoModelForCausalLM.from_pretrained(tmp_path / "saved")(ROW).logits, expected)


def test_teaching_goes_on_from_an_adapter(tiny, documents, tmp_path):
    expected = save_adapter(tiny, tmp_path / "adapter")
    settings = {**BRIEF, "weights.lora": True, "learning_rate": 1e-9}
    run = factloom.teach(
        documents, model=tmp_path / "adapter", settings=settings, out=tmp_path / "run"
    )
    assert_close(AutoModelForCausalLM.from_pretrained(run.model_path)(ROW).logits, expected)
    assert not (run.model_path / "adapter").exists()


@pytest.mark.filterwarnings("ignore:.*tie_word_embeddings")
def test_an_adapter_that_cannot_be_used_gets_its_cause(tiny, tiny_folder, tmp_path):
    def refused(cause, **changes):
        settings = tmp_path / "adapter_config.json"
        settings.write_text(json.dumps(json.loads(settings.read_text()) | changes))
        with pytest.raises(factloom.UserError, match=cause):
            load(tmp_path)

    save_adapter(tiny, tmp_path)
    refused("names no base model", base_model_name_or_path=None)
    refused("base_model_name_or_path .* does not exist", base_model_name_or_path=f"{tmp_path}/gone")
    refused("does not fit", base_model_name_or_path=str(tiny_folder(hidden_size=16)))
    weights = tmp_path / "adapter_model.safetensors"
    save_file({k: v.clone() for k, v in load_file(weights).items() if "q_proj" in k}, weights)
    refused("does not fit.*missing", base_model_name_or_path=str(tiny))

    prompt = peft.PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=2)
    save_adapter(tiny, tmp_path, prompt)
    refused("PROMPT_TUNING")
    save_adapter(tiny_folder(tie_word_embeddings=True), tmp_path, target_modules=["embed_tokens"])
    refused("other predictions")
