"""Pins for fused experts. They share a layer's input, but each has an inner space of its own."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

from factloom.model.experts import inner_states, own_experts, stack_names
from factloom.model.weights import ExpertLora
from factloom.train.methods.pinning import MOST_INPUTS, Pin, as_matrix, seeded, strongest_directions

Routes = dict[torch.nn.Module, list[tuple[torch.Tensor, torch.Tensor]]]
"""The rows that went into a layer of experts, and the experts that were chosen for each."""


@contextmanager
def recording_routes(layers: Iterable[torch.nn.Module]) -> Iterator[Routes]:
    routes: Routes = {layer: [] for layer in layers}

    def record(layer: torch.nn.Module, arguments: tuple[Any, ...], keywords: Any) -> None:
        rows, chosen = [*arguments, *keywords.values()][:2]
        if sum(len(each) for each, _ in routes[layer]) < MOST_INPUTS:
            rows, chosen = rows.flatten(0, -2), chosen.flatten(0, -2)
            routes[layer].append((rows.to("cpu", torch.bfloat16), chosen.cpu()))

    with ExitStack() as hooks:
        for layer in routes:
            hooks.enter_context(layer.register_forward_pre_hook(record, with_kwargs=True))
        yield routes


@torch.no_grad()
def find_expert_pins(routes: Routes, share: float, lora: ExpertLora) -> list[Pin]:
    """Pin each stack of matrices, or else the first of the LoRA matrices that stand for it."""
    pins = []
    for experts, seen in routes.items():
        if not (seen and (own := own_experts(experts))):
            continue
        rows, chosen = (torch.cat(part) for part in zip(*seen, strict=True))
        rows, device = rows.float(), experts.get_parameter("down_proj").device
        inner = (
            inner_states(experts, place, rows[(chosen == expert).any(-1)])
            for place, expert in enumerate(own)
        )
        shared = _directions(rows, share).to(device).expand(len(own), -1, -1)
        separate = torch.stack([_directions(each, share) for each in inner]).to(device)
        for stack, directions in zip(stack_names(experts), (shared, separate), strict=True):
            layer, name = (lora[experts, stack], "weight") if lora else (experts, stack)
            matrices = as_matrix(layer, layer.get_parameter(name))
            if lora:
                matrices = matrices.unflatten(0, (len(own), -1))
            pins.append(Pin(layer, directions, matrices @ directions, name))
    return pins


def _directions(rows: torch.Tensor, share: float) -> torch.Tensor:
    """An expert that was seldom chosen has fewer directions than the others, and zeros after."""
    count = round(share * rows.shape[1])
    directions = torch.zeros(rows.shape[1], count)
    if found := min(count, len(rows)):
        with seeded():  # Alike, whichever process holds the expert.
            directions[:, :found] = strongest_directions(rows, found)
    return directions
