"""Doing with less: LoRA, recomputed activations, a chunked loss, several processes."""

import json
import subprocess
import sys
import time
from random import Random

import psutil
import pytest
import torch
from conftest import free_port
from model.test_families import EXPERTS, write_multimodal
from pipeline.test_resume import after_step, press_ctrl_c
from pipeline.test_teach import assert_plain_transformers_agrees
from safetensors.torch import load_file
from torch.testing import assert_close
from train.test_training import gradient, mixed_samples, run, schedule_of, weights

import factloom
from factloom.model.loading import open_model
from factloom.model.weights import add_lora, merge_lora, recompute_activations
from factloom.run.folder import RunFiles
from factloom.run.recipes import load_recipe
from factloom.train import graphs, loop, loss, memory
from factloom.train.batches import lay_out
from factloom.train.checkpoints import latest_checkpoint
from factloom.train.dithering import dither
from factloom.train.methods.replay import write_replay

BRIEF = {"epochs": 2, "evaluation.max_answer_tokens": 3, "evaluation.general_questions": False}


@pytest.mark.parametrize("architecture", ["llama", "gpt2"])
def test_merging_lora_keeps_what_it_learned(load_tiny, architecture):
    model, start = load_tiny(architecture), load_tiny(architecture).network
    add_lora(model.network, rank=2, seed=0)
    run(model, schedule_of(mixed_samples(model.tokenizer), rho=0.05))
    row = torch.tensor([[5, 6, 7]])
    learned = model.network(row).logits
    merge_lora(model.network)
    assert_close(model.network(row).logits, learned)
    assert model.network.state_dict().keys() == start.state_dict().keys()
    changes = [a - b for a, b in zip(model.network.parameters(), start.parameters(), strict=True)]
    ranks = {int(torch.linalg.matrix_rank(c, atol=1e-5)) for c in changes if c.ndim == 2}
    assert ranks == {0, 2}


def test_lora_is_chosen_where_full_training_does_not_fit(
    tiny, documents, questions, tmp_path, monkeypatch
):
    size = sum(each.numel() for each in load_file(tiny / "model.safetensors").values())
    monkeypatch.setattr(memory, "total_memory", lambda _: 10 * size)

    def teach(out, **settings):
        chosen = {**BRIEF, "weights.rank": 2, **settings}
        common = {"questions": questions, "model": tiny}
        return factloom.teach(documents, settings=chosen, out=tmp_path / out, **common)

    taught = teach("run")
    assert load_recipe(taught.path / "recipe.toml").weights.lora is True
    assert_plain_transformers_agrees(taught)
    with pytest.raises(factloom.UserError, match=r"needs about .* weights.lora=true"):
        teach("refused", **{"weights.lora": False})
    assert not (tmp_path / "refused").exists()


def test_lora_takes_the_highest_rank_that_fits(tiny_folder, monkeypatch):
    source, ranks = open_model(tiny_folder(hidden_size=256)), []
    recipe = load_recipe("plain", {"weights.lora": True})
    network = source.skeleton()
    frozen = 4 * sum(each.numel() for each in network.parameters())
    add_lora(network, rank=1, seed=0)
    a_rank = 16 * sum(each.numel() for each in network.parameters() if each.requires_grad)
    for room in (1000, 127, 33):
        size = (frozen + room * a_rank) / 0.85
        monkeypatch.setattr(memory, "total_memory", lambda _, size=size: size)
        ranks.append(memory.fit_weights(recipe, source, torch.device("cpu")).rank)
    assert ranks == [128, 64, 32]


@pytest.mark.parametrize(("architecture", "chunks"), [("llama", True), ("gemma2", False)])
def test_saving_memory_does_not_alter_the_gradient(load_tiny, monkeypatch, architecture, chunks):
    plain, saving = load_tiny(architecture), load_tiny(architecture)
    teacher = load_tiny(architecture, initializer_range=0.5)
    replayed = write_replay(teacher, 48, seed=0).draw(20, Random(0))
    samples = [*mixed_samples(plain.tokenizer), *replayed]
    expected = loss.add_gradient(plain, lay_out(samples, plain, 512))

    monkeypatch.setattr(loss, "_MOST_LOGITS", 7 * len(saving.tokenizer.backend))
    recompute_activations(saving.network)
    assert saving.has_plain_head == chunks
    batches, passes = lay_out(samples, saving, 512), []
    saving.network.model.layers[0].mlp.register_forward_pre_hook(lambda *_: passes.append(1))
    assert_close(loss.add_gradient(saving, batches), expected)
    assert_close(gradient(saving.network), gradient(plain.network))
    assert len(passes) == 2 * len(batches)


def test_a_pass_that_runs_out_of_memory_is_halved(load_tiny, monkeypatch):
    roomy, cramped = load_tiny(), load_tiny()
    schedule = schedule_of(mixed_samples(roomy.tokenizer), rho=0.1)
    list(loop.train(roomy, torch.optim.SGD(roomy.network.parameters()), schedule))

    refused = []

    def add_gradient(model, micro_batches, *rest):
        total = loss.add_gradient(model, micro_batches, *rest)
        if len(micro_batches) == 1:
            refused.append(micro_batches)
            raise torch.OutOfMemoryError
        return total

    monkeypatch.setattr(graphs, "add_gradient", add_gradient)
    list(loop.train(cramped, torch.optim.SGD(cramped.network.parameters()), schedule))
    assert_close(weights(cramped.network), weights(roomy.network))
    assert len(refused) == 3, "512, 256 and 128 fail once, though the next batch was made at 512"


def two_processes(monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo" if sys.platform == "linux" else "lo0")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    return [
        *launcher,
        "--rdzv-backend=c10d",
        "--rdzv-endpoint=127.0.0.1:0",
        "--local-addr=127.0.0.1",
    ]


@pytest.mark.parametrize("shard", [False, True], ids=["ddp", "fsdp2"])
def test_two_processes_go_on_from_one_and_match_it(
    tiny, tiny_folder, documents, questions, tmp_path, monkeypatch, shard
):
    """On the hardest model for each: pinned experts are dealt out, and a vision side lies idle."""
    if shard:
        model = tiny_folder("qwen3_moe", **EXPERTS["qwen3_moe"], tie_word_embeddings=True)
    else:
        model = write_multimodal("gemma3", tiny, tmp_path / "gemma3")
    settings = {
        **BRIEF,
        **{"batch_size": 3, "micro_batch_tokens": 48, "sam.rho": 0.05, "learning_rate": 1e-4},
        **{"epochs": 1, "cascade.form": "shared", "cascade.shortest": 32, "window": 64},
    }
    common = {"questions": questions, "model": model, "settings": settings}
    alone = factloom.teach(documents, out=tmp_path / "alone", **common)
    after_step(monkeypatch, 2, press_ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        factloom.teach(documents, out=tmp_path / "two", **common)

    flags = [f"--set={key}={value}" for key, value in settings.items()]
    launcher = two_processes(monkeypatch)
    if not shard:  # Whatever Accelerate was told, the recipe decides.
        launcher = [sys.executable, "-m", "accelerate.commands.launch", "--num_processes=2"]
        launcher += [
            "--use_fsdp",
            "--main_process_ip=127.0.0.1",
            f"--main_process_port={free_port()}",
        ]
    in_chunks = tmp_path / "in_chunks.py"
    in_chunks.write_text(
        "from factloom.commands.cli.main import main\nfrom factloom.train import loss\n"
        "loss._MOST_LOGITS = 10_000\nmain()"
    )
    command = [in_chunks, "teach", documents, "--questions", questions, "--model", model]
    command += [*flags, f"--set=weights.shard={json.dumps(shard)}", "--out", tmp_path / "two"]
    done = subprocess.run(
        [*launcher, *command, "--resume", "--json"], capture_output=True, text=True, timeout=200
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["train_tokens"] == alone.results.train_tokens

    two = factloom.Run(tmp_path / "two")
    assert load_recipe(two.path / "recipe.toml").weights.shard == shard
    one_weights, two_weights = (load_file(r.model_path / "model.safetensors") for r in (alone, two))
    assert_close(two_weights, one_weights, atol=1e-5, rtol=0)
    ours, theirs = (RunFiles(each.path) for each in (two, alone))
    for field in ("loss", "gradient_norm"):
        found, wanted = ([getattr(s, field) for s in f.read_steps()] for f in (ours, theirs))
        assert found == pytest.approx(wanted, rel=1e-4)
    assert [a.after for a in ours.read_answers()] == [a.after for a in theirs.read_answers()]


def test_killing_one_of_two_processes_loses_only_the_steps_since_the_checkpoint(
    tiny, documents, tmp_path, monkeypatch
):
    settings = {"steps": 40, "checkpoint_seconds": 0, "evaluation.proxy": False}
    settings |= {"learning_rate": 1e-4, "batch_size": 3}
    common = {"model": tiny, "recipe": "plain", "settings": settings}
    files = RunFiles(tmp_path / "two")
    flags = [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]
    command = ["-m", "factloom", "teach", documents, "--model", tiny, "--recipe=plain", *flags]
    with subprocess.Popen([*two_processes(monkeypatch), *command, "--out", files.path]) as launcher:
        while launcher.poll() is None and not any(files.checkpoints.glob("step-*5.safetensors")):
            time.sleep(0.002)
        psutil.Process(launcher.pid).children()[-1].kill()
    assert launcher.returncode != 0

    saved, logged = latest_checkpoint(files.checkpoints).step, len(files.read_steps())
    assert 5 <= saved <= logged <= saved + 1 < 40
    resumed = factloom.teach(documents, out=files.path, resume=True, **common)
    alone = factloom.teach(documents, out=tmp_path / "alone", **common)
    assert [each.step for each in files.read_steps()] == list(range(1, 41))
    ours, theirs = (load_file(each.model_path / "model.safetensors") for each in (resumed, alone))
    assert_close(ours, theirs, atol=1e-5, rtol=0)


def test_bf16_on_a_cpu_trains_fp32_weights_and_asks_in_fp32(load_tiny):
    exact, rough = load_tiny(), load_tiny()
    rough.cpu_bf16 = True
    losses, batches = [], lay_out(mixed_samples(exact.tokenizer), exact, 512)
    for model in (exact, rough):
        loss.add_gradient(model, batches)
        losses.append(loss.measure_loss(model, batches))
    assert losses[0] == losses[1]
    gradients = gradient(exact.network), gradient(rough.network)
    assert gradients[1].dtype == torch.float32
    assert 1e-4 < torch.dist(*gradients) / gradients[0].norm() < 0.03


def test_bf16_sees_the_first_small_updates_as_fp32_does(load_tiny):
    """Without dithering, it sees about a quarter of their gain."""
    gains = []
    for in_bf16 in (False, True):
        model = load_tiny(hidden_size=64, intermediate_size=128, initializer_range=0.19)
        model.network.bfloat16().float()
        model.cpu_bf16, samples = in_bf16, mixed_samples(model.tokenizer)
        updates = run(model, schedule_of(samples, steps=5, learning_rate=3e-5, decay=0.0))
        gains.append(updates[0].loss - updates[-1].loss)
    assert gains[1] == pytest.approx(gains[0], rel=0.15)


def test_dithered_weights_round_to_what_they_were_and_trained_ones_are_left_alone():
    stored = torch.randn(400, 300, generator=torch.Generator().manual_seed(0)).bfloat16()
    stored[0, :4] = torch.tensor([0.0, -0.0, 1.0, -0.25])
    weight = stored.float()
    dither([weight])
    assert torch.equal(weight.bfloat16(), stored)
    assert (weight[0, :2] == 0).all()
    seen = (weight + 1e-4).bfloat16().float() - stored
    assert seen.mean().item() == pytest.approx(1e-4, rel=0.1)
    once = weight.clone()
    dither([weight])
    assert torch.equal(weight, once)


@pytest.mark.parametrize(
    ("width", "has_it", "chosen"), [(256, True, True), (256, False, False), (32, True, False)]
)
def test_bf16_is_chosen_only_where_it_is_faster(tiny_folder, monkeypatch, width, has_it, chosen):
    monkeypatch.setattr(memory, "cpu_has_bf16", lambda: has_it)
    source = open_model(tiny_folder(hidden_size=width))
    assert memory.trains_in_cpu_bf16(load_recipe("default"), source, torch.device("cpu")) == chosen


def test_a_pass_grows_with_the_memory_and_is_recomputed_if_no_passage_fits(tiny, monkeypatch):
    recipe = load_recipe("plain", {"weights.lora": False, "weights.shard": False})
    source, cpu, choices = open_model(tiny), torch.device("cpu"), []
    for size in (2**20, 2**40):
        monkeypatch.setattr(memory, "total_memory", lambda _, size=size: size)
        tokens = memory.fit_pass_tokens(recipe, recipe.weights, source, cpu)
        choices.append((tokens, memory.needs_gradient_checkpointing(recipe, source, cpu)))
    assert choices == [(512, True), (1024, False)]
