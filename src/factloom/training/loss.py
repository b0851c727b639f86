"""The one loss: cross-entropy with a weight for each token, and soft targets where given."""

from collections.abc import Sequence

import torch
from torch.nn.functional import nll_loss

from factloom.models.devices import autocast
from factloom.models.encoding import SoftTargets
from factloom.models.language_model import LanguageModel
from factloom.training.batches import MicroBatch

_LEAST_REST = 1e-6  # What is left of a sum of probabilities is rounding error below this.


def weighted_loss(model: LanguageModel, micro_batch: MicroBatch) -> torch.Tensor:
    # The model's own head makes the logits, since some models scale or cap them.
    # With a cache, the texts of a packed row would see each other.
    with autocast(model.device):
        logits = model.network(
            **micro_batch.inputs, use_cache=False, logits_to_keep=micro_batch.supervised
        ).logits
    if logits.shape[1] != len(micro_batch.supervised):  # A few models ignore logits_to_keep.
        logits = logits[:, micro_batch.supervised]
    predictions = logits.flatten(0, 1).float().log_softmax(-1)
    losses = nll_loss(predictions, micro_batch.targets.flatten(), reduction="none")
    if soft := micro_batch.soft:
        places = micro_batch.soft_places
        listed = predictions[places[:, None], soft.tokens]
        losses = losses.index_copy(0, places, _divergence(listed, soft))
    return (losses * micro_batch.weights.flatten()).sum()


def _divergence(log_probabilities: torch.Tensor, soft: SoftTargets) -> torch.Tensor:
    """KL divergence over the listed tokens, with all the others as one more outcome."""

    def with_the_rest(probabilities: torch.Tensor) -> torch.Tensor:
        return (1 - probabilities.sum(-1, keepdim=True)).clamp_min(_LEAST_REST)

    wanted = torch.cat([soft.probabilities, with_the_rest(soft.probabilities)], -1)
    given = torch.cat([log_probabilities, with_the_rest(log_probabilities.exp()).log()], -1)
    return (wanted.xlogy(wanted) - wanted * given).sum(-1)


def add_gradient(model: LanguageModel, micro_batches: Sequence[MicroBatch]) -> torch.Tensor:
    """Add a whole update's gradient to `.grad`, and return its loss."""
    total = torch.zeros((), device=model.device)
    for micro_batch in micro_batches:
        loss = weighted_loss(model, micro_batch)
        loss.backward()
        total += loss.detach()
    return total
