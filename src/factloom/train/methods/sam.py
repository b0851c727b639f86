"""Sharpness-aware minimisation (Foret et al.), around a whole update's gradient."""

from collections.abc import Callable, Iterable

import torch
from torch.distributed.tensor import DTensor
from torch.nn.utils import get_total_norm


def sharpness_aware_gradient(
    parameters: Iterable[torch.Tensor],
    backward: Callable[[], torch.Tensor],
    rho: float,
    ascent: Callable[[], torch.Tensor] | None = None,
) -> torch.Tensor:
    """Leave in `.grad` the gradient at the worst point within `rho`, and return the loss here.

    Call it with no gradients left from before, in place of `backward()`. Then clip and step.

    Args:
        parameters: The trained weights. They end as they began.
        backward: Adds the gradient of the whole batch to `.grad`, and returns its loss. An ascent
            for each micro-batch would be another algorithm.
        rho: How far to move the weights, in one norm over all of them.
        ascent: Like `backward`, on a part of the batch, to find the direction more cheaply.
    """
    loss = (ascent or backward)()
    moved = [(each, each.grad) for each in parameters if each.grad is not None]
    norm = get_total_norm([gradient for _, gradient in moved])
    norm = norm.full_tensor() if isinstance(norm, DTensor) else norm
    # It stays a tensor, since reading it would wait for the device. MPS has no doubles.
    norm = norm.float() if norm.is_mps else norm.double()
    scale = (torch.full_like(norm, rho) / norm.clamp_min(1e-12)).float()
    originals = []
    try:
        with torch.no_grad():
            while moved:  # Popping frees each gradient as its weight's copy is made.
                parameter, gradient = moved.pop()
                # Keep a copy: subtracting the step again would leave rounding errors.
                originals.append((parameter, parameter.clone()))
                parameter.addcmul_(gradient, scale.to(parameter.device))
                parameter.grad = None
        backward()
    finally:
        with torch.no_grad():
            for parameter, original in originals:
                parameter.copy_(original)
    return loss
