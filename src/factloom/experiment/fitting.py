"""Decide how a model is trained so that it fits the device, or say what would help."""

import torch

from factloom.errors import UserError
from factloom.experiment.recipe import Recipe, Weights
from factloom.models import processes
from factloom.models.devices import has_bf16, total_memory
from factloom.models.loading import ModelSource
from factloom.models.weights import linear_layers, train_upper_mlps, trained_parameters

_FEWEST_LAYERS_TO_FREEZE = 8  # A shallower model has too few MLPs to learn with those alone.
_USABLE_SHARE = 0.85  # The rest is for activations.
_GIB = 2**30


def fit_weights(recipe: Recipe, source: ModelSource, device: torch.device) -> Weights:
    """Settle `recipe.weights`. Of the ways that it allows, the first that fits is taken."""
    weights = recipe.weights
    if weights.trained == "auto":
        deep = source.layers >= _FEWEST_LAYERS_TO_FREEZE and not source.encoder.feeds_an_encoder
        weights = weights.model_copy(update={"trained": "upper-mlps" if deep else "all"})
    network = source.skeleton()
    if weights.trained == "upper-mlps":
        train_upper_mlps(network)
    linear = all(isinstance(layer, torch.nn.Linear) for layer in linear_layers(network).values())
    can_shard = linear and not source.encoder.feeds_an_encoder and recipe.cascade.form != "original"
    if weights.shard is True and (weights.lora is True or not can_shard):
        raise UserError(
            "weights.shard does not combine with LoRA, the original CASCADE, encoder-decoder "
            "models or GPT-2's layers. Set weights.shard=false."
        )
    ways = [
        weights.model_copy(update={"lora": lora, "shard": shard and processes.count() > 1})
        for lora, shard in ((False, False), (False, True), (True, False))
        if weights.lora in (lora, "auto") and weights.shard in (shard, "auto")
        if can_shard or not shard
    ]
    sam = any(stage.sam.rho for stage in recipe.stages)
    needs = [_bytes_needed(network, way, device, sam=sam) for way in ways]
    usable = _USABLE_SHARE * total_memory(device)
    for way, need in zip(ways, needs, strict=True):
        if need <= usable or not recipe.stages:
            return way
    remedy = "" if ways[-1].lora else "Add --set weights.lora=true, or else: "
    raise UserError(
        f"Training {source.name} needs about {min(needs) / _GIB:.1f} GiB, and this device has "
        f"{usable / _GIB:.1f} GiB to spare. {remedy}Choose a smaller --model, or start several "
        "processes with torchrun."
    )


def base_dtype(weights: Weights, device: torch.device) -> torch.dtype:
    """Trained weights need fp32. Under LoRA the model's own are frozen, and can do with less."""
    return torch.bfloat16 if weights.lora is True and has_bf16(device) else torch.float32


def _bytes_needed(network: torch.nn.Module, way: Weights, device: torch.device, sam: bool) -> float:
    """The weights, and for each trained one its gradient, Adam's two moments and SAM's copy."""
    held = sum(each.numel() for each in network.parameters()) * base_dtype(way, device).itemsize
    trained = sum(each.numel() for each in trained_parameters(network).values())
    if way.lora:
        shapes = (each.get_parameter("weight").shape for each in linear_layers(network).values())
        trained = way.rank * sum(map(sum, shapes))
        held += 4 * trained
    return (held + trained * (16 if sam else 12)) / (processes.count() if way.shard else 1)
