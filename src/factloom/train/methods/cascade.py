"""CASCADE (Zhou and Zhang): train on windows of doubling lengths.

A short window shows a fact without the style of the text around it, so the fact cannot be tied to
that style.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import add

from factloom.model.encoding import Sample


@dataclass(frozen=True)
class Cascade:
    lengths: Sequence[int]
    overlap: bool

    def windows(self, streams: Sequence[Sample]) -> list[Sample]:
        """Each length supervises each token once, so the loss is an equal mean across lengths."""
        return [window for stream in streams for window in self._cut(stream)]

    def _cut(self, stream: Sample) -> Iterator[Sample]:
        # Where lengths give the same window, as all do that exceed the stream, it is read once.
        merged: dict[tuple[int, int], list[float]] = {}
        count = len(self.lengths)
        shares = [weight / count for weight in stream.weights]
        for length in self.lengths:
            for start, first, end in self._spans(len(stream), length):
                if any(own := shares[first:end]):
                    weights = merged.setdefault((start, end), [0.0] * (end - start))
                    weights[first - start :] = map(add, weights[first - start :], own)
        for (start, end), weights in merged.items():
            yield Sample(stream.tokens[start : end + 1], weights)

    def _spans(self, size: int, length: int) -> Iterator[tuple[int, int, int]]:
        """Where each window starts, where its loss starts, and where it ends.

        No window comes before the first, so all of that one carries loss.
        """
        stride = length // 2 if self.overlap else length
        yield 0, 0, min(length, size)
        for first in range(length, size, stride):
            yield first + stride - length, first, min(first + stride, size)


def doubling(shortest: int, longest: int) -> list[int]:
    return [shortest << times for times in range((longest // shortest).bit_length())]
