"""Where LoRA starts, against an exact decomposition of inputs that are gathered text by text."""

import pytest
import torch
from torch.testing import assert_close
from train.test_training import mixed_samples

from factloom.model.weights import add_lora
from factloom.train.methods.lora_aiming import find_aims, take_aim
from factloom.train.methods.pinning import find_pins, recording_inputs
from factloom.train.methods.replay import write_replay


@pytest.mark.parametrize("rank", [4, 64], ids=["thin", "wider than the layer"])
@torch.no_grad()
def test_lora_starts_on_the_strongest_free_inputs_of_tokens_with_a_loss(load_tiny, rank):
    model, row = load_tiny(), torch.tensor([[5, 6, 7]])
    untrained, samples = model.network(row).logits, mixed_samples(model.tokenizer)
    add_lora(model.network, rank, seed=0)
    first = model.network.model.layers[1].mlp.up_proj.lora_A["default"]
    with recording_inputs([first]) as general:
        write_replay(model, 96, seed=0)
    (pin,) = find_pins(general, 0.1)
    take_aim([pin], find_aims(model, [pin], samples))

    with recording_inputs([first]) as taught:
        for sample in samples:
            model.network(torch.tensor([sample.tokens[:-1]]))
    has_loss = torch.tensor([weight > 0 for sample in samples for weight in sample.weights])
    assert not has_loss.all()
    rows = torch.cat(taught[first])[has_loss].float()
    rows -= rows @ pin.directions @ pin.directions.T
    lengths = first.weight.norm(dim=1)
    assert_close(lengths, lengths[:1].expand(rank))
    found = (rows @ first.weight[:4].T).norm(dim=0) / lengths[0]
    assert_close(found, torch.linalg.svdvals(rows)[:4], rtol=0.02, atol=0)
    assert_close(model.network(row).logits, untrained)
