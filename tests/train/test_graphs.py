"""The padding that a CUDA graph needs. The graph itself is tested in test_gpu.py."""

from random import Random

import pytest
import torch
from train.test_training import gradient, mixed_samples

from factloom.train.batches import lay_out
from factloom.train.graphs import Room, padded_to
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
