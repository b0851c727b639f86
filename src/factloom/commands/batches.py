"""Formatting and questions for other people's training code, as `datasets.map` takes them.

A row's result depends only on that row and the seed, however the rows are batched.
"""

from collections.abc import Mapping, Sequence
from itertools import cycle, islice
from random import Random
from typing import Any

from factloom.console import Progress
from factloom.material.items import Item, wordings_by_fact
from factloom.material.small.writer import SmallWriter
from factloom.read.corpus import Document
from factloom.train.methods.formatting import KINDS, reformat

Batch = Mapping[str, Sequence[Any]]


def reformat_batch(batch: Batch, *, seed: int = 0) -> dict[str, list[str]]:
    """Give each `text` one kind of formatting, or none. Use a new seed for each epoch."""
    return {"text": [reformat(text, [*KINDS], Random(f"{seed}/{text}")) for text in batch["text"]]}


def drill_batch(batch: Batch, *, per_fact: int = 3, seed: int = 0) -> dict[str, list[str]]:
    """Turn rows with `text`, and perhaps `title`, into rows with `question` and `answer`.

    The small writer words each fact, and the seed draws `per_fact` of its wordings.
    """
    texts = batch["text"]
    documents = list(map(Document, texts, batch.get("title", [None] * len(texts))))
    drawn: list[Item] = []
    written = SmallWriter(Progress(quiet=True)).write(documents, [])
    for document, items in zip(documents, written, strict=True):
        rng = Random(f"{seed}/{document.title}/{document.text}")
        for wordings in wordings_by_fact(items):
            drawn += islice(cycle(rng.sample(wordings, len(wordings))), per_fact)
    return {
        "question": [each.question for each in drawn],
        "answer": [each.answer for each in drawn],
    }
