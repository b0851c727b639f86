"""Pick the words of a passage that answer a question."""

import math
from dataclasses import dataclass

import torch

from factloom.answer.encoders import Encoder
from factloom.answer.marking import whole_words
from factloom.answer.passages import Passage
from factloom.answer.terms import terms
from factloom.data.normalising import strict_words

_LONGEST_TOKENS = 30
_MARGIN_SCALE = 8
"""Margins run from -20 to 20, so their plain sigmoid would put nearly all at 0 or 1."""
_SCORE_OF_ALL_WORDS = 10


@dataclass(frozen=True, slots=True)
class Span:
    start: int
    end: int
    """In the passage's `text`."""
    score: float
    """It ranks the spans of several passages."""
    confidence: float
    """From 0 to 1. Under a half, the passage probably does not hold the answer."""
    margin: float | None = None
    """A reader's logits for this span, less those for "no answer"."""


def read(reader: Encoder, question: str, passage: Passage) -> Span:
    """With a model that was trained on SQuAD 2.0, whose first token stands for "no answer"."""
    text = passage.text
    tokens, output = reader.run(question, text)
    starts, ends = output.start_logits[0].cpu(), output.end_logits[0].cpu()
    # An answer begins and ends in the passage, and not on white space.
    places = [
        place if side else (0, 0)
        for place, side in zip(tokens[0].offsets, tokens.sequence_ids(), strict=True)
    ]
    usable = torch.tensor([bool(text[start:end].strip()) for start, end in places])
    allowed = (usable[:, None] & usable).triu().tril(_LONGEST_TOKENS - 1)
    if not allowed.any():
        return best_statement(question, passage)
    scores = (starts[:, None] + ends).masked_fill(~allowed, -math.inf)
    first, last = divmod(int(scores.argmax()), len(starts))
    score = float(scores[first, last])
    margin = score - float(starts[0] + ends[0])
    confidence = float(torch.tensor(margin / _MARGIN_SCALE).sigmoid())
    return Span(*whole_words(text, places[first][0], places[last][1]), score, confidence, margin)


def best_statement(question: str, passage: Passage) -> Span:
    """For want of a reader. Its confidence is the share of the question's terms that it holds."""
    asked, above = terms(strict_words(question)), terms(strict_words(passage.heading))
    shares = [
        len(asked & (above | terms(strict_words(line.text)))) / max(len(asked), 1)
        for line in passage.lines
    ]
    share = max(shares)
    start, end = list(passage.spans())[shares.index(share)]
    return Span(start, end, _SCORE_OF_ALL_WORDS * share, share)
