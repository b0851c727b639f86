"""How much general ability a model keeps: its loss on a text that has no part in training."""

import torch

from factloom.data.corpus import Document
from factloom.data.files import read_text
from factloom.data.passages import split_document
from factloom.data.sources import GENERAL_TEXT
from factloom.models.encoding import Sample
from factloom.models.language_model import LanguageModel
from factloom.training.batches import lay_out
from factloom.training.loss import weighted_loss

_PASS_TOKENS = 512


@torch.no_grad()
def general_loss(model: LanguageModel) -> tuple[float, int]:
    """Return the loss in nats per token, and the number of tokens."""
    encoder = model.encoder
    # No EOS: where a paragraph ends is a matter of format, not of knowledge.
    openings = [
        encoder.opening(passage)
        for paragraph in read_text(GENERAL_TEXT).split("\n\n")
        for passage in split_document(
            Document(paragraph), lambda text: len(encoder.opening(text)) <= encoder.context_length
        )
    ]
    samples = [Sample(tokens, [1.0] * (len(tokens) - 1)) for tokens in openings]
    loss = sum(weighted_loss(model, each).item() for each in lay_out(samples, model, _PASS_TOKENS))
    return loss, sum(map(len, samples))
