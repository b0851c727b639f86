"""Mixtures of experts, multimodal models and quantised checkpoints, tiny and random."""

import json
import shutil
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file, save_file
from torch.testing import assert_close
from transformers import AutoConfig, AutoModelForImageTextToText, AutoTokenizer

import factloom
from factloom.model.experts import fused_experts, inner_states
from factloom.model.loading import open_model
from factloom.pipeline import model_setup, reminders
from factloom.run.folder import RunFiles
from factloom.train import memory, parallel
from factloom.train.methods.expert_pinning import find_expert_pins, recording_routes
from factloom.train.methods.replay import write_replay

CPU = torch.device("cpu")
BRIEF = {"steps": 3, "evaluation.general_questions": False, "evaluation.proxy": False}
BRIEF |= {"weights.trained": "upper-mlps", "weights.rank": 2, "replay.questions": 0.0}
BRIEF |= {"evaluation.max_answer_tokens": 2}
FOUR = {"num_local_experts": 4, "num_experts_per_tok": 2}
EXPERTS = {
    "mixtral": FOUR,
    "gpt_oss": {**FOUR, "head_dim": 16},
    "olmoe": {"num_experts": 4, "num_experts_per_tok": 2},
    "qwen3_moe": {"num_experts": 3, "num_experts_per_tok": 2, "moe_intermediate_size": 32},
}


@pytest.fixture(autouse=True)
def little_replay(monkeypatch):
    monkeypatch.setattr(reminders, "_FEWEST_WRITTEN", 480)


def changed(before, run):
    old, new = (load_file(each / "model.safetensors") for each in (before, run.model_path))
    assert old.keys() == new.keys()
    return {name for name in old if not old[name].equal(new[name])}


@pytest.mark.parametrize("family", ["mixtral", "gpt_oss"])
def test_each_expert_is_pinned_by_the_rows_that_it_was_given(load_tiny, family):
    model = load_tiny(family, **EXPERTS[family])
    experts = next(iter(fused_experts(model.network).values()))
    with recording_routes([experts]) as routes:
        write_replay(model, 480, seed=0)
    _, pin = find_expert_pins(routes, 0.1, {})
    rows, chosen = (torch.cat(part) for part in zip(*routes[experts], strict=True))
    rows = rows[(chosen == 1).any(-1)].float()

    inner, down = inner_states(experts, 1, rows), experts.down_proj[1]
    outputs = experts(rows, torch.ones(len(rows), 1, dtype=torch.long), torch.ones(len(rows), 1))
    assert_close(inner @ (down if family == "gpt_oss" else down.T), outputs)
    best = torch.linalg.svdvals(inner)[: pin.directions.shape[-1]].norm()
    assert (inner @ pin.directions[1]).norm() > 0.97 * best


@pytest.mark.parametrize(
    ("family", "lora"),
    [
        ("mixtral", True),
        ("gpt_oss", True),
        ("olmoe", False),
        ("qwen3_moe", True),
    ],
)
def test_experts_learn_but_not_along_their_pins(
    tiny_folder, documents, tmp_path, monkeypatch, family, lora
):
    found = []
    monkeypatch.setattr(
        model_setup, "find_expert_pins", lambda *a: found.extend(find_expert_pins(*a)) or found
    )
    base, settings = tiny_folder(family, **EXPERTS[family]), {**BRIEF, "weights.lora": lora}
    run = factloom.teach(documents, model=base, settings=settings, out=tmp_path / "run")
    old, new = (fused_experts(open_model(each).load(CPU).network) for each in (base, run.path))
    changes = [
        getattr(new[layer], stack) - getattr(old[layer], stack)
        for layer in old
        for stack in ("gate_up_proj", "down_proj")
    ]
    for change, pin in zip(changes, found, strict=True):
        change = change.mT if family == "gpt_oss" else change
        assert (change @ pin.directions).norm() < 1e-3 * change.norm()
        assert pin.directions.any()
        assert (torch.linalg.matrix_rank(change, atol=1e-5).max() == 2) == lora
    assert (
        any(name.endswith(("gate.weight", "router.weight")) for name in changed(base, run)) != lora
    )


def test_lora_on_experts_is_counted_in_the_memory(tiny_folder):
    network = open_model(tiny_folder("mixtral", **FOUR)).skeleton()
    model_setup.train_upper_mlps(network)
    counted = 2 * memory._lora_units(network)
    model_setup.add_lora(network, rank=2, seed=0)
    assert counted == sum(each.numel() for each in network.parameters() if each.requires_grad)


@pytest.mark.parametrize(("lora", "lack"), [(False, "get no pins"), (True, "are not trained")])
def test_experts_of_another_make_get_a_remark(tiny_folder, documents, tmp_path, lora, lack):
    model = tiny_folder("llama4_text", num_local_experts=2, head_dim=16, intermediate_size_mlp=32)
    settings = {**BRIEF, "weights.lora": lora}
    run = factloom.teach(documents, model=model, settings=settings, out=tmp_path / "run")
    assert any(lack in each for each in RunFiles(run.path).read_manifest().remarks)


def write_multimodal(family, tiny, folder):
    shape = {"intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    text = {"vocab_size": 640, "hidden_size": 32, "num_key_value_heads": 2, "head_dim": 16}
    vision = {"hidden_size": 16, "image_size": 16, "patch_size": 4}
    config = AutoConfig.for_model(family, text_config=shape | text, vision_config=shape | vision)
    torch.manual_seed(0)
    AutoModelForImageTextToText.from_config(config).save_pretrained(folder)
    AutoTokenizer.from_pretrained(tiny).save_pretrained(folder)
    return folder


@pytest.mark.parametrize(
    ("family", "settings"),
    [("mistral3", {"weights.trained": "all"}), ("gemma3", {"weights.lora": True})],
)
def test_only_the_text_side_is_trained(tiny, documents, tmp_path, family, settings):
    base = write_multimodal(family, tiny, tmp_path / family)
    loaded = open_model(base).load(CPU).network
    loaded(input_ids=torch.tensor([[5, 6]])).logits.sum().backward()
    assert all(each.grad is not None for each in loaded.parameters() if each.requires_grad)
    run = factloom.teach(documents, model=base, settings=BRIEF | settings, out=tmp_path / "run")
    assert {name.split(".")[0] for name in changed(base, run)} == {"language_model"}


@pytest.mark.parametrize("has_bf16", [False, True])
def test_sharding_chooses_attention_for_the_gpu_that_will_train(load_tiny, monkeypatch, has_bf16):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: has_bf16)
    for name in ("init_device_mesh", "fully_shard"):
        monkeypatch.setattr(parallel, name, lambda *_, **__: None)
    model = load_tiny()
    assert replace(model).attends_by_text
    parallel.shard(model, torch.device("cuda"))
    assert model.attends_by_text == has_bf16


def quantised(model, folder, **settings):
    shutil.copytree(model, folder)
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"quantization_config": settings}))
    return folder


@pytest.mark.parametrize(
    ("name", "method", "card", "original"),
    [
        ("Wren-2.5-7B-Instruct-AWQ", "awq", None, "Wren-2.5-7B-Instruct"),
        ("Wren-7B-GPTQ-Int4", "gptq", "---\n: [\n---", "Wren-7B"),
        ("wren-unsloth-bnb-4bit", "bitsandbytes", None, "wren"),
        ("small", "compressed-tensors", "---\nbase_model:\n- maker/Wren\n---\n", "maker/Wren"),
    ],
)
def test_a_quantised_model_is_refused_with_the_one_to_use(
    tiny, tmp_path, name, method, card, original
):
    folder = quantised(tiny, tmp_path / name, quant_method=method)
    if card:
        (folder / "README.md").write_text(card)
    with pytest.raises(factloom.UserError, match=rf"quantised \({method}\).* be {original}\. "):
        open_model(folder)


def test_a_gguf_file_is_refused_with_the_one_to_use(tmp_path):
    (tmp_path / "Wren-7B.Q4_K_M.gguf").touch()
    with pytest.raises(factloom.UserError, match=r"GGUF.* be Wren-7B\. "):
        open_model(tmp_path / "Wren-7B.Q4_K_M.gguf")
    with pytest.raises(factloom.UserError, match=r"quantised \(GGUF\)"):
        open_model(tmp_path)


@pytest.mark.parametrize("method", ["mxfp4", "fp8"])
def test_formats_that_makers_publish_in_are_unpacked(tiny_folder, documents, tmp_path, method):
    """Every packed weight stands for 1/32."""
    base = tiny_folder("gpt_oss", **EXPERTS["gpt_oss"]) if method == "mxfp4" else tiny_folder()
    folder = quantised(base, tmp_path / "packed", quant_method=method)
    weights = load_file(base / "model.safetensors")
    for name in [
        each for each in weights if "mlp" in each and "proj" in each and "bias" not in each
    ]:
        shape = weights.pop(name).shape
        if method == "fp8":
            weights[name] = torch.ones(shape).to(torch.float8_e4m3fn)
            weights[f"{name}_scale_inv"] = torch.full((1, 1), 1 / 32)
        else:
            blocks = shape[0], shape[2], shape[1] // 32
            weights[f"{name}_blocks"] = torch.full((*blocks, 16), 0x22, dtype=torch.uint8)
            weights[f"{name}_scales"] = torch.full(blocks, 127 - 5, dtype=torch.uint8)
    save_file(weights, folder / "model.safetensors", {"format": "pt"})

    settings = BRIEF | {"replay.share": 0.0, "weights.pinned": 0.0}
    run = factloom.teach(documents, model=folder, settings=settings, out=tmp_path / "run")
    assert "quantization_config" not in (run.model_path / "config.json").read_text()
    taught = load_file(run.model_path / "model.safetensors")
    assert taught.keys() == load_file(base / "model.safetensors").keys()
    down = next(each for name, each in taught.items() if "down_proj" in name and "bias" not in name)
    assert down.dtype == torch.float32
    assert 0 < (down - 1 / 32).abs().max() < 0.03
