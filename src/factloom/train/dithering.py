"""Let a forward pass in bf16 see small updates from the first step on.

Most models are stored in bf16, so each weight starts exactly on a bf16 number. autocast rounds it
back there until it has moved half of the way to the next, which takes many updates, and is far
beyond SAM's ascent. Spread evenly over that interval, the weights round to what they were, but a
small update tips its due share of them over: rounding is then right on average.
"""

from collections.abc import Iterable

import torch
from torch.distributed.tensor import DTensor

_HALF_WAY = 2**15 - 1  # bf16 is fp32 without its last 16 bits.


@torch.no_grad()
def dither(parameters: Iterable[torch.Tensor]) -> None:
    """Only matrices are rounded. Those that were trained or stored in fp32 are spread already."""
    # Drawn on the CPU, so that the copies of a model get the same offsets on any device.
    generator = torch.Generator().manual_seed(0)
    offsets = torch.randperm(2 * _HALF_WAY + 1, generator=generator, dtype=torch.int32) - _HALF_WAY
    for parameter in parameters:
        weight = parameter.to_local() if isinstance(parameter, DTensor) else parameter
        if weight.ndim > 1 and torch.equal(weight, weight.bfloat16().float()):
            repeated = offsets.to(weight.device).repeat(weight.numel() // len(offsets) + 1)
            moves = repeated[: weight.numel()].view_as(weight)
            weight.view(torch.int32).add_(moves * (weight != 0))
