"""oneDNN's products against arithmetic in fp64, whichever library this machine would choose."""

import pytest
import torch
from torch.profiler import profile
from torch.testing import assert_close
from transformers import AutoModelForCausalLM

from factloom.model import cpu_products
from factloom.model.cpu_products import copy_frozen_to_bf16, product
from factloom.model.weights import train_upper_mlps, trained_parameters
from factloom.train.methods.pinning import Pin

pytestmark = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")


@pytest.fixture(autouse=True)
def prefers_onednn(monkeypatch):
    monkeypatch.setattr(cpu_products, "onednn_is_faster", lambda: True)
    torch.manual_seed(0)


@torch.no_grad()
def test_a_product_of_strided_tensors_has_the_precision_of_fp32():
    inputs, weight = torch.randn(3, 40, 96)[:, ::2, ::2], torch.randn(48, 20).T
    bias = torch.randn(20)
    exact = inputs.double() @ weight.double().T + bias
    assert_close(product(inputs, weight, bias), exact.float())


@pytest.mark.parametrize(("memory", "copies"), [(2**30, True), (2**10, False)])
def test_copies_of_frozen_weights_change_no_result(load_tiny, monkeypatch, memory, copies):
    monkeypatch.setattr(cpu_products, "total_memory", lambda _: memory)
    row, results = torch.arange(20)[None], []
    usual, ours = load_tiny().network, load_tiny().network
    for network in (usual, ours):
        train_upper_mlps(network)
    copy_frozen_to_bf16(ours)
    assert (ours.model.layers[0].self_attn.q_proj.frozen_copy is not None) == copies
    for network in (usual, ours):
        optimizer = torch.optim.SGD(trained_parameters(network).values(), lr=1.0)
        for _ in range(2):
            with torch.autocast("cpu"):
                network(row, labels=row).loss.backward()
            optimizer.step()
        results.append((network.state_dict(), network(row).logits))
    assert_close(*results, atol=0, rtol=0)


def test_gradients_and_autocast_work_as_usual():
    inputs, weight = torch.randn(32, 8), torch.randn(4, 8, requires_grad=True)
    product(inputs, weight).sum().backward()
    assert_close(weight.grad, inputs.sum(0).expand(4, 8))
    with torch.no_grad(), torch.autocast("cpu"):
        assert product(inputs, weight).dtype == torch.bfloat16


@torch.no_grad()
def test_a_loaded_model_uses_it_and_predicts_as_in_plain_transformers(tiny, load_tiny):
    row, network = torch.arange(40)[None], load_tiny().network
    with profile() as trace:
        logits = network(row).logits
    assert "mkldnn::_linear_pointwise" in {event.name for event in trace.events()}
    assert_close(logits, AutoModelForCausalLM.from_pretrained(tiny)(row).logits)


@torch.no_grad()
def test_a_pin_takes_back_only_the_part_of_a_step_along_its_directions():
    layer, step = torch.nn.Linear(24, 32), torch.randn(32, 24)
    directions = torch.linalg.qr(torch.randn(24, 5)).Q.contiguous()
    pin = Pin(layer, directions, layer.weight @ directions)
    expected = layer.weight + step - step @ directions @ directions.T
    layer.weight += step
    pin.restore()
    assert_close(layer.weight, expected)
