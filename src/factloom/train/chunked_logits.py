"""Make a large vocabulary's logits a chunk at a time, so that few are ever held."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch

ChunkLoss = Callable[[torch.Tensor, int], torch.Tensor]
"""Takes some rows, and the place of the first of them."""


@contextmanager
def head_giving_loss(
    head: torch.nn.Module,
    select: Callable[[torch.Tensor], torch.Tensor],
    loss_of: ChunkLoss,
    rows: int,
) -> Iterator[None]:
    """Have the head return the loss in place of logits.

    This happens inside the model's own forward pass, where DDP and FSDP2 can follow it.
    """
    make_logits = head.forward

    def chunk_loss(states: torch.Tensor, first: int) -> torch.Tensor:
        return loss_of(make_logits(states), first)

    def loss(states: torch.Tensor) -> torch.Tensor:
        states = select(states)
        if torch.is_grad_enabled():
            trained = [each for each in head.parameters() if each.requires_grad]
            in_chunks: Callable[..., torch.Tensor] = _InChunks.apply
            total = in_chunks(chunk_loss, rows, states, *trained)
        else:
            chunks = enumerate(states.split(rows))
            total = torch.stack([chunk_loss(chunk, n * rows) for n, chunk in chunks]).sum()
        return total.reshape(1, 1, 1).clone()

    head.forward = loss
    try:
        yield
    finally:
        del head.forward


class _InChunks(torch.autograd.Function):
    """Takes each chunk's gradient while its logits are at hand, so that none is made twice."""

    @staticmethod
    def forward(
        context: Any, loss_of: ChunkLoss, rows: int, states: torch.Tensor, *weights: torch.Tensor
    ) -> torch.Tensor:
        losses, for_states = [], []
        for_weights: list[torch.Tensor] = []
        for number, chunk in enumerate(states.detach().split(rows)):
            with torch.enable_grad():
                loss = loss_of(chunk.requires_grad_(), number * rows)
            own, *shared = torch.autograd.grad(loss, [chunk, *weights])
            for_weights = list(map(torch.Tensor.add_, for_weights, shared)) or shared
            for_states.append(own)
            losses.append(loss.detach())
        context.gradients = [torch.cat(for_states), *for_weights]
        return torch.stack(losses).sum()

    @staticmethod
    def backward(context: Any, factor: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        gradients, context.gradients = context.gradients, None
        return None, None, *(each.mul_(factor) for each in gradients)
