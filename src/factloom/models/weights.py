"""Choose which of a model's weights are trained."""

import re

import torch
from transformers.pytorch_utils import Conv1D

_FEED_FORWARD = re.compile(r"(?:^|\.)(?:mlp|feed_forward|ffn|fc\d|block_sparse_moe)\.")
_FROZEN_LOWER_SHARE = 0.25


def train_upper_mlps(network: torch.nn.Module) -> None:
    """Freeze all but the feed-forward matrices of the upper layers.

    The backward pass then ends at the lowest of them, and skips most weights' gradients.
    """
    network.requires_grad_(False)
    for blocks in stacks_of_blocks(network):
        for block in blocks[round(_FROZEN_LOWER_SHARE * len(blocks)) :]:
            matrices = {name: each for name, each in block.named_parameters() if each.ndim > 1}
            chosen = [each for name, each in matrices.items() if _FEED_FORWARD.search(name)]
            for matrix in chosen or matrices.values():  # Mamba's blocks have no such part.
                matrix.requires_grad_(True)


def stacks_of_blocks(network: torch.nn.Module) -> list[list[torch.nn.Module]]:
    """A model's layers: usually one list of them."""
    stacks = []
    for child in network.children():
        is_stack = isinstance(child, torch.nn.ModuleList)
        stacks += [list(child.children())] if is_stack else stacks_of_blocks(child)
    return stacks


def linear_layers(network: torch.nn.Module) -> list[torch.nn.Module]:
    """The linear layers whose weights are trained, but for the one that makes the logits."""
    head = network.get_output_embeddings()  # type: ignore[operator]
    linear = (each for each in network.modules() if isinstance(each, torch.nn.Linear | Conv1D))
    return [layer for layer in linear if layer is not head and layer.weight.requires_grad]


def trained_parameters(network: torch.nn.Module) -> dict[str, torch.nn.Parameter]:
    return {name: each for name, each in network.named_parameters() if each.requires_grad}
