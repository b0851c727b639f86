"""Eight-bit layers, against the layers that they stand for."""

import pytest
import torch

from factloom.models.int8 import Int8Linear, has_int8

pytestmark = pytest.mark.skipif(not has_int8(torch.device("cpu")), reason="needs an x86 processor")


@pytest.mark.parametrize(("width", "bias"), [(512, False), (576, True)])
def test_a_huge_input_neither_erases_the_others_nor_reaches_its_neighbours(width, bias):
    torch.manual_seed(0)
    layer, inputs = torch.nn.Linear(width, 96, bias=bias), torch.randn(2, 5, width)
    inputs[0, :, 7] = 200
    layer.weight.data[:, 7] = 0  # So all that is left of the product is the small inputs' part.
    rounded = Int8Linear(layer)
    with torch.no_grad():
        given, expected = rounded(inputs), layer(inputs)
        plainly = layer((inputs[0] * 127 / 200).round() * 200 / 127)
    assert torch.dist(given[1], expected[1]) < 0.03 * expected[1].norm()
    assert torch.dist(given[0], expected[0]) < 0.4 * torch.dist(plainly, expected[0])
    assert torch.allclose(rounded(inputs[1:]), given[1:], atol=1e-5)
