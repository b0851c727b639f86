"""The one loss: KL divergence, weighted by token. For a text's own tokens it is cross-entropy."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache, partial

import torch

from factloom.model import processes
from factloom.model.attention import attention_by_text
from factloom.model.devices import autocast, total_memory
from factloom.model.language_model import LanguageModel
from factloom.model.weights import compiled
from factloom.train.batches import MicroBatch
from factloom.train.chunked_logits import head_giving_loss
from factloom.train.parallel import accumulating

_LEAST_REST = 1e-6  # What is left of a sum of probabilities is rounding error below this.
_MOST_LOGITS = 1 << 26  # A quarter of a gigabyte, of which a backward pass holds three copies.
_GPU_BYTES_A_LOGIT = 128  # A large GPU needs more at once to be kept busy.


def add_gradient(
    model: LanguageModel,
    micro_batches: Sequence[MicroBatch],
    before_backward: Callable[[], object] = lambda: None,
) -> torch.Tensor:
    """Add a whole update's gradient to `.grad`, and return its loss."""
    total = torch.zeros((), device=model.device)
    sent = [each.sent_to(model.device) for each in micro_batches]
    for micro_batch in sent:
        with _attention(model), accumulating(model, last=micro_batch is sent[-1]):
            loss = _weighted_loss(model, micro_batch)
            before_backward()
            loss.backward()
        total += loss.detach()
    return _over_processes(model, total)


@torch.no_grad()
def measure_loss(model: LanguageModel, micro_batches: Sequence[MicroBatch]) -> float:
    with _attention(model):
        losses = [_weighted_loss(model, each.sent_to(model.device)) for each in micro_batches]
    return _over_processes(model, torch.stack(losses).sum()).item()


def _attention(model: LanguageModel) -> AbstractContextManager[None]:
    _ = model.has_plain_head  # Found out by a pass, which needs the usual attention.
    return attention_by_text(model.network) if model.attends_by_text else nullcontext()


def _over_processes(model: LanguageModel, own: torch.Tensor) -> torch.Tensor:
    return processes.total(own) / processes.count() if model.replicated or model.sharded else own


def _weighted_loss(model: LanguageModel, micro_batch: MicroBatch) -> torch.Tensor:
    most = _MOST_LOGITS
    if model.device.type == "cuda":
        most = max(most, total_memory(model.device) // _GPU_BYTES_A_LOGIT)
    rows = max(1, most // model.network.config.get_text_config().vocab_size)
    fuses = model.is_compiled and torch.is_grad_enabled()
    loss_of = partial(_loss_of, _compiled_divergence() if fuses else _divergence, micro_batch)
    if model.has_plain_head:
        head = model.network.get_output_embeddings()
        with head_giving_loss(head, partial(_supervised, micro_batch), loss_of, rows):
            return _outputs(model, micro_batch).sum()
    # The model's own head makes the logits, since some models scale or cap them.
    return loss_of(_supervised(micro_batch, _outputs(model, micro_batch)), 0)


def _outputs(model: LanguageModel, micro_batch: MicroBatch) -> torch.Tensor:
    training = torch.is_grad_enabled()
    network = model.replicated if model.replicated and training else model.network
    kept = {} if model.tokenizer.feeds_an_encoder else {"logits_to_keep": micro_batch.supervised}
    with autocast(model.device, on_cpu=model.cpu_bf16 and training):
        # With a cache, the texts of a packed row would see each other.
        logits: torch.Tensor = network(**micro_batch.inputs, use_cache=False, **kept).logits
    return logits


def _supervised(micro_batch: MicroBatch, states: torch.Tensor) -> torch.Tensor:
    """A row for each target. A few models ignore logits_to_keep, and give every position."""
    if states.shape[1] != len(micro_batch.supervised):
        states = states[:, micro_batch.supervised]
    if micro_batch.predicted_at is not None:
        states = states.index_select(1, micro_batch.predicted_at)
    return states.flatten(0, 1)


def _loss_of(
    divergence: Callable[..., torch.Tensor], batch: MicroBatch, logits: torch.Tensor, first: int
) -> torch.Tensor:
    """The loss of the predictions from `first` on."""
    own = slice(first, first + len(logits))
    return divergence(logits, batch.targets[own], batch.probabilities[own], batch.weights[own])


def _divergence(
    logits: torch.Tensor, targets: torch.Tensor, wanted: torch.Tensor, weights: torch.Tensor
) -> torch.Tensor:
    """Tokens that are no target are one outcome."""
    given = logits.float().log_softmax(-1).gather(1, targets)
    given = torch.cat([given, _rest(given.exp(), _LEAST_REST).log()], 1)
    wanted = torch.cat([wanted, _rest(wanted, 0)], 1)
    return ((wanted.xlogy(wanted) - wanted * given).sum(1) * weights).sum()


@cache
def _compiled_divergence() -> Callable[..., torch.Tensor]:
    return compiled(_divergence)


def _rest(probabilities: torch.Tensor, least: float) -> torch.Tensor:
    return (1 - probabilities.sum(1, keepdim=True)).clamp_min(least)
