"""Faster products of matrices on a CPU.

torch gives those in fp32 to MKL, which on AMD's processors with AVX-512 has half of oneDNN's speed.
"""

from functools import cache

import torch
from torch.nn.functional import linear

from factloom.model.devices import total_memory

_FEWEST_ROWS = 16  # With fewer, both libraries only wait for memory.
_MEMORY_SHARE_FOR_COPIES = 0.05


@cache
def onednn_is_faster() -> bool:
    cpu = torch.cpu.get_capabilities()
    wide_amd = cpu.get("avx512_f") and "AMD" in cpu.get("cpu_name", "")
    return bool(wide_amd and torch.backends.mkldnn.is_available())


def product(
    inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None
) -> torch.Tensor:
    """The same as `linear`, up to rounding."""
    if not suits_onednn(inputs, weight):
        return linear(inputs, weight, bias)
    result: torch.Tensor = torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
    return result


def suits_onednn(inputs: torch.Tensor, weight: torch.Tensor) -> bool:
    """Its product has no backward pass, and does not heed autocast."""
    return (
        inputs.is_cpu
        and not (torch.is_grad_enabled() or torch.is_autocast_enabled("cpu"))
        and inputs.dtype == weight.dtype == torch.float32
        and inputs.shape[:-1].numel() >= _FEWEST_ROWS
        and onednn_is_faster()
    )


class CpuLinear(torch.nn.Linear):
    """A class, since a patched `forward` is a cycle that keeps a finished model in memory."""

    frozen_copy: torch.Tensor | None = None

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        if self.frozen_copy is not None and torch.is_autocast_enabled("cpu"):
            return linear(inputs, self.frozen_copy, self.bias)
        return product(inputs, self.weight, self.bias)


def use_faster_products(network: torch.nn.Module) -> None:
    for layer in network.modules():
        if type(layer) is torch.nn.Linear:
            layer.__class__ = CpuLinear


def copy_frozen_to_bf16(network: torch.nn.Module) -> None:
    """autocast converts a frozen weight in every pass, which takes longer than a short product."""
    layers = (each for each in network.modules() if isinstance(each, CpuLinear))
    frozen = [each for each in layers if not each.weight.requires_grad]
    size = sum(each.weight.numel() for each in frozen) * torch.bfloat16.itemsize
    if size <= _MEMORY_SHARE_FOR_COPIES * total_memory(torch.device("cpu")):
        for layer in frozen:
            layer.frozen_copy = layer.weight.bfloat16()
