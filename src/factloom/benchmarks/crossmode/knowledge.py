"""Random pieces of knowledge, where they are planted in the text, and how they are tested."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray

from factloom.errors import UserError
from factloom.read.corpus import Completion, Corpus

ALPHABET = 8
"""How many token ids knowledge is made of. They come after those of the text."""

Streams = Mapping[str, NDArray[np.uint32]]


@dataclass(frozen=True)
class Design:
    block: int
    blocks: int
    """Trained blocks in each mode."""
    pieces: int
    """In each mode."""
    piece_lengths: tuple[int, int]
    repeats: int
    contexts: int
    """Held-out blocks that each piece is tested in, in each mode."""

    @property
    def stream_tokens(self) -> int:
        """The trained blocks, one before them as context, one between, and the held-out ones."""
        return self.block * (self.blocks + 2 + self.contexts)


@dataclass(frozen=True)
class PlantedBlocks:
    """Every mode's blocks in turn. Pieces are written over the text as a block is read."""

    streams: Sequence[NDArray[np.uint32]]
    design: Design
    planted: Sequence[Mapping[int, tuple[int, list[int]]]]
    """For each mode: by block, an offset and a piece."""
    digest: str

    def __len__(self) -> int:
        return len(self.streams) * self.design.blocks

    def __getitem__(self, index: int) -> list[int]:
        mode, before = divmod(index, self.design.blocks)
        size = self.design.block
        tokens: list[int] = self.streams[mode][before * size : (before + 3) * size].tolist()
        for place in range(3):
            offset, piece = self.planted[mode].get(before + place, (0, []))
            tokens[place * size + offset : place * size + offset + len(piece)] = piece
        return tokens[: 2 * size + 1]


def make_corpus(
    streams: Streams, design: Design, first_id: int, seed: int, ratio: int | None
) -> Corpus:
    """With a `ratio`, the first half of each mode's pieces also goes into the other modes."""
    pieces, query = _draw_pieces(len(streams), design, first_id, seed)
    half = design.pieces // 2
    planted = []
    for mode, own in enumerate(pieces):
        foreign = [piece for theirs in pieces if theirs is not own for piece in theirs[:half]]
        copies = own * design.repeats + foreign * (max(1, design.repeats // ratio) if ratio else 0)
        planted.append(_plant(copies, design, np.random.default_rng([seed, mode])))
    completions = [
        Completion(
            rows=[block[: -len(piece)] + piece for block in _held_out(stream, design)],
            start=design.block - len(piece) + query,
            tag=cell_name(home, context),
            id=f"{home}/{number}",
        )
        for home, own in zip(streams, pieces, strict=True)
        for number, piece in enumerate(own)
        for context, stream in streams.items()
        if context == home or number >= half
    ]
    text = [stream[:: max(1, len(stream) // 4096)].tolist() for stream in streams.values()]
    digest = hashlib.sha256(repr((text, design, pieces, ratio)).encode()).hexdigest()
    blocks = PlantedBlocks(list(streams.values()), design, planted, digest)
    return Corpus(documents=(), blocks=blocks, completions=completions)


def cell_name(knowledge: str, context: str) -> str:
    return f"{knowledge} in {context}"


def _draw_pieces(
    modes: int, design: Design, first_id: int, seed: int
) -> tuple[list[list[list[int]]], int]:
    """Each mode's pieces, and the shortest length at which all their starts differ."""
    rng = np.random.default_rng(seed)
    shortest, longest = design.piece_lengths
    while True:
        lengths = rng.integers(shortest, longest + 1, modes * design.pieces)
        drawn = [(first_id + rng.integers(ALPHABET, size=length)).tolist() for length in lengths]
        if len({tuple(piece[: shortest - 1]) for piece in drawn}) == len(drawn):
            query = next(n for n in count(1) if len({tuple(p[:n]) for p in drawn}) == len(drawn))
            return [drawn[mode::modes] for mode in range(modes)], query


def _plant(
    copies: Sequence[list[int]], design: Design, rng: np.random.Generator
) -> dict[int, tuple[int, list[int]]]:
    """A block holds at most one copy. Adding copies leaves the earlier ones where they were."""
    if len(copies) > design.blocks:
        raise UserError(f"The knowledge needs {len(copies):,} blocks in a mode. Raise --size.")
    blocks, places = (1 + rng.permutation(design.blocks)).tolist(), rng.random(design.blocks)
    return {
        block: (int(place * (design.block - len(piece) + 1)), piece)
        for block, place, piece in zip(blocks, places, copies, strict=False)
    }


def _held_out(stream: NDArray[np.uint32], design: Design) -> list[list[int]]:
    blocks: list[list[int]] = stream.reshape(-1, design.block)[-design.contexts :].tolist()
    return blocks
