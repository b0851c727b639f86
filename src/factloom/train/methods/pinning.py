"""Pinning: keep each trained layer's response to the inputs that all text has in common.

A layer's inputs lie mostly along a few directions, whatever the text. A change of the weights
along those shifts every prediction, which is forgetting, and says nothing about any one fact. So
those directions are taken out of each gradient, and out of each step.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch.distributed.tensor import DTensor
from transformers.pytorch_utils import Conv1D

from factloom.model.cpu_products import product
from factloom.model.devices import quick_products

MOST_INPUTS = 4096
_SPARE_DIRECTIONS = 16  # A randomised decomposition is poor at the end of what it is asked for.

Inputs = dict[torch.nn.Module, list[torch.Tensor]]


@dataclass(frozen=True)
class Pin:
    layer: torch.nn.Module
    directions: torch.Tensor
    """Orthonormal columns in the layer's input space. Fused experts have a set for each expert."""
    response: torch.Tensor
    """What the layer made of them at the start."""
    name: str = "weight"

    @property
    def matrix(self) -> torch.Tensor:
        return self._view(self.layer.get_parameter(self.name))

    @torch.no_grad()
    def clear_gradient(self) -> None:
        if (gradient := self.layer.get_parameter(self.name).grad) is not None:
            matrix = self._view(gradient)
            self._take_away(matrix, self._response_of(matrix))

    @torch.no_grad()
    def restore(self) -> None:
        """Adam scales each weight's step by itself, which brings the directions back in."""
        matrix = self.matrix
        with torch.autocast("cpu", enabled=False):  # The drift is finer than bf16's rounding.
            drift = self._response_of(matrix) - self.response
        self._take_away(matrix, drift)

    def at_zero(self) -> "Pin":
        """Take the layer's response away, and hold it there.

        LoRA's first matrix starts at random. Whatever it passes on, the second one can learn from,
        and the strongest inputs would drown the rest.
        """
        pin = replace(self, response=torch.zeros_like(self.response))
        pin.restore()
        return pin

    def _view(self, weight: torch.Tensor) -> torch.Tensor:
        """LoRA keeps the matrices of all a layer's experts one below the other."""
        matrix = as_matrix(self.layer, weight)
        stacked = matrix.ndim < self.response.ndim
        return matrix.unflatten(0, self.response.shape[:2]) if stacked else matrix

    def _response_of(self, matrix: torch.Tensor) -> torch.Tensor:
        return product(matrix, self.directions.T) if matrix.ndim == 2 else matrix @ self.directions

    def _take_away(self, matrix: torch.Tensor, responses: torch.Tensor) -> None:
        if matrix.ndim > 2:
            matrix.baddbmm_(responses.to(matrix.dtype), self.directions.mT, alpha=-1)
        elif matrix.is_cpu:
            matrix.sub_(product(responses, self.directions))
        else:
            matrix.addmm_(responses, self.directions.T, alpha=-1)


@contextmanager
def recording_inputs(layers: Iterable[torch.nn.Module]) -> Iterator[Inputs]:
    """Collect the first of what goes into each layer."""
    inputs: Inputs = {layer: [] for layer in layers}

    def record(layer: torch.nn.Module, arguments: tuple[Any, ...]) -> None:
        if sum(map(len, inputs[layer])) < MOST_INPUTS:
            inputs[layer].append(arguments[0].flatten(0, -2).to("cpu", torch.bfloat16))

    with ExitStack() as hooks:
        for layer in inputs:
            hooks.enter_context(layer.register_forward_pre_hook(record))
        yield inputs


@torch.no_grad()
def find_pins(inputs: Inputs, share: float, *, cpu_bf16: bool = False) -> Sequence[Pin]:
    """Pin the strongest `share` of each layer's input directions."""
    pins = []
    with seeded():
        for layer, seen in inputs.items():
            matrix = as_matrix(layer, layer.get_parameter("weight"))
            if seen and (count := round(share * matrix.shape[1])):
                rows = torch.cat(seen).to(matrix.device if matrix.is_cuda else "cpu")
                with quick_products(on_cpu=cpu_bf16):
                    directions = strongest_directions(rows.float(), count)
                directions = directions.to(matrix.device, torch.float32).contiguous()
                pins.append(Pin(layer, directions, matrix @ directions))
    return pins


def strongest_directions(rows: torch.Tensor, count: int) -> torch.Tensor:
    rank = min(count + _SPARE_DIRECTIONS, *rows.shape)
    return torch.svd_lowrank(rows, q=rank, niter=1)[2][:, :count]


@contextmanager
def seeded() -> Iterator[None]:
    """The decomposition is random, and a resumed run must find the same directions."""
    gpus = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
    with torch.random.fork_rng(devices=gpus):
        torch.default_generator.manual_seed(0)
        if gpus:
            torch.cuda.manual_seed(0)
        yield


def as_matrix(layer: torch.nn.Module, weight: torch.Tensor) -> torch.Tensor:
    """A view with a row for each output. GPT-2 stores its weights the other way round."""
    weight = weight.to_local() if isinstance(weight, DTensor) else weight
    if weight.ndim == 3:
        return weight.mT if layer.is_transposed else weight
    return weight.T if isinstance(layer, Conv1D) else weight
