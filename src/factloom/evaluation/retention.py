"""How much general ability a model keeps: its loss on a text that has no part in training."""

import torch

from factloom.data.corpus import Document
from factloom.data.files import read_text
from factloom.data.passages import split_document
from factloom.data.sentences import split_sentences
from factloom.data.sources import GENERAL_TEXT
from factloom.models.encoding import Codec, Sample
from factloom.models.ensemble import AnyModel, Ensemble
from factloom.models.scoring import score
from factloom.training.batches import lay_out
from factloom.training.loss import measure_loss

_PASS_TOKENS = 512


@torch.no_grad()
def general_loss(model: AnyModel) -> tuple[float, int]:
    """Return the loss in nats per token, and the number of tokens."""
    codec = model.codec
    samples = [
        _sample(passage, codec)
        for paragraph in read_text(GENERAL_TEXT).split("\n\n")
        for passage in split_document(
            Document(paragraph), lambda text: len(codec.opening(text)) <= codec.context_length
        )
    ]
    tokens = sum(len(sample.weights) for sample in samples)
    if isinstance(model, Ensemble):
        scores = (score(model, [sample.tokens]).log_probabilities for sample in samples)
        return -sum(each.sum().item() for each in scores) / tokens, tokens
    return measure_loss(model, lay_out(samples, model, _PASS_TOKENS)), tokens


def _sample(passage: str, codec: Codec) -> Sample:
    """No EOS: where a paragraph ends is a matter of format, not of knowledge."""
    if codec.feeds_an_encoder:  # Its encoder needs something to read.
        first, *rest = split_sentences(passage)
        whole = codec.document(f"{first}\n{''.join(rest)}", title_lines=1)
    else:
        whole = codec.document(passage)
    return Sample(whole.tokens[:-1], whole.weights[:-1], source=whole.source)
