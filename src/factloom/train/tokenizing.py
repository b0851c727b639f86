"""Turn a stage's texts into tokens, each with its weight in the loss."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial

from factloom.model.encoding import Sample, Tokenizer
from factloom.run.settings import Stage
from factloom.train.curriculum import Curriculum
from factloom.train.wording import Text

_REMEMBERED_TEXTS = 2048
_CHOOSING_TOKENS, _CHOOSING_WEIGHT = 2, 3.0


def tokenized(curriculum: Curriculum, tokenizer: Tokenizer) -> Callable[[int], Sequence[Sample]]:
    """Each step's samples."""
    # A small corpus comes round every few steps, and much of it in the same form.
    encode = lru_cache(_REMEMBERED_TEXTS)(
        partial(_encode, tokenizer=tokenizer, stage=curriculum.stage)
    )
    return lambda step: [
        _block(each.block) if each.block else encode(each) for each in curriculum.batch(step)
    ]


def _block(tokens: Sequence[int]) -> Sample:
    half = len(tokens) // 2
    return Sample(tokens, [0.0] * half + [1.0] * half)


def _encode(worded: Text, tokenizer: Tokenizer, stage: Stage) -> Sample:
    """Where augmentation outgrows the context or the vocabulary, train on the text as it was."""
    limit, answer = tokenizer.context_length, worded.answer
    for text in (worded.text, worded.unaugmented):
        if answer is None:
            sample = tokenizer.document(text, worded.title_lines, title_loss=not stage.headings)
        else:
            sample = tokenizer.exchange(text, answer)
            sample = _stressed(sample) if stage.reads_questions else sample
        # T5 has no token for some of formatting's marks.
        unknown = tokenizer.backend.unk_token_id
        garbled = sample.source and unknown in (*sample.source, *sample.tokens)
        if len(sample) <= limit and (text == worded.unaugmented or not garbled):
            return sample
    # All else is known to fit. Only a question that we made gets here, and loses its first words.
    return Sample(
        sample.tokens[-limit - 1 :], sample.weights[-limit:], source=sample.source[-limit:]
    )


def _stressed(exchange: Sample) -> Sample:
    """An answer's first tokens choose among the facts. The rest is soon known by heart."""
    end = exchange.weights.index(1.0) + _CHOOSING_TOKENS
    weights = [w * _CHOOSING_WEIGHT if n < end else w for n, w in enumerate(exchange.weights)]
    return replace(exchange, weights=weights)
