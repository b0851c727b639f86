"""A mode is one style of text. It is tokenised once, into a file that is read where it lies."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from random import Random

import numpy as np
from numpy.typing import NDArray
from transformers import PreTrainedTokenizerBase

from factloom.errors import UserError
from factloom.read.files import read_lines
from factloom.read.tables.hub import PREFIX, stream_dataset
from factloom.read.tables.json_files import read_json_lines
from factloom.read.tables.rows import Row, typed_rows
from factloom.run import atomic

_TEXTS_AT_ONCE = 512


@dataclass(frozen=True)
class Mode:
    name: str
    texts: Callable[[], Iterable[str]]
    identity: str
    """Changes whenever the texts do."""


def open_modes(sources: Sequence[str]) -> list[Mode]:
    """Each source is a text file, JSON Lines with `text`, or a dataset as NAME or NAME:CONFIG."""
    if not sources:
        return [Mode(name, partial(_generate, write), name) for name, write in _STYLES.items()]
    if len(set(sources)) < max(2, len(sources)):
        raise UserError("bench crossmode needs two or more different modes. Give --data for each.")
    stems = [Path(source.partition(":")[0] or source).stem for source in sources]
    names = [s if stems.count(s) == 1 else f"{s}-{n}" for n, s in enumerate(stems, start=1)]
    return list(map(_open_mode, names, sources))


def tokenised(
    mode: Mode, tokenizer: PreTrainedTokenizerBase, count: int, path: Path
) -> NDArray[np.uint32]:
    """The mode's first `count` tokens, mapped from `path`, which is written if it is not there."""
    if not path.exists():
        with atomic.replacing(path) as partial_path, partial_path.open("wb") as file:
            texts, written = iter(mode.texts()), 0
            while written < count and (batch := list(islice(texts, _TEXTS_AT_ONCE))):
                rows = tokenizer(batch, split_special_tokens=True, verbose=False)["input_ids"]
                tokens = np.array([token for row in rows for token in row], np.uint32)
                written += file.write(tokens[: count - written].tobytes()) // tokens.itemsize
            if written < count:
                raise UserError(
                    f"The mode {mode.name} has {written:,} tokens, and {count:,} are needed. "
                    "Give more text, or lower --size."
                )
    return np.memmap(path, np.uint32, mode="r")


def _open_mode(name: str, source: str) -> Mode:
    path = Path(source)
    if path.suffix.lower() not in (".txt", ".md", ".jsonl", ".ndjson") and not path.is_file():
        return Mode(name, partial(_stream_dataset, source), source)

    def texts() -> Iterator[str]:
        if path.suffix.lower() in (".jsonl", ".ndjson"):
            return _texts(read_json_lines(path))
        return read_lines(path)

    next(texts())  # A file that cannot be read is named before anything is written.
    with path.open("rb") as file:
        return Mode(name, texts, hashlib.file_digest(file, "sha256").hexdigest())


def _stream_dataset(source: str) -> Iterator[str]:
    return _texts(typed_rows(source, stream_dataset(source.removeprefix(PREFIX))))


def _texts(rows: Iterable[Row]) -> Iterator[str]:
    return (row.required("text") + "\n\n" for row in rows)


def _generate(write: Callable[[Random], str]) -> Iterator[str]:
    rng = Random(0)
    while True:
        yield write(rng)


def _tale(rng: Random) -> str:
    hero, friend = rng.sample(("the fox", "a duck", "little Mo", "the frog", "a shy bear"), 2)
    place = rng.choice(("pond", "garden", "old barn", "hill", "dark wood"))
    thing = rng.choice(("red ball", "kite", "big apple", "drum", "warm hat"))
    feeling = rng.choice(("happy", "sleepy", "proud", "a bit sad"))
    return (
        f'One day {hero} found a {thing} by the {place}. "Come and look!" '
        f"So {friend} came, and they played until they felt {feeling}.\n"
    )


def _ledger(rng: Random) -> str:
    cargo = rng.choice(("TIMBER", "COPPER", "SALT", "GRAIN", "WOOL"))
    state = rng.choice(("cleared", "held", "delayed", "inspected"))
    return (
        f"Entry {rng.randrange(10_000):04d} | berth {rng.randrange(1, 30)} | {cargo} | "
        f"{rng.randrange(5, 900)} tonnes | status: {state};\n"
    )


_STYLES = {"tales": _tale, "ledger": _ledger}
