"""The backward pass that leaves out weak tokens, against autograd."""

import math

import pytest
import torch
from safetensors.torch import load_file
from torch.testing import assert_close
from training.test_training import course_of, gradient, mixed_samples, run, weights

import factloom
from factloom.errors import TrainingError
from factloom.methods.pinning import find_pins, recording_inputs
from factloom.methods.replay import write_replay
from factloom.models.loading import open_model
from factloom.models.weights import linear_layers
from factloom.recipes.files import load_recipe
from factloom.training import memory
from factloom.training.batches import lay_out
from factloom.training.loss import add_gradient
from factloom.training.weak_gradients import skip_weak_gradients, strongest_rows


@pytest.mark.parametrize(
    ("share", "kept"), [(0.005, [0, 1, 2, 3]), (0.02, [0, 1, 3]), (0.1, [1, 3]), (0.9, [3])]
)
def test_a_layer_skips_the_tokens_that_together_hold_less_than_the_share(share, kept):
    torch.manual_seed(0)
    layer, inputs = torch.nn.Linear(3, 2), torch.randn(1, 5, 3, requires_grad=True)
    squares = torch.tensor([0.04, 0.25, 0.01, 0.70, 0.0])
    arriving = squares.sqrt()[None, :, None] * torch.tensor([0.6, -0.8])
    strong = arriving * torch.isin(torch.arange(5), torch.tensor(kept))[:, None]
    output = layer(inputs)
    expected = torch.autograd.grad(output, [inputs, layer.weight], strong)

    skip_weak_gradients(layer, share)
    assert_close(layer(inputs), output)
    assert_close(torch.autograd.grad(layer(inputs), [inputs, layer.weight], arriving), expected)


@pytest.mark.parametrize("bf16", [False, True])
def test_a_small_share_leaves_a_models_gradient_nearly_as_it_was(load_tiny, bf16):
    exact, rough = load_tiny("qwen2"), load_tiny("qwen2")
    rough.cpu_bf16 = bf16
    skip_weak_gradients(rough.network, 0.002)
    for model in (exact, rough):
        add_gradient(model, lay_out(mixed_samples(model.codec), model, 512))
    ours, theirs = gradient(rough.network), gradient(exact.network)
    assert 1e-3 < torch.dist(ours, theirs) / theirs.norm() < 0.1


def test_pins_hold_alike_when_the_backward_pass_clears_them(load_tiny):
    def trained(skipping):
        model = load_tiny()
        with recording_inputs(list(linear_layers(model.network).values())) as inputs:
            write_replay(model, 96, seed=0)
        pins = find_pins(inputs, 0.25)
        if skipping:
            pins = skip_weak_gradients(model.network, 1e-12, pins)
        updates = run(model, course_of(mixed_samples(model.codec), pins=pins, learning_rate=1e-3))
        return [each.gradient_norm for each in updates], weights(model.network)

    assert_close(trained(skipping=True), trained(skipping=False), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_a_gradient_that_is_not_finite_is_never_skipped(load_tiny, bad):
    assert 1 in strongest_rows(torch.tensor([[1.0], [bad], [3.0]]), 0.5)
    model = load_tiny()
    skip_weak_gradients(model.network, 0.5)
    model.network.lm_head.register_full_backward_pre_hook(lambda _, given: (given[0] * bad,))
    with pytest.raises(TrainingError):
        run(model, course_of(mixed_samples(model.codec)))


def test_it_is_chosen_only_where_it_saves_time(tiny_folder):
    def chosen(width=256, device="cpu", **settings):
        source = open_model(tiny_folder(hidden_size=width))
        recipe = load_recipe("default", settings)
        return memory.skipped_gradient(recipe, source, torch.device(device))

    assert chosen() > 0
    assert chosen(width=32) == chosen(device="cuda") == chosen(compile=True) == 0


@pytest.mark.parametrize("lora", [False, True])
def test_the_setting_reaches_training_and_leaves_an_ordinary_model(tiny, documents, tmp_path, lora):
    def taught(share):
        settings = {"steps": 3, "cpu_skipped_gradient": share, "evaluation.max_answer_tokens": 2}
        settings |= {"weights.lora": lora, "weights.rank": 4}
        out = factloom.teach(documents, model=tiny, settings=settings, out=tmp_path / str(share))
        return load_file(out.model_path / "model.safetensors")

    exact, rough = taught(0.0), taught(0.3)
    assert exact.keys() == rough.keys()
    assert any(torch.dist(exact[name], rough[name]) > 1e-3 for name in exact)


@pytest.mark.parametrize(("rows", "strong", "kept"), [(100, 5, 32), (100, 33, 64), (40, 33, 40)])
def test_in_bf16_the_next_strongest_tokens_round_the_count_up(rows, strong, kept):
    sizes = torch.cat([torch.ones(strong), 1e-3 * 0.9 ** torch.arange(rows - strong)])
    assert strongest_rows(sizes[:, None].bfloat16(), 0.002).tolist() == list(range(kept))
