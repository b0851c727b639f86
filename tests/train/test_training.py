"""The loop against independent oracles."""

import copy
from dataclasses import replace

import pytest
import torch
from torch.nn.functional import cross_entropy
from torch.testing import assert_close
from transformers import Trainer, TrainingArguments

from factloom.benchmarks.recipes import plain_stage
from factloom.errors import TrainingError
from factloom.train import loop
from factloom.train.batches import lay_out
from factloom.train.loop import make_optimizer, train
from factloom.train.loss import add_gradient
from factloom.train.methods.sam import sharpness_aware_gradient
from factloom.train.schedule import Schedule

PACKED = ["llama", "qwen2", "gpt2", "gpt_neox", "gemma2"]
PADDED = ["bloom", "mamba", "lfm2"]


def mixed_samples(tokenizer):
    return [
        tokenizer.document(
            "The tower was designed by Odile Marchetti, who had never seen the sea."
        ),
        tokenizer.exchange("Where is the cheese made?", "Orsk Fell"),
        tokenizer.document("It listens on port 7420."),
        tokenizer.exchange("Who?", "Captain Mordaunt, a liar"),
    ]


def samples_that_begin_alike(tokenizer):
    """One is there twice, one is the start of another, and two part within what has a loss."""
    usual = mixed_samples(tokenizer)
    port = usual[2]
    begun = replace(port, tokens=port.tokens[:5], weights=[2.0] * 4)
    return [*usual, port, begun, tokenizer.exchange("Who?", "Captain Vell")]


def schedule_of(samples, *, rho=0.0, warmup=0.0, decay=1.0, weight_decay=0.1, **changes):
    stage = plain_stage(sam={"rho": rho}, warmup=warmup, decay=decay, weight_decay=weight_decay)
    usual = Schedule(stage, lambda _: samples, steps=4, learning_rate=1e-2, micro_batch_tokens=512)
    return replace(usual, **changes)


def run(model, schedule):
    return list(train(model, make_optimizer(model, schedule), schedule))


def weights(network):
    return torch.cat([each.detach().flatten() for each in network.parameters()])


def gradient(network):
    return torch.cat([each.grad.flatten() for each in network.parameters()])


def one_at_a_time(network, samples):
    """The mean loss with no packing, no padding and all the logits."""
    total = 0
    for sample in samples:
        tokens = torch.tensor(sample.tokens)
        logits = network(input_ids=tokens[None, :-1]).logits[0]
        losses = cross_entropy(logits, tokens[1:], reduction="none")
        total += (losses * torch.tensor(sample.weights)).sum()
    return total / sum(sum(sample.weights) for sample in samples)


def test_the_plain_loop_follows_trainer(load_tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_MAX_GRADIENT_NORM", 0.5)
    ours, theirs = load_tiny(), load_tiny().network
    samples = mixed_samples(ours.tokenizer)
    width = max(len(sample.tokens) for sample in samples)

    def padded(sample):
        gap = width - len(sample.tokens)
        pairs = zip(sample.tokens[1:], sample.weights, strict=True)
        return {
            "input_ids": [*sample.tokens, *[0] * gap],
            "attention_mask": [1] * len(sample.tokens) + [0] * gap,
            "labels": [
                -100,
                *(token if weight else -100 for token, weight in pairs),
                *[-100] * gap,
            ],
        }

    arguments = TrainingArguments(
        tmp_path,
        per_device_train_batch_size=2,
        gradient_accumulation_steps=2,
        max_steps=6,
        learning_rate=1e-2,
        weight_decay=0.1,
        max_grad_norm=0.5,
        lr_scheduler_type="linear",
        logging_steps=1,
        save_strategy="no",
        use_cpu=True,
        disable_tqdm=True,
    )
    trainer = Trainer(theirs, arguments, train_dataset=list(map(padded, samples)))
    trainer.train()
    updates = run(ours, schedule_of(samples, steps=6))

    logged = [entry for entry in trainer.state.log_history if "loss" in entry]
    assert [each.loss for each in updates] == pytest.approx([e["loss"] for e in logged], abs=1e-4)
    assert all(each.gradient_norm > 0.5 for each in updates), "clipping has to be at work"
    assert_close(weights(ours.network), weights(theirs), atol=1e-4, rtol=0)


@pytest.mark.parametrize("architecture", PACKED + PADDED)
def test_a_laid_out_batch_equals_its_samples_one_at_a_time(load_tiny, architecture):
    model = load_tiny(architecture)
    assert model.packs == (architecture in PACKED)
    looks_nearby = getattr(model.network.config, "sliding_window", None)
    assert model.attends_by_text == (model.packs and not looks_nearby)
    samples = samples_that_begin_alike(model.tokenizer)
    expected = one_at_a_time(model.network, samples)
    expected.backward()
    expected_gradient = gradient(model.network)
    model.network.zero_grad()

    micro_batches = lay_out(samples, model, 512)
    assert len(micro_batches) == 1
    assert_close(add_gradient(model, micro_batches), expected.detach())
    assert_close(gradient(model.network), expected_gradient, atol=2e-6, rtol=1e-4)


def test_a_pass_reads_each_opening_once_and_makes_logits_only_where_there_is_loss(load_tiny):
    model = load_tiny()
    samples = samples_that_begin_alike(model.tokenizer)
    assert model.attends_by_text
    assert model.has_plain_head
    rows, head = [], model.network.lm_head.forward
    model.network.lm_head.forward = lambda states: rows.append(len(states)) or head(states)
    (micro_batch,) = lay_out(samples, model, 512)
    add_gradient(model, [micro_batch])
    openings = [
        (tuple(each.tokens[:end]), weight)
        for each in samples
        for end, weight in enumerate(each.weights, start=1)
    ]
    read = micro_batch.inputs["input_ids"].numel()
    assert read == len(dict(openings)) < len(openings)
    assert sum(rows) == sum(bool(weight) for _, weight in openings) < len(openings)


@pytest.mark.parametrize("rho", [0.0, 0.5])
@pytest.mark.parametrize("architecture", ["llama", "gpt2", "bloom"])  # GPT-2 has dropout.
def test_an_update_is_the_same_for_any_split(load_tiny, architecture, rho):
    results, passes = [], set()
    for limit in (1, 70, 512):
        model = load_tiny(architecture)
        schedule = schedule_of(mixed_samples(model.tokenizer), rho=rho, micro_batch_tokens=limit)
        passes.add(len(lay_out(schedule.batch(0), model, limit)))
        # SGD, since Adam blows rounding errors up where the true gradient is zero.
        list(train(model, torch.optim.SGD(model.network.parameters()), schedule))
        results.append(weights(model.network))
    assert len(passes) == 3
    assert (results[0] - weights(load_tiny(architecture).network)).abs().max() > 1e-3
    for other in results[1:]:
        assert_close(other, results[0], atol=1e-6, rtol=0)


def test_sam_matches_the_closed_form_on_a_quadratic():
    curvature = torch.tensor([[3.0, 1.0, 0.0], [1.0, 2.0, 0.5], [0.0, 0.5, 1.0]])
    start = torch.tensor([0.3, -1.1, 2.0])
    # Two tensors, to show that one norm spans them.
    parts = [start[:1].clone().requires_grad_(), start[1:].clone().requires_grad_()]

    def backward():
        point = torch.cat(parts)
        loss = point @ curvature @ point / 2
        loss.backward()
        return loss.detach()

    loss = sharpness_aware_gradient(parts, backward, rho=0.4)

    slope = curvature @ start
    expected = slope + 0.4 * curvature @ slope / slope.norm()
    assert_close(torch.cat([part.grad for part in parts]), expected)
    assert_close(loss, start @ slope / 2)
    assert torch.equal(torch.cat(parts), start)


def test_sam_with_rho_zero_is_adamw(load_tiny):
    plain, sharp = load_tiny(), load_tiny()
    schedule = schedule_of(mixed_samples(plain.tokenizer), decay=0.0, weight_decay=0.0)
    run(plain, schedule)

    parameters = list(sharp.network.parameters())
    optimizer = torch.optim.AdamW(parameters, lr=1e-2, weight_decay=0.0, fused=True)
    micro_batches = lay_out(schedule.batch(0), sharp, 512)
    for _ in range(schedule.steps):
        sharpness_aware_gradient(parameters, lambda: add_gradient(sharp, micro_batches), rho=0.0)
        torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        optimizer.step()
        optimizer.zero_grad()
    assert torch.equal(weights(plain.network), weights(sharp.network))


def test_the_loop_clips_only_the_gradient_at_the_perturbed_weights(load_tiny, monkeypatch):
    monkeypatch.setattr(loop, "_MAX_GRADIENT_NORM", 0.1)
    model = load_tiny()
    samples, start = mixed_samples(model.tokenizer), weights(model.network)
    moved = copy.deepcopy(model.network)
    one_at_a_time(moved, samples).backward()
    first = gradient(moved)
    torch.nn.utils.vector_to_parameters(start + 0.5 * first / first.norm(), moved.parameters())
    moved.zero_grad()
    one_at_a_time(moved, samples).backward()
    second = gradient(moved)

    schedule = schedule_of(samples, steps=1, rho=0.5, learning_rate=1.0)
    (update,) = train(model, torch.optim.SGD(model.network.parameters()), schedule)
    assert_close(weights(model.network), start - 0.1 * second / second.norm(), atol=1e-6, rtol=0)
    assert update.tokens == 2 * sum(len(sample.tokens) - 1 for sample in samples)


def test_the_rate_rises_holds_and_falls():
    schedule = schedule_of([], steps=10, learning_rate=1.0, warmup=0.2, decay=0.4)
    assert list(map(schedule.rate, range(10))) == [0.5, 1, 1, 1, 1, 1, 1, 0.75, 0.5, 0.25]


@pytest.mark.parametrize("fused", [True, False])
@pytest.mark.parametrize("ruined", ["loss", "gradient"])
def test_a_figure_that_is_not_finite_stops_before_the_update(load_tiny, fused, ruined):
    model = load_tiny()
    optimizer = torch.optim.AdamW(model.network.parameters(), fused=fused)
    updates = train(model, optimizer, schedule_of(mixed_samples(model.tokenizer)))
    next(updates)
    before = weights(model.network), copy.deepcopy(optimizer.state_dict()["state"])
    if ruined == "loss":
        model.network.lm_head.register_forward_hook(lambda _, __, logits: logits * float("nan"))
    else:
        model.network.lm_head.weight.register_hook(lambda gradient: gradient + float("inf"))
    with pytest.raises(TrainingError, match="not finite at step 2"):
        next(updates)
    assert_close((weights(model.network), optimizer.state_dict()["state"]), before, atol=0, rtol=0)
