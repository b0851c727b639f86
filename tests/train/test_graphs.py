"""All that surrounds a CUDA graph and compiled blocks. test_gpu.py tests them on a GPU."""

from functools import partial
from random import Random

import pytest
import torch
from train.test_training import gradient, mixed_samples, schedule_of

from factloom.model.weights import compile_blocks
from factloom.train import graphs, loss
from factloom.train.batches import lay_out
from factloom.train.graphs import Room, padded_to
from factloom.train.loop import train
from factloom.train.loss import add_gradient
from factloom.train.methods.replay import write_replay


def test_padded_passes_have_one_shape_and_keep_their_loss_and_gradient(load_tiny):
    model = load_tiny()
    texts, soft = mixed_samples(model.tokenizer), write_replay(model, 96, 0).draw(60, Random(0))
    steps = texts[:1], texts, [*texts, *texts[:2], *soft]
    passes = [lay_out(samples, model, 4096)[0] for samples in steps]
    assert ["spread" in each.inputs for each in passes] == [False, True, True]
    room, shapes = Room(0, 0, 0, 0, 0), set()
    for each in passes:
        room = room.grown_for(Room.needed_by(each))

    for each in passes:
        filled, found = padded_to(room, each), []
        for batch in (each, filled):
            model.network.zero_grad()
            found.append((add_gradient(model, [batch]).item(), gradient(model.network)))
        assert found[1][0] == pytest.approx(found[0][0], rel=1e-5)
        assert torch.allclose(found[1][1], found[0][1], atol=1e-5)

        edges = filled.inputs["cu_seq_lens_q"]
        assert edges[-1] == room.tokens, "every token is in a text"
        assert edges.diff().max() <= filled.inputs["max_length_q"] == room.longest
        values = [*filled.inputs.values(), *vars(filled).values()]
        shapes.add(tuple(value.shape for value in values if isinstance(value, torch.Tensor)))
    assert len(shapes) == 1


@pytest.mark.parametrize(("fault", "replays"), [(None, 12), ("refuses", 0), ("miscounts", 1)])
def test_training_by_recorded_passes_ends_where_plain_training_does(
    load_tiny, monkeypatch, fault, replays
):
    plain, recorded, calls = load_tiny(), load_tiny(), []
    texts = mixed_samples(plain.tokenizer)
    steps = [texts[:1], texts, texts[1:], texts[:2], texts]
    schedule = schedule_of(texts, batch=steps.__getitem__, steps=5, rho=0.05)

    def captured(run):
        """As a graph does, it reads and writes the same tensors each time."""
        if fault == "refuses":
            raise RuntimeError("called a synchronizing CUDA operation")
        held_loss, held = run()

        def replay():
            calls.append(run)
            new_loss, new = run()
            recorded.network.zero_grad()
            for old, each in zip([held_loss, *held], [new_loss, *new], strict=True):
                old.copy_(each * (2 if fault else 1))

        return replay, (held_loss, held)

    def losses(model):
        updates = train(model, torch.optim.SGD(model.network.parameters()), schedule)
        return [each.loss for each in updates]

    expected = losses(plain)
    monkeypatch.setattr(graphs, "_can_record", lambda _: True)
    monkeypatch.setattr(graphs, "_captured", captured)
    assert losses(recorded) == pytest.approx(expected, rel=1e-5)
    assert len(calls) == replays, "two for each step of SAM, and a trial of each recording"
    for one, other in zip(plain.network.parameters(), recorded.network.parameters(), strict=True):
        assert torch.allclose(one, other, atol=1e-6)


def test_compiled_blocks_give_the_same_gradient_and_are_not_used_to_ask(load_tiny, monkeypatch):
    traced = []
    noting = partial(torch.compile, backend=lambda graph, _: traced.append(graph) or graph)
    monkeypatch.setattr(torch, "compile", noting)
    monkeypatch.setattr(loss, "_compiled_divergence", loss._compiled_divergence.__wrapped__)
    plain, fused = load_tiny(), load_tiny()
    compile_blocks(fused.network)
    fused.is_compiled = True
    write_replay(fused, 96, 0)
    assert not traced
    for model in (plain, fused):
        add_gradient(model, lay_out(mixed_samples(model.tokenizer), model, 512))
    assert traced
    assert torch.allclose(gradient(fused.network), gradient(plain.network), atol=1e-6)
