"""Pick the words of a passage that answer a question."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch

from factloom.answer.marking import whole_words
from factloom.answer.passages import Passage
from factloom.model.encoders import Encoder
from factloom.read.matching import terms_of

_LONGEST_TOKENS = 30
_MARGIN_SCALE = 8
"""Margins run from -20 to 20, so their plain sigmoid would put nearly all at 0 or 1."""
_SCORE_OF_ALL_WORDS = 10
LEAST_MARGIN = -25.0


@dataclass(frozen=True, slots=True)
class Span:
    start: int
    end: int
    """In the passage's `text`."""
    score: float
    """It ranks the spans of several passages."""
    margin: float
    """A reader's logits for this span, less those for "no answer"."""
    margin_within: Callable[[int, int], float]
    """The same for the best span between two other places."""

    @property
    def confidence(self) -> float:
        """From 0 to 1. Under a half, the passage probably does not hold the answer."""
        return 1 / (1 + math.exp(-self.margin / _MARGIN_SCALE))

    def words_in(self, passage: Passage) -> str:
        """On one line, and without the marks of code or emphasis, which a span may cut in two."""
        said = " ".join(passage.text[self.start : self.end].split())
        return said.replace("`", "").replace("**", "").strip() or said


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
    no_answer, (firsts, lasts) = float(starts[0] + ends[0]), torch.tensor(places).T

    def margin_within(start: int, end: int) -> float:
        inside = (lasts > start) & (firsts < end)
        best = scores.masked_fill(~(inside[:, None] & inside), -math.inf).max()
        return max(LEAST_MARGIN, float(best) - no_answer)

    score = float(scores[first, last])
    start, end = whole_words(text, places[first][0], places[last][1])
    return Span(start, end, score, score - no_answer, margin_within)


def best_statement(question: str, passage: Passage) -> Span:
    """For want of a reader. Its margin is over 0 if it holds most of the question's terms."""
    asked, above = terms_of(question), terms_of(passage.heading)
    shares = {
        span: len(asked & (above | terms_of(line.text))) / max(len(asked), 1)
        for span, line in zip(passage.spans(), passage.lines, strict=True)
    }

    def margin_within(start: int, end: int) -> float:
        share = max((each for (a, b), each in shares.items() if a < end and start < b), default=0)
        return LEAST_MARGIN * (1 - 2 * share)

    best = max(shares, key=shares.__getitem__)
    return Span(*best, _SCORE_OF_ALL_WORDS * shares[best], margin_within(*best), margin_within)
