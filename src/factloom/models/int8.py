"""Run a model's linear layers in 8-bit integers, which a CPU multiplies about twice as fast.

A few of a layer's inputs are far larger than the rest, and rounding to their scale would erase the
others. So inputs and weights are both turned by a Hadamard matrix first. That spreads each large
value over its neighbours, and leaves the product as it was.
"""

import math
import warnings
from functools import cache

import torch
from scipy.linalg import hadamard

from factloom.models.cpu_products import CpuLinear

_WIDEST_TURN = 128
# AVX2 adds pairs of products in 16 bits, which 8-bit inputs fill when the weights have 7.
_LARGEST_INPUT, _LARGEST_WEIGHT = 127, 63
_UNSIGNED = 128
# FBGEMM's. On AVX2, oneDNN's packs the weights again in every call, which triples a token's time.
_PRODUCT = "linear_with_input_q_dq_qweight_dq_output_fp32"


def has_int8(device: torch.device) -> bool:
    is_x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return device.type == "cpu" and is_x86 and hasattr(torch.ops.quantized, _PRODUCT)


def use_int8(network: torch.nn.Module) -> None:
    """For writing only. All that is no linear layer goes to fp32."""
    plain = (torch.nn.Linear, CpuLinear)
    for name in [name for name, each in network.named_modules() if type(each) in plain]:
        network.set_submodule(name, Int8Linear(network.get_submodule(name)))
    network.float()


class Int8Linear(torch.nn.Module):
    """Each token is rounded by its own scale, so that its neighbours in a batch do not matter."""

    @torch.no_grad()
    def __init__(self, layer: torch.nn.Module) -> None:
        super().__init__()
        rounded, scales = _rounded(layer.get_parameter("weight").float(), _LARGEST_WEIGHT)
        zeros = torch.zeros(len(rounded), dtype=torch.long)
        with warnings.catch_warnings(action="ignore"):  # torch calls these tensors deprecated.
            weights = torch.quantize_per_channel(
                rounded * scales, scales.flatten(), zeros, 0, torch.qint8
            )
            self._packed = torch.ops.quantized.linear_prepack(weights, None)
        self.bias = layer.bias

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        rounded, scales = _rounded(inputs.flatten(0, -2), _LARGEST_INPUT)
        multiply = getattr(torch.ops.quantized, _PRODUCT)
        product: torch.Tensor = multiply(rounded, 1.0, _UNSIGNED, self._packed)
        product = product.mul_(scales).unflatten(0, inputs.shape[:-1])
        return product.add_(self.bias) if isinstance(self.bias, torch.Tensor) else product


def _rounded(rows: torch.Tensor, largest: int) -> tuple[torch.Tensor, torch.Tensor]:
    """The turned rows as whole numbers, and the scale of each."""
    turn = _turn(math.gcd(rows.shape[-1], _WIDEST_TURN))
    turned = (rows.reshape(-1, len(turn)) @ turn).view(rows.shape)
    scales = turned.abs().amax(-1, keepdim=True).clamp_min(torch.finfo().eps) / largest
    return turned.div_(scales).round_(), scales


@cache
def _turn(width: int) -> torch.Tensor:
    return torch.tensor(hadamard(width) / math.sqrt(width), dtype=torch.float32)
