"""Group statements into requests, so that an edit changes only the requests near it."""

import zlib
from collections.abc import Iterator, Sequence
from itertools import accumulate

from factloom.read.excerpts import BLOCK_BREAK, Excerpt, joined

# In bytes. Less text would not pay for the instructions, and more would overrun a reply.
SMALLEST_BATCH, _LARGEST_BATCH = 1000, 2000


def in_batches(excerpts: Sequence[Excerpt]) -> Iterator[range]:
    """Yield the places of each batch. Words decide where a cut falls, and positions do not."""
    sizes = [0, *accumulate(map(size_of, excerpts))]
    ranks = [(0, 0), *map(_rank, excerpts, excerpts[1:])]
    waiting = [range(len(excerpts))] if excerpts else []
    while waiting:
        whole = waiting.pop()
        first, last = sizes[whole.start], sizes[whole.stop]
        cuts = [n for n in whole[1:] if min(sizes[n] - first, last - sizes[n]) >= SMALLEST_BATCH]
        if last - first <= _LARGEST_BATCH or not cuts:
            yield whole
        else:
            cut = min(cuts, key=lambda n: (ranks[n], abs(first + last - 2 * sizes[n])))
            waiting += [range(cut, whole.stop), range(whole.start, cut)]


def size_of(excerpt: Excerpt) -> int:
    """A document's title counts with its first statement."""
    title = "" if excerpt.context else " ".join(excerpt.headings[-1:])
    return len(f"{title} {joined(excerpt.lines)}".encode())


def _rank(before: Excerpt, after: Excerpt) -> tuple[int, int]:
    """The best cut is between documents, then sections, then paragraphs."""
    is_within_block = not BLOCK_BREAK.match(before.document.text, before.lines[-1].end)
    closeness = (before.document is after.document) + after.follows(before) * (1 + is_within_block)
    return closeness, zlib.crc32(joined(after.lines).encode())
