"""Sharpness-aware minimisation (Foret et al.), around a whole update's gradient."""

from collections.abc import Callable, Sequence

import torch
from torch.nn.utils import get_total_norm


def sharpness_aware_gradient(
    parameters: Sequence[torch.Tensor], backward: Callable[[], torch.Tensor], rho: float
) -> torch.Tensor:
    """Leave in `.grad` the gradient at the worst point within `rho`, and return the loss here.

    `backward` adds the gradient of the whole batch to `.grad`, and returns its loss. An ascent
    for each micro-batch would be another algorithm.
    """
    loss = backward()
    moved = [(each, each.grad) for each in parameters if each.grad is not None]
    scale = rho / get_total_norm([gradient for _, gradient in moved]).clamp_min(1e-12)
    # Keep copies: subtracting the step again would leave rounding errors in the weights.
    originals = [(each, each.detach().clone()) for each, _ in moved]
    try:
        with torch.no_grad():
            while moved:  # Popping frees each gradient before the second pass makes new ones.
                parameter, gradient = moved.pop()
                parameter.addcmul_(gradient, scale)
                parameter.grad = None
        backward()
    finally:
        with torch.no_grad():
            for parameter, original in originals:
                parameter.copy_(original)
    return loss
