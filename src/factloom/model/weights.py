"""Choose which of a model's weights are trained, and how."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.utils.checkpoint import checkpoint
from transformers.pytorch_utils import Conv1D

from factloom.model.experts import routers, trained_stacks

ExpertLora = dict[tuple[torch.nn.Module, str], torch.nn.Module]

_FEED_FORWARD = re.compile(r"(?:^|\.)(?:mlp|feed_forward|ffn|fc\d|block_sparse_moe)\.")
_FROZEN_LOWER_SHARE = 0.25
_LORA_ALPHA = 8
_MOST_VARIANTS = 64  # A model needs up to six, and a comparison trains several in one process.


def freeze_all_but_text(network: torch.nn.Module) -> None:
    """Text never reaches the parts of a multimodal model that see or hear."""
    if is_multimodal(network):
        network.requires_grad_(False)
        for part in ("decoder", "input_embeddings", "output_embeddings"):
            getattr(network, f"get_{part}")().requires_grad_(True)


def is_multimodal(network: Any) -> bool:
    return "text_config" in network.config.sub_configs and not network.config.is_encoder_decoder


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


def stacks_of_blocks(network: Any) -> list[list[torch.nn.Module]]:
    """The layers that text passes through: usually one list of them."""
    return _stacks_in(network.get_decoder() if is_multimodal(network) else network)


def _stacks_in(module: torch.nn.Module) -> list[list[torch.nn.Module]]:
    stacks = []
    for child in module.children():
        is_stack = isinstance(child, torch.nn.ModuleList)
        stacks += [list(child.children())] if is_stack else _stacks_in(child)
    return stacks


def trained_parameters(network: torch.nn.Module) -> dict[str, torch.nn.Parameter]:
    return {name: each for name, each in network.named_parameters() if each.requires_grad}


def add_lora(network: torch.nn.Module, rank: int, seed: int) -> None:
    """Freeze the model, and train a pair of thin matrices beside each layer that was trained."""
    import peft  # It takes a second to import, and most runs do not need it.

    layers = lora_layers(network)
    # Scaling by the root of the rank lets one learning rate suit every rank.
    config = peft.LoraConfig(
        r=rank,
        lora_alpha=_LORA_ALPHA,
        use_rslora=True,
        target_modules=sorted(layers),
        target_parameters=sorted(trained_stacks(network)) or None,
        fan_in_fan_out=any(isinstance(each, Conv1D) for each in layers.values()),
    )
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed % 2**63)
        peft.inject_adapter_in_model(config, network)
    for parameter in trained_parameters(network).values():
        parameter.data = parameter.data.float()
    network.eval()


def merge_lora(network: torch.nn.Module) -> None:
    """Add each pair's product to its layer, and leave a plain model."""
    from peft.tuners.lora import LoraLayer

    # From the inside out: a layer of experts is wrapped once for each of its stacks.
    for name, layer in reversed(list(network.named_modules())):
        if isinstance(layer, LoraLayer):
            layer.merge()
            network.set_submodule(name, layer.get_base_layer())
    vars(network).pop("peft_config", None)


def lora_layers(network: torch.nn.Module) -> dict[str, torch.nn.Module]:
    """The linear layers that LoRA stands in for. It leaves the choice of experts alone."""
    choosing = routers(network)
    return {name: each for name, each in linear_layers(network).items() if each not in choosing}


def expert_lora(network: torch.nn.Module) -> ExpertLora:
    """The first LoRA matrix of each stack, by its layer of experts and its name there."""
    wrappers: list[Any] = [each for each in network.modules() if hasattr(each, "parameter_name")]
    return {
        (each.get_base_layer(), each.parameter_name): each.lora_A["default"] for each in wrappers
    }


def linear_layers(network: torch.nn.Module) -> dict[str, torch.nn.Module]:
    """The linear layers whose weights are trained, but for the one that makes the logits."""
    head = network.get_output_embeddings()  # type: ignore[operator]
    return {
        name: layer
        for name, layer in network.named_modules()
        if isinstance(layer, torch.nn.Linear | Conv1D) and layer.weight.requires_grad
        if layer is not head
    }


def recompute_activations(network: torch.nn.Module) -> None:
    """Gradient checkpointing. That of transformers needs training mode, and so dropout."""
    for blocks in stacks_of_blocks(network):
        for block in blocks:
            checkpointed = partial(_checkpointed, block.forward)
            block.forward = partial(_in_training, checkpointed, block.forward)


def compile_blocks(network: torch.nn.Module) -> None:
    """For training alone. Blocks are alike, so the code for one serves them all."""
    for blocks in stacks_of_blocks(network):
        for block in blocks:
            block.forward = partial(_in_training, compiled(block.forward), block.forward)


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """It runs as it is where it cannot be compiled, as on a machine with no C compiler."""
    lenient = torch._dynamo.config.patch(suppress_errors=True, recompile_limit=_MOST_VARIANTS)
    fused: Callable[..., Any] = lenient(torch.compile(function, dynamic=True))
    return fused


def _in_training(
    chosen: Callable[..., Any], usual: Callable[..., Any], *arguments: Any, **keywords: Any
) -> Any:
    return (chosen if torch.is_grad_enabled() else usual)(*arguments, **keywords)


def _checkpointed(forward: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    given = partial(forward, **keywords)
    return checkpoint(given, *arguments, use_reentrant=False, preserve_rng_state=False)
