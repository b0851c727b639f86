"""Choose and load the two small pretrained models of search, or do without them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import get_hf_file_metadata, hf_hub_url
from transformers import AutoModel, AutoModelForQuestionAnswering, AutoTokenizer, BatchEncoding

from factloom.console import Narrator
from factloom.data.corpus import Document
from factloom.data.words import words
from factloom.models.cpu_products import use_faster_products
from factloom.models.devices import find_device
from factloom.models.loading import quiet_transformers

EMBEDDER_VARIABLE, READER_VARIABLE = "FACTLOOM_EMBEDDER", "FACTLOOM_READER"
ENGLISH = "sentence-transformers/all-MiniLM-L6-v2", "deepset/tinyroberta-squad2"
MULTILINGUAL = (
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "deepset/xlm-roberta-base-squad2",
)
_NONE = "none"
_MOST_TOKENS = 512
_SECONDS_FOR_THE_HUB = 5
# These are a tenth to a fifth of English prose, and rare in other languages.
_ENGLISH_WORDS = frozenset("the and of to that with by from this it are you not or be".split())
_LEAST_ENGLISH_SHARE = 0.06
_SAMPLED_CHARACTERS = 5000

_unavailable: set[str] = set()
"""Each is tried, and told of, once in a process."""


@dataclass(frozen=True)
class Encoder:
    name: str
    tokenizer: Any
    network: Any

    @torch.inference_mode()
    def run(self, *texts: str) -> tuple[BatchEncoding, Any]:
        """One text or pair at a time: that wastes no padding, and no answer depends on another."""
        longest = min(_MOST_TOKENS, self.tokenizer.model_max_length)
        tokens = self.tokenizer(
            *texts,
            truncation=True,
            max_length=longest,
            split_special_tokens=True,
            return_tensors="pt",
        )
        return tokens, self.network(**tokens.to(self.network.device))


def names_for(documents: Sequence[Document]) -> tuple[str, str]:
    """The embedder and the reader that suit their language, unless the environment names others."""
    sample = [word for each in documents for word in words(each.text[:_SAMPLED_CHARACTERS])]
    is_english = sum(word in _ENGLISH_WORDS for word in sample) > _LEAST_ENGLISH_SHARE * len(sample)
    embedder, reader = ENGLISH if is_english else MULTILINGUAL
    return os.environ.get(EMBEDDER_VARIABLE) or embedder, os.environ.get(READER_VARIABLE) or reader


def load_encoders(embedder: str, reader: str, narrator: Narrator) -> list[Encoder | None]:
    """Each in its place, or None if it cannot be had."""
    loaded: list[Encoder | None] = [None, None]
    failures = {}
    for place, (name, kind) in enumerate(
        [(embedder, AutoModel), (reader, AutoModelForQuestionAnswering)]
    ):
        if name != _NONE and name not in _unavailable:
            try:
                loaded[place] = _load_or_fetch(name, kind, narrator)
            except Exception as error:  # Each library on the way has errors of its own.
                failures[name] = str(error).strip().split("\n")[0] or type(error).__name__
    if failures:
        _unavailable.update(failures)
        # Even when quiet, since the scores would otherwise pass for those of the models.
        Narrator().say(
            f"Search {'does without' if any(loaded) else 'uses words alone, for want of'} "
            f"{' and '.join(failures)}, which could not be loaded. {EMBEDDER_VARIABLE} and "
            f"{READER_VARIABLE} can each name a folder that holds a copy. "
            f"The cause: {next(iter(failures.values()))}"
        )
    return loaded


def _load_or_fetch(name: str, kind: Any, narrator: Narrator) -> Encoder:
    try:
        return _load(name, kind, local_files_only=True)
    except (OSError, ValueError):
        if Path(name).exists() or Path(name).is_absolute() or name.startswith("."):
            raise
    # A download tries again and again, so one short request first finds out if there is a network.
    get_hf_file_metadata(hf_hub_url(name, "config.json"), timeout=_SECONDS_FOR_THE_HUB)
    narrator.say(f"Downloading {name}, for search.")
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
