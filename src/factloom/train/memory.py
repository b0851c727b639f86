"""Decide how a model is trained so that it fits the device, or say what would help."""

from typing import Any

import torch

from factloom.errors import UserError
from factloom.model import processes
from factloom.model.devices import cpu_has_bf16, has_bf16, total_memory
from factloom.model.experts import trained_stacks
from factloom.model.loading import ModelSource
from factloom.model.weights import linear_layers, lora_layers, train_upper_mlps, trained_parameters
from factloom.run.settings import Recipe, Weights

_FEWEST_LAYERS_TO_FREEZE = 8  # A shallower model has too few MLPs to learn with those alone.
_USABLE_SHARE = 0.85  # The rest is for activations.
_RANKS = (128, 64, 32)
_GIB = 2**30
_NARROWEST_FOR_BF16 = 256  # Below this, converting costs more than the faster products save.
_PASS_UNIT = 512
_LARGEST_CPU_PASS, _LARGEST_GPU_PASS = 1024, 16_384  # Larger ones are no faster.
_ACTIVATIONS_SHARE = 0.7  # Of the memory that the weights leave.
_KEPT_FOR_EACH_UNIT = 1.5  # Values kept for the backward pass, per input and output of a layer.


def fit_weights(recipe: Recipe, source: ModelSource, device: torch.device) -> Weights:
    """Settle `recipe.weights`. Of the ways that it allows, the first that fits is taken."""
    weights = recipe.weights
    if weights.trained == "auto":
        deep = source.layers >= _FEWEST_LAYERS_TO_FREEZE and not source.tokenizer.feeds_an_encoder
        weights = weights.model_copy(update={"trained": "upper-mlps" if deep else "all"})
    network = source.skeleton()
    if weights.trained == "upper-mlps":
        train_upper_mlps(network)
    linear = all(isinstance(layer, torch.nn.Linear) for layer in linear_layers(network).values())
    can_shard = (
        linear and not source.tokenizer.feeds_an_encoder and recipe.cascade.form != "original"
    )
    if weights.shard is True and (weights.lora is True or not can_shard):
        raise UserError(
            "weights.shard does not combine with LoRA, the original CASCADE, encoder-decoder "
            "models or GPT-2's layers. Set weights.shard=false."
        )
    can_adapt = bool(_lora_units(network))
    if weights.lora is True and not can_adapt:
        raise UserError(
            f"LoRA can reach none of the weights that this recipe trains in {source.name}. "
            "Set weights.trained=all, or weights.lora=false."
        )
    several = processes.count() > 1
    ways = [
        weights.model_copy(update={"lora": lora, "rank": rank, "shard": shard and several})
        for lora, shard in ((False, False), (False, True), (True, False))
        for rank in (_RANKS if weights.rank == "auto" else [weights.rank])
        if weights.lora in (lora, "auto") and weights.shard in (shard, "auto")
        if (can_shard or not shard) and (can_adapt or not lora)
    ]
    needs = [_bytes_needed(network, recipe, way, device) for way in ways]
    usable = _USABLE_SHARE * total_memory(device)
    for way, need in zip(ways, needs, strict=True):
        if need <= usable or not recipe.stages:
            return way
    remedy = "" if ways[-1].lora or not can_adapt else "Add --set weights.lora=true, or else: "
    raise UserError(
        f"Training {source.name} needs about {min(needs) / _GIB:.1f} GiB, and this device has "
        f"{usable / _GIB:.1f} GiB to spare. {remedy}Choose a smaller --model, or start several "
        "processes with torchrun."
    )


def fit_pass_tokens(
    recipe: Recipe, weights: Weights, source: ModelSource, device: torch.device
) -> int:
    """Settle `micro_batch_tokens`: as many as speed needs, if their activations fit."""
    if recipe.micro_batch_tokens != "auto":
        return recipe.micro_batch_tokens
    fitting = _fitting_tokens(recipe, weights, source, device) // _PASS_UNIT * _PASS_UNIT
    largest = _LARGEST_CPU_PASS if device.type == "cpu" else _LARGEST_GPU_PASS
    return min(max(fitting, _PASS_UNIT), largest)


def needs_gradient_checkpointing(recipe: Recipe, source: ModelSource, device: torch.device) -> bool:
    """A pass can be made as short as one passage, and no shorter. The recipe must be settled."""
    return _fitting_tokens(recipe, recipe.weights, source, device) < recipe.window


def trains_in_cpu_bf16(recipe: Recipe, source: ModelSource, device: torch.device) -> bool:
    wanted = source.width >= _NARROWEST_FOR_BF16 if recipe.cpu_bf16 == "auto" else recipe.cpu_bf16
    return wanted and device.type == "cpu" and cpu_has_bf16()


def base_dtype(weights: Weights, device: torch.device) -> torch.dtype:
    """Trained weights need fp32. Under LoRA the model's own are frozen, and can do with less."""
    return torch.bfloat16 if weights.lora is True and has_bf16(device) else torch.float32


def _fitting_tokens(
    recipe: Recipe, weights: Weights, source: ModelSource, device: torch.device
) -> int:
    """How many tokens' activations fit beside the weights."""
    network = source.skeleton()
    a_token = _KEPT_FOR_EACH_UNIT * _units(network) * (2 if has_bf16(device) else 4)
    if weights.trained == "upper-mlps":
        train_upper_mlps(network)
    spare = _USABLE_SHARE * total_memory(device) - _bytes_needed(network, recipe, weights, device)
    return int(_ACTIVATIONS_SHARE * spare / a_token)


def _bytes_needed(
    network: torch.nn.Module, recipe: Recipe, way: Weights, device: torch.device
) -> float:
    """The weights, and for each trained one its gradient, Adam's two moments and SAM's copy."""
    held = sum(each.numel() for each in network.parameters()) * base_dtype(way, device).itemsize
    trained = sum(each.numel() for each in trained_parameters(network).values())
    if way.lora:
        trained = int(way.rank) * _lora_units(network)
        held += 4 * trained
    sam = any(stage.sam.rho for stage in recipe.stages)
    return (held + trained * (16 if sam else 12)) / (processes.count() if way.shard else 1)


def _units(network: Any) -> int:
    """The inputs and outputs of all the trained matrices that one token passes through."""
    chosen = getattr(network.config.get_text_config(), "num_experts_per_tok", None) or 1
    experts = sum(sum(stack.shape[1:]) for stack in trained_stacks(network).values())
    return int(chosen * experts + _ends(linear_layers(network)))


def _lora_units(network: torch.nn.Module) -> int:
    """The inputs and outputs of all the matrices that LoRA would stand in for."""
    experts = sum(len(stack) * sum(stack.shape[1:]) for stack in trained_stacks(network).values())
    return experts + _ends(lora_layers(network))


def _ends(layers: dict[str, torch.nn.Module]) -> int:
    return sum(sum(each.get_parameter("weight").shape) for each in layers.values())
