"""Pinning: keep each trained layer's response to the inputs that all text has in common.

A layer's inputs lie mostly along a few directions, whatever the text. A change of the weights
along those shifts every prediction, which is forgetting, and says nothing about any one fact. So
those directions are taken out of each gradient, and out of each step.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch.distributed.tensor import DTensor
from transformers.pytorch_utils import Conv1D

_MOST_INPUTS = 4096
_SPARE_DIRECTIONS = 16  # A randomised decomposition is poor at the end of what it is asked for.

Inputs = dict[torch.nn.Module, list[torch.Tensor]]


@dataclass(frozen=True)
class Pin:
    layer: torch.nn.Module
    directions: torch.Tensor
    """Orthonormal columns in the layer's input space."""
    response: torch.Tensor
    """What the layer made of them at the start."""

    @torch.no_grad()
    def clear_gradient(self) -> None:
        if (gradient := self.layer.get_parameter("weight").grad) is not None:
            matrix = _as_matrix(self.layer, gradient)
            matrix.addmm_(matrix @ self.directions, self.directions.T, alpha=-1)

    @torch.no_grad()
    def restore(self) -> None:
        """Adam scales each weight's step by itself, which brings the directions back in."""
        matrix = _as_matrix(self.layer, self.layer.get_parameter("weight"))
        matrix.addmm_(self.response - matrix @ self.directions, self.directions.T)


@contextmanager
def recording_inputs(layers: Sequence[torch.nn.Module]) -> Iterator[Inputs]:
    """Collect the first of what goes into each layer."""
    inputs: Inputs = {layer: [] for layer in layers}

    def record(layer: torch.nn.Module, arguments: tuple[Any, ...]) -> None:
        if sum(map(len, inputs[layer])) < _MOST_INPUTS:
            inputs[layer].append(arguments[0].flatten(0, -2).to("cpu", torch.bfloat16))

    hooks = [layer.register_forward_pre_hook(record) for layer in inputs]
    try:
        yield inputs
    finally:
        for hook in hooks:
            hook.remove()


@torch.no_grad()
def find_pins(inputs: Inputs, share: float) -> Sequence[Pin]:
    """Pin the strongest `share` of each layer's input directions."""
    pins = []
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        for layer, seen in inputs.items():
            matrix = _as_matrix(layer, layer.get_parameter("weight"))
            if seen and (count := round(share * matrix.shape[1])):
                rows = torch.cat(seen).float()
                rank = min(count + _SPARE_DIRECTIONS, *rows.shape)
                directions = torch.svd_lowrank(rows, q=rank, niter=1)[2][:, :count]
                directions = directions.to(matrix.device).contiguous()
                pins.append(Pin(layer, directions, matrix @ directions))
    return pins


def _as_matrix(layer: torch.nn.Module, weight: torch.Tensor) -> torch.Tensor:
    """A view with a row for each output. GPT-2 stores its weights the other way round."""
    weight = weight.to_local() if isinstance(weight, DTensor) else weight
    return weight.T if isinstance(layer, Conv1D) else weight
