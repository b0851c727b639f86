"""A cheaper backward pass for a CPU: each linear layer leaves out its weakest tokens.

Most of a step's tokens are prompts, or answers that the model already knows. Little gradient
reaches them, but they cost as much as the few that carry nearly all of it.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import torch

from factloom.methods.pinning import Pin
from factloom.models.cpu_products import CpuLinear, product

_BF16_ROWS = 32  # Each new shape of a bf16 product costs a new kernel, so few shapes are faster.


def skip_weak_gradients(
    network: torch.nn.Module, share: float, pins: Sequence[Pin] = ()
) -> list[Pin]:
    """Each layer skips tokens that together hold less than `share` of its squared gradient.

    A pin's directions are cheaper to take out of the few inputs that are left than out of the
    weights' gradient. The pins that are returned know whether that is done for them.
    """
    plain = (torch.nn.Linear, CpuLinear, _SkippingLinear)
    layers = {each for each in network.modules() if type(each) in plain}
    directions = {pin.layer: pin.directions for pin in pins if pin.directions.ndim == 2}
    for layer in layers:
        layer.__class__ = _SkippingLinear
        vars(layer).update(share=share, pinned=directions.get(layer))
    cleared = directions.keys() & layers
    return [replace(pin, gradient_is_clear=pin.layer in cleared) for pin in pins]


def strongest_rows(gradient: torch.Tensor, share: float) -> torch.Tensor:
    """A row that is not finite is always among them, so that training still stops at it."""
    squares, rows = torch.linalg.vector_norm(gradient, dim=1, dtype=torch.float32).square().sort()
    kept = len(rows) - int((squares.cumsum(0) < share * squares.sum()).sum())
    if gradient.dtype == torch.bfloat16:
        kept += -kept % _BF16_ROWS
    return torch.sort(rows[-kept:]).values


class _SkippingLinear(CpuLinear):
    share: float
    pinned: torch.Tensor | None

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        weight: torch.Tensor = self.weight
        if not (torch.is_grad_enabled() and (inputs.requires_grad or weight.requires_grad)):
            return super().forward(inputs)
        if torch.is_autocast_enabled("cpu"):  # The backward pass runs outside it.
            inputs, weight = (each.to(torch.get_autocast_dtype("cpu")) for each in (inputs, weight))
        multiply: Callable[..., torch.Tensor] = _Product.apply
        outputs = multiply(inputs.reshape(-1, self.in_features), weight, self.share, self.pinned)
        outputs = outputs.view(*inputs.shape[:-1], len(weight))
        return outputs if self.bias is None else outputs + self.bias.to(outputs.dtype)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any,
        inputs: torch.Tensor,
        weight: torch.Tensor,
        share: float,
        pinned: torch.Tensor | None,
    ) -> torch.Tensor:
        context.share, context.pinned = share, pinned
        context.save_for_backward(inputs if context.needs_input_grad[1] else None, weight)
        return product(inputs, weight)

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        inputs, weight = context.saved_tensors
        rows = strongest_rows(gradient, context.share)
        strong, for_inputs, for_weight = gradient.index_select(0, rows), None, None
        if context.needs_input_grad[0]:
            for_inputs = gradient.new_zeros(len(gradient), weight.shape[1])
            for_inputs.index_copy_(0, rows, strong @ weight)
        if inputs is not None:
            theirs = inputs.index_select(0, rows)
            if (pinned := context.pinned) is not None:
                theirs = theirs.float()
                theirs -= product(product(theirs, pinned.T), pinned)
            for_weight = strong.T @ theirs.to(strong.dtype)
        return for_inputs, for_weight, None, None
