"""Choose and load the small pretrained models that answering uses, or do without them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import get_hf_file_metadata, hf_hub_url
from numpy.typing import NDArray
from transformers import (
    AutoModel,
    AutoModelForQuestionAnswering,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    BatchEncoding,
)

from factloom.console import Progress
from factloom.model.cpu_products import use_faster_products
from factloom.model.devices import find_device
from factloom.model.hub import quiet_transformers
from factloom.read.corpus import Document
from factloom.read.words import FUNCTION_WORDS, words

EMBEDDER_VARIABLE, READER_VARIABLE = "FACTLOOM_EMBEDDER", "FACTLOOM_READER"
ENTAILER_VARIABLE, ENTAILER = "FACTLOOM_ENTAILER", "cross-encoder/nli-deberta-v3-small"
ENGLISH = "sentence-transformers/all-MiniLM-L6-v2", "deepset/tinyroberta-squad2"
MULTILINGUAL = (
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "deepset/xlm-roberta-base-squad2",
)
_NONE = "none"
_MOST_TOKENS = 512
_SECONDS_FOR_THE_HUB = 5
# Less those that other languages have too. The rest are a quarter or more of English prose.
_ENGLISH_WORDS = FUNCTION_WORDS.difference("a an as do i in is me no so".split())
_LEAST_ENGLISH_SHARE = 0.1
_SAMPLED_CHARACTERS = 5000

Vectors = NDArray[np.float32]

_unavailable: set[str] = set()
"""Each is tried, and told of, once in a process."""


@dataclass(frozen=True)
class Encoder:
    name: str
    tokenizer: Any
    network: Any

    @torch.inference_mode()
    def run(self, *texts: str | list[str]) -> tuple[BatchEncoding, Any]:
        """A text, a pair of them, or a batch of either."""
        longest = min(_MOST_TOKENS, self.tokenizer.model_max_length)
        tokens = self.tokenizer(
            *texts,
            padding=True,
            truncation=True,
            max_length=longest,
            split_special_tokens=True,
            return_tensors="pt",
        )
        return tokens, self.network(**tokens.to(self.network.device))


def embed(embedder: Encoder, texts: list[str]) -> Vectors:
    """For each text, the mean of its tokens' states, at a length of 1."""
    tokens, output = embedder.run(texts)
    sums = (output.last_hidden_state * tokens["attention_mask"][..., None]).sum(1)
    vectors: Vectors = torch.nn.functional.normalize(sums).cpu().numpy()
    return vectors


@lru_cache(maxsize=4)
def embed_one(embedder: Encoder, text: str) -> Vectors:
    vector: Vectors = embed(embedder, [text])[0]
    return vector


def names_for(documents: Sequence[Document]) -> tuple[str, str]:
    """The embedder and the reader that suit their language, unless the environment names others."""
    sample = [word for each in documents for word in words(each.text[:_SAMPLED_CHARACTERS])]
    is_english = sum(word in _ENGLISH_WORDS for word in sample) > _LEAST_ENGLISH_SHARE * len(sample)
    embedder, reader = ENGLISH if is_english else MULTILINGUAL
    return os.environ.get(EMBEDDER_VARIABLE) or embedder, os.environ.get(READER_VARIABLE) or reader


def load_encoders(embedder: str, reader: str, progress: Progress) -> list[Encoder | None]:
    """Each in its place, or None if it cannot be had."""
    return [
        _if_available(embedder, AutoModel, EMBEDDER_VARIABLE, progress),
        _if_available(reader, AutoModelForQuestionAnswering, READER_VARIABLE, progress),
    ]


def load_entailer(progress: Progress) -> Encoder | None:
    name = os.environ.get(ENTAILER_VARIABLE) or ENTAILER
    return _if_available(name, AutoModelForSequenceClassification, ENTAILER_VARIABLE, progress)


def _if_available(name: str, kind: Any, variable: str, progress: Progress) -> Encoder | None:
    if name == _NONE or name in _unavailable:
        return None
    try:
        return _load_or_fetch(name, kind, progress)
    except Exception as error:  # Each library on the way has errors of its own.
        _unavailable.add(name)
        cause = str(error).strip().split("\n")[0] or type(error).__name__
    # Even when quiet, since the scores would otherwise pass for those of the models.
    Progress().say(
        f"Words alone stand in for {name}, which could not be loaded. {variable} can name a "
        f"folder that holds a copy. The cause: {cause}"
    )
    return None


def _load_or_fetch(name: str, kind: Any, progress: Progress) -> Encoder:
    try:
        return _load(name, kind, local_files_only=True)
    except (OSError, ValueError):
        if Path(name).exists() or Path(name).is_absolute() or name.startswith("."):
            raise
    # A download tries again and again, so one short request first finds out if there is a network.
    get_hf_file_metadata(hf_hub_url(name, "config.json"), timeout=_SECONDS_FOR_THE_HUB)
    progress.say(f"Downloading {name}, to answer with.")
    return _load(name, kind)


def _load(name: str, kind: Any, **options: bool) -> Encoder:
    with torch.random.fork_rng(devices=[]), quiet_transformers():
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False, **options)
        network, loaded = kind.from_pretrained(
            name, dtype=torch.float32, trust_remote_code=False, output_loading_info=True, **options
        )
    if missing := sorted(each for each in loaded["missing_keys"] if "pooler" not in each):
        raise TypeError(f"{name} lacks weights that this job needs, such as {missing[0]}.")
    use_faster_products(network)
    return Encoder(name, tokenizer, network.to(find_device()).eval())
