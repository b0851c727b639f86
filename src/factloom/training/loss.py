"""The one loss: cross-entropy with a weight for each token."""

from collections.abc import Sequence

import torch
from torch.nn.functional import cross_entropy

from factloom.models.devices import autocast
from factloom.models.language_model import LanguageModel
from factloom.training.batches import MicroBatch


def weighted_loss(model: LanguageModel, micro_batch: MicroBatch) -> torch.Tensor:
    # The model's own head makes the logits, since some models scale or cap them.
    # With a cache, the texts of a packed row would see each other.
    with autocast(model.device):
        logits = model.network(
            **micro_batch.inputs, use_cache=False, logits_to_keep=micro_batch.supervised
        ).logits
    if logits.shape[1] != len(micro_batch.supervised):  # A few models ignore logits_to_keep.
        logits = logits[:, micro_batch.supervised]
    losses = cross_entropy(
        logits.flatten(0, 1).float(), micro_batch.targets.flatten(), reduction="none"
    )
    return (losses * micro_batch.weights.flatten()).sum()


def add_gradient(model: LanguageModel, micro_batches: Sequence[MicroBatch]) -> torch.Tensor:
    """Add a whole update's gradient to `.grad`, and return its loss."""
    total = torch.zeros((), device=model.device)
    for micro_batch in micro_batches:
        loss = weighted_loss(model, micro_batch)
        loss.backward()
        total += loss.detach()
    return total
