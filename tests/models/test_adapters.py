"""Adapters, against peft's own loading of them."""

import peft
import pytest
import torch
from torch.testing import assert_close
from transformers import AutoModelForCausalLM

import factloom

BRIEF = {"steps": 3, "evaluation.max_answer_tokens": 2, "evaluation.proxy": False}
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
