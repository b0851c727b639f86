"""The one loss: cross-entropy with a weight for each token, and soft targets where given."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import torch
from torch.nn.functional import nll_loss
from torch.utils.checkpoint import checkpoint

from factloom.models import processes
from factloom.models.devices import autocast
from factloom.models.encoding import SoftTargets
from factloom.models.language_model import LanguageModel
from factloom.training.batches import MicroBatch
from factloom.training.parallel import accumulating

_LEAST_REST = 1e-6  # What is left of a sum of probabilities is rounding error below this.
_MOST_LOGITS = 1 << 27  # Half a gigabyte, of which a backward pass holds three copies.

Head = Callable[[torch.Tensor], torch.Tensor]


def weighted_loss(model: LanguageModel, micro_batch: MicroBatch) -> torch.Tensor:
    rows_at_once = max(1, _MOST_LOGITS // len(model.encoder.tokenizer))
    if micro_batch.targets.numel() > rows_at_once and model.has_plain_head:
        with _head_giving_losses(model, micro_batch, rows_at_once):
            losses = _outputs(model, micro_batch).flatten()
    else:
        # The model's own head makes the logits, since some models scale or cap them.
        logits = _supervised(_outputs(model, micro_batch), micro_batch)
        losses = _losses(logits, micro_batch, 0)
    return (losses * micro_batch.weights.flatten()).sum()


def add_gradient(model: LanguageModel, micro_batches: Sequence[MicroBatch]) -> torch.Tensor:
    """Add a whole update's gradient to `.grad`, and return its loss."""
    total = torch.zeros((), device=model.device)
    for micro_batch in micro_batches:
        with accumulating(model, last=micro_batch is micro_batches[-1]):
            loss = weighted_loss(model, micro_batch)
            loss.backward()
        total += loss.detach()
    return mean_loss(model, total)


def mean_loss(model: LanguageModel, own: torch.Tensor) -> torch.Tensor:
    """The loss of a whole batch, from that of this process's share."""
    return processes.total(own) / processes.count() if model.replicated or model.sharded else own


def _outputs(model: LanguageModel, micro_batch: MicroBatch) -> torch.Tensor:
    network = model.replicated if model.replicated and torch.is_grad_enabled() else model.network
    kept = {} if model.encoder.feeds_an_encoder else {"logits_to_keep": micro_batch.supervised}
    with autocast(model.device):  # With a cache, the texts of a packed row would see each other.
        logits: torch.Tensor = network(**micro_batch.inputs, use_cache=False, **kept).logits
    return logits


def _supervised(states: torch.Tensor, micro_batch: MicroBatch) -> torch.Tensor:
    """A row for each target. A few models ignore logits_to_keep, and give every position."""
    if states.shape[1] != len(micro_batch.supervised):
        states = states[:, micro_batch.supervised]
    return states.flatten(0, 1)


def _losses(logits: torch.Tensor, micro_batch: MicroBatch, first: int) -> torch.Tensor:
    """The loss of each target from `first` on, for as many as there are rows of logits."""
    end = first + len(logits)
    predictions = logits.float().log_softmax(-1)
    losses = nll_loss(predictions, micro_batch.targets.flatten()[first:end], reduction="none")
    if micro_batch.soft is None:
        return losses
    here = (first <= micro_batch.soft_places) & (micro_batch.soft_places < end)
    places = micro_batch.soft_places[here] - first
    soft = SoftTargets(micro_batch.soft.tokens[here], micro_batch.soft.probabilities[here])
    listed = predictions[places[:, None], soft.tokens]
    return losses.index_copy(0, places, _divergence(listed, soft))


def _divergence(log_probabilities: torch.Tensor, soft: SoftTargets) -> torch.Tensor:
    """KL divergence over the listed tokens, with all the others as one more outcome."""

    def the_rest(probabilities: torch.Tensor) -> torch.Tensor:
        return (1 - probabilities.sum(-1, keepdim=True)).clamp_min(_LEAST_REST)

    wanted = torch.cat([soft.probabilities, the_rest(soft.probabilities)], -1)
    given = torch.cat([log_probabilities, the_rest(log_probabilities.exp()).log()], -1)
    return (wanted.xlogy(wanted) - wanted * given).sum(-1)


@contextmanager
def _head_giving_losses(model: LanguageModel, micro_batch: MicroBatch, rows: int) -> Iterator[None]:
    """Make logits a chunk at a time, and again in the backward pass, so that few are ever held.

    This happens inside the model's own forward pass, where DDP and FSDP2 can follow it.
    """
    head = model.network.get_output_embeddings()
    make_logits: Head = head.forward

    def chunk_losses(states: torch.Tensor, first: int) -> torch.Tensor:
        return _losses(make_logits(states), micro_batch, first)

    def losses(states: torch.Tensor) -> torch.Tensor:
        chunks = enumerate(_supervised(states, micro_batch).split(rows))
        parts = [checkpoint(chunk_losses, c, n * rows, use_reentrant=False) for n, c in chunks]
        return torch.cat(parts)[None, :, None]

    head.forward = losses
    try:
        yield
    finally:
        del head.forward
