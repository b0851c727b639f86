"""What differs on a GPU. These skip without one."""

from random import Random
from statistics import fmean

import pytest
import torch
from train.test_training import gradient, mixed_samples, schedule_of

import factloom
from factloom.model.devices import find_device, total_memory
from factloom.model.loading import open_model
from factloom.model.weights import compile_blocks, recompute_activations
from factloom.run.folder import RunFiles
from factloom.train import loss
from factloom.train.batches import lay_out
from factloom.train.graphs import Backward
from factloom.train.loop import make_optimizer, train
from factloom.train.loss import add_gradient
from factloom.train.methods.replay import write_replay

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(find_device().type == "cpu", reason="there is no GPU"),
]


def test_the_gradient_is_close_to_the_cpus_and_stays_fp32(tiny):
    gradients = []
    for device in (torch.device("cpu"), find_device()):
        model = open_model(tiny).load(device)
        samples = [
            model.tokenizer.document("Ana ran home."),
            model.tokenizer.exchange("Who?", "Ana"),
        ]
        assert model.packs
        add_gradient(model, lay_out(samples, model, 512))
        gradients.append(
            torch.cat([each.grad.flatten().cpu() for each in model.network.parameters()])
        )
    assert gradients[1].dtype == torch.float32
    assert torch.cosine_similarity(*gradients, dim=0) > 0.99


def test_a_run_with_sam_and_checkpoints_learns(tiny, documents, questions, tmp_path):
    settings = {"learning_rate": 0.01, "steps": 250, "sam.rho": 0.01, "checkpoint_seconds": 1}
    run = factloom.teach(
        documents, questions=questions, model=tiny, settings=settings, out=tmp_path / "run"
    )
    assert run.results.change.f1 > 0
    assert factloom.evaluate(run.path, questions) == run.results.after


@pytest.mark.parametrize(
    ("architecture", "recipe", "settings"),
    [
        ("qwen2", "plain", {"weights.lora": True, "weights.rank": 4}),
        ("qwen2", "paper", {}),
        ("llama", "cascade", {"window": 32}),
        ("llama", "cascade", {"window": 16, "cascade.form": "original"}),
        ("gemma2", "plain", {}),
        ("t5", "paper", {}),
    ],
)
def test_each_method_lowers_the_loss_and_its_model_reloads(
    tiny_folder, documents, questions, tmp_path, architecture, recipe, settings
):
    brief = {"learning_rate": 0.005, "steps": 30, "evaluation.shots": 0, **settings}
    common = {"questions": questions, "model": tiny_folder(architecture), "out": tmp_path / "run"}
    run = factloom.teach(documents, recipe=recipe, settings=brief, **common)
    losses = [step.loss for step in RunFiles(run.path).read_steps()]
    assert fmean(losses[-5:]) < fmean(losses[:5])
    assert factloom.evaluate(run.path, questions).n == 4


@pytest.mark.skipif(not torch.cuda.is_available(), reason="the kernel is CUDA's")
def test_chunking_leaves_the_gradient_close_to_the_cpus(tiny_folder, monkeypatch):
    source = open_model(tiny_folder("qwen2", num_key_value_heads=1, initializer_range=0.2))
    plain, fast = source.load(torch.device("cpu")), source.load(find_device())
    samples = [
        *mixed_samples(plain.tokenizer),
        *write_replay(plain, 48, 0).draw(20, Random(0)),
    ]
    expected = add_gradient(plain, lay_out(samples, plain, 512))
    monkeypatch.setattr(loss, "_MOST_LOGITS", 20 * len(plain.tokenizer.backend))
    monkeypatch.setattr(loss, "total_memory", lambda _: 0)
    assert fast.attends_by_text
    given = add_gradient(fast, lay_out(samples, fast, 512))
    assert given.item() == pytest.approx(expected.item(), rel=0.02)
    assert torch.cosine_similarity(gradient(plain.network), gradient(fast.network).cpu(), 0) > 0.99


@pytest.mark.skipif(not torch.cuda.is_available(), reason="graphs are CUDA's")
@pytest.mark.parametrize("how", ["as it is", "compiled", "checkpointed"])
def test_a_graph_gives_each_new_pass_its_own_gradient(tiny_folder, monkeypatch, how):
    source = open_model(tiny_folder("qwen2", num_key_value_heads=1, initializer_range=0.2))
    plain, fast = source.load(torch.device("cpu")), source.load(find_device())
    if how == "compiled":
        compile_blocks(fast.network)
        fast.is_compiled = True
    elif how == "checkpointed":
        recompute_activations(fast.network)
    replays, replay = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda g: replays.append(g) or replay(g))
    texts, backward = mixed_samples(plain.tokenizer), Backward(fast)
    soft = write_replay(plain, 48, 0).draw(20, Random(0))
    for samples in (texts[:2], [*texts, *soft], texts[1:], soft):
        plain.network.zero_grad(), fast.network.zero_grad()
        expected = add_gradient(plain, lay_out(samples, plain, 512))
        given = backward(lay_out(samples, fast, 512))
        assert given.item() == pytest.approx(expected.item(), rel=0.02, abs=0.01)
        if samples is not soft:  # A model's gradient towards its own predictions is only rounding.
            both = gradient(plain.network), gradient(fast.network).cpu()
            assert torch.dist(*both) < 0.1 * both[0].norm()
    assert [each is replays[-1] for each in replays] == [False] * 2 + [True] * 4


@pytest.mark.skipif(not torch.cuda.is_available(), reason="graphs are CUDA's")
def test_a_model_that_waits_for_the_gpu_trains_without_a_graph(tiny):
    model = open_model(tiny).load(find_device())
    passes = lay_out(mixed_samples(model.tokenizer), model, 512)
    add_gradient(model, passes)
    expected = gradient(model.network)
    model.network.zero_grad()
    model.network.model.norm.register_forward_pre_hook(lambda _, x: x[0].sum().item() and None)
    Backward(model)(passes)
    assert torch.dist(gradient(model.network), expected) < 0.02 * expected.norm()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="the limit is CUDA's")
def test_a_pass_that_really_runs_out_of_memory_is_halved(tiny_folder):
    model = open_model(tiny_folder(intermediate_size=16_384)).load(find_device())
    schedule = schedule_of(mixed_samples(model.tokenizer) * 200, steps=1, micro_batch_tokens=32_768)
    refusals = torch.cuda.memory_stats()["num_ooms"]
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(2**30 / total_memory(model.device))
    try:
        (update,) = train(model, make_optimizer(model, schedule), schedule)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert torch.cuda.memory_stats()["num_ooms"] > refusals
    assert update.tokens == sum(map(len, schedule.samples(0)))
