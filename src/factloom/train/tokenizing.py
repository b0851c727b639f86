"""Turn a stage's texts into the tokens and rates that the loop follows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial

from factloom.model.encoding import Sample, Tokenizer
from factloom.model.loading import ModelSource
from factloom.run.settings import Stage, Weights
from factloom.train.course import Course
from factloom.train.curriculum import Curriculum
from factloom.train.methods.cascade import Cascade
from factloom.train.wording import Text

# Rates for SmolLM2-135M. Without questions to hold it, a model loses the form of an answer sooner.
_RATE_WITH_QUESTIONS, _RATE_FOR_DOCUMENTS = 3e-4, 2e-4
_RATE_FOR_EXAMPLES = _RATE_FOR_DOCUMENTS / 6  # The ratio of the two rates in Zhu et al.
_RATE_FACTOR_FOR_UPPER_MLPS = 2  # Fewer weights must each move further.
# Pins allow a higher rate, as far as the batch is large enough to steady it.
_SMALL_BATCH, _LARGEST_FACTOR_FOR_PINS = 14, 2.5
_RATE_FACTOR_FOR_LORA, _RATE_FACTOR_FOR_AIMED_LORA = 5, 2
_REFERENCE_WIDTH = 576
_REMEMBERED_TEXTS = 2048
_CHOOSING_TOKENS, _CHOOSING_WEIGHT = 2, 3.0


def make_course(
    curriculum: Curriculum,
    source: ModelSource,
    weights: Weights,
    cascade: Cascade | None,
    pass_tokens: int,
) -> Course:
    stage = curriculum.stage
    rate = stage.learning_rate
    if rate == "auto":
        rate = _usual_rate(curriculum, source, weights)
    return Course(
        batch=tokenized(curriculum, source.tokenizer),
        steps=curriculum.steps,
        learning_rate=rate,
        warmup=stage.warmup,
        decay=stage.decay,
        weight_decay=stage.weight_decay,
        max_gradient_norm=stage.max_gradient_norm,
        rho=stage.sam.rho,
        micro_batch_tokens=pass_tokens,
        sam_start=stage.sam.start,
        ascent_share=stage.sam.ascent_share,
        cascade=cascade,
        replay_share=stage.replay.share,
    )


def tokenized(curriculum: Curriculum, tokenizer: Tokenizer) -> Callable[[int], Sequence[Sample]]:
    """Each step's samples."""
    # A small corpus comes round every few steps, and much of it in the same form.
    encode = lru_cache(_REMEMBERED_TEXTS)(
        partial(_encode, tokenizer=tokenizer, stage=curriculum.stage)
    )
    return lambda step: [
        _block(each.block) if each.block else encode(each) for each in curriculum.batch(step)
    ]


def _usual_rate(curriculum: Curriculum, source: ModelSource, weights: Weights) -> float:
    """Adam's best rate falls about with a model's width, and rises with the root of the batch."""
    stage, growth = curriculum.stage, curriculum.growth
    if not stage.reads_documents:
        rate = _RATE_FOR_EXAMPLES
    else:
        rate = _RATE_WITH_QUESTIONS if stage.drills.per_fact else _RATE_FOR_DOCUMENTS
    if weights.trained == "upper-mlps":
        rate *= _RATE_FACTOR_FOR_UPPER_MLPS
    if weights.lora:
        rate *= _RATE_FACTOR_FOR_AIMED_LORA if weights.aims else _RATE_FACTOR_FOR_LORA
    elif weights.pinned and weights.trained == "upper-mlps":
        steadiness = (curriculum.batch_size / growth / _SMALL_BATCH) ** 0.5
        rate *= min(max(steadiness, 1), _LARGEST_FACTOR_FOR_PINS)
    return float(f"{rate * growth**0.5 * _REFERENCE_WIDTH / source.width:.2g}")


def _block(tokens: Sequence[int]) -> Sample:
    half = len(tokens) // 2
    return Sample(tokens, [0.0] * half + [1.0] * half)


def _encode(worded: Text, tokenizer: Tokenizer, stage: Stage) -> Sample:
    """Where augmentation outgrows the context or the vocabulary, train on the text as it was."""
    limit, answer = tokenizer.context_length, worded.answer
    for text in (worded.text, worded.unaugmented):
        if answer is None:
            sample = tokenizer.document(text, worded.title_lines, title_loss=stage.title_loss)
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
