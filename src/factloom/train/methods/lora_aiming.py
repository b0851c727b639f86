"""Start LoRA's first matrix on the inputs that the new material gives its layer.

A random one passes on as much of general text as of the material, so whatever the second matrix
learns about the one disturbs the other. The second matrix still starts at zero.
"""

from collections.abc import Iterable, Sequence

import torch
from torch.nn.functional import normalize

from factloom.model.caches import padded
from factloom.model.devices import autocast
from factloom.model.encoding import Sample
from factloom.model.language_model import LanguageModel
from factloom.train.methods.pinning import (
    Inputs,
    Pin,
    recording_inputs,
    seeded,
    strongest_directions,
)

# Adam's steps do not grow with a weight, so longer rows keep their aim for longer.
_ROW_LENGTH = 2.0
_TEXTS_AT_ONCE = 8


@torch.no_grad()
def find_aims(
    model: LanguageModel, pins: Sequence[Pin], samples: Sequence[Sample]
) -> dict[int, torch.Tensor]:
    """The strongest directions that are not pinned, as rows, by the place of the layer's pin."""
    single = {place: pin for place, pin in enumerate(pins) if pin.matrix.ndim == 2}
    inputs = _supervised_inputs(model, [pin.layer for pin in single.values()], samples)
    aims = {}
    with seeded():
        for place, pin in single.items():
            if seen := inputs.pop(pin.layer):
                rows, pinned = torch.cat(seen).float(), pin.directions.cpu()
                count = min(len(pin.matrix), len(pinned) - pinned.shape[1])
                aims[place] = strongest_directions(rows - rows @ pinned @ pinned.T, count).T
    return aims


@torch.no_grad()
def take_aim(pins: Sequence[Pin], aims: dict[int, torch.Tensor]) -> None:
    """Rows that have no aim, as in fused experts, stay random but get the same length."""
    for place, pin in enumerate(pins):
        if place in aims:
            pin.matrix[: len(aims[place])].copy_(aims[place])
        pin.matrix.copy_(_ROW_LENGTH * normalize(pin.matrix, dim=-1))


def _supervised_inputs(
    model: LanguageModel, layers: Iterable[torch.nn.Module], samples: Sequence[Sample]
) -> Inputs:
    """What goes into each layer at the tokens that have a loss."""
    inputs: Inputs = {layer: [] for layer in layers}
    by_length = sorted(samples, key=len)
    for start in range(0, len(samples), _TEXTS_AT_ONCE):
        texts = by_length[start : start + _TEXTS_AT_ONCE]
        tokens, _ = padded([each.tokens[:-1] for each in texts], model.device)
        has_loss = [[int(weight > 0) for weight in each.weights] for each in texts]
        supervised = padded(has_loss, torch.device("cpu"))[0].flatten().bool()
        with recording_inputs(inputs) as seen, autocast(model.device, on_cpu=model.cpu_bf16):
            model.network(input_ids=tokens, use_cache=False, logits_to_keep=1)
        for layer, calls in seen.items():
            # An expert sees only the tokens that were routed to it, and cannot tell which they are.
            kept = (rows[supervised] if len(rows) == len(supervised) else rows for rows in calls)
            inputs[layer] += filter(len, kept)
    return inputs
