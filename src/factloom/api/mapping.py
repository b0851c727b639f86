"""Formatting and drills for other people's training code, as `datasets.map` takes them.

A row's result depends only on that row and the seed, however the rows are batched.
"""

from collections.abc import Mapping, Sequence
from random import Random
from typing import Any

from factloom.data.corpus import Document
from factloom.material.rules.rough_questions import word_drill
from factloom.material.rules.slot_finding import find_drills
from factloom.methods.formatting import KINDS, reformat

Batch = Mapping[str, Sequence[Any]]


def reformat_batch(batch: Batch, *, seed: int = 0) -> dict[str, list[str]]:
    """Give each `text` one kind of formatting, or none. Use a new seed for each epoch."""
    return {"text": [reformat(text, [*KINDS], Random(f"{seed}/{text}")) for text in batch["text"]]}


def drill_batch(batch: Batch, *, per_fact: int = 3, seed: int = 0) -> dict[str, list[str]]:
    """Turn rows with `text`, and perhaps `title`, into rows with `question` and `answer`."""
    texts = batch["text"]
    pairs = []
    for text, title in zip(texts, batch.get("title", [None] * len(texts)), strict=True):
        rng = Random(f"{seed}/{title}/{text}")
        drills = find_drills(Document(text, title)) * per_fact
        pairs += [word_drill(drill, rng) for drill, _ in drills]
    return {"question": [pair[0] for pair in pairs], "answer": [pair[1] for pair in pairs]}
