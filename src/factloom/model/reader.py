"""Pick the words of a passage that answer a question."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import torch
from tokenizers import Encoding

from factloom.model.encoders import Encoder
from factloom.read.words import whole_words

_LONGEST_TOKENS = 30
_PAIRS_A_PASS_ON_A_GPU = 128
_MARGIN_SCALE = 8
"""Margins run from -20 to 20, so their plain sigmoid would put nearly all at 0 or 1."""
LEAST_MARGIN = -25.0


@dataclass(frozen=True, slots=True)
class Span:
    start: int
    end: int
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

    def words_in(self, text: str) -> str:
        """On one line, and without the marks of code or emphasis, which a span may cut in two."""
        said = " ".join(text[self.start : self.end].split())
        return said.replace("`", "").replace("**", "").strip() or said


def read(reader: Encoder, pairs: Sequence[tuple[str, str]]) -> Iterator[Span | None]:
    """A span for each question and text. The model's first token stands for "no answer"."""
    # A pass takes a GPU as long for many as for one. A CPU would only pay for the padding.
    together = _PAIRS_A_PASS_ON_A_GPU if reader.network.device.type == "cuda" else 1
    for first in range(0, len(pairs), together):
        questions, texts = map(list, zip(*pairs[first : first + together], strict=True))
        tokens, output = reader.run(questions, texts)
        starts, ends = output.start_logits.cpu(), output.end_logits.cpu()
        yield from map(_best_span, texts, tokens.encodings, starts, ends)


def _best_span(
    text: str, tokens: Encoding, starts: torch.Tensor, ends: torch.Tensor
) -> Span | None:
    # An answer begins and ends in the passage, and not on white space.
    places = [
        place if side else (0, 0)
        for place, side in zip(tokens.offsets, tokens.sequence_ids, strict=True)
    ]
    usable = torch.tensor([bool(text[start:end].strip()) for start, end in places])
    allowed = (usable[:, None] & usable).triu().tril(_LONGEST_TOKENS - 1)
    if not allowed.any():
        return None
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
