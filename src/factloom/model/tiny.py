"""Models with random weights: to train from scratch, or to prove the wiring with no download."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from tokenizers import ByteLevelBPETokenizer
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    PreTrainedTokenizerFast,
)

from factloom.model.hub import quiet_transformers

_END = "<|endoftext|>"


def write_tiny_model(
    folder: Path, texts: Iterable[str], architecture: str = "llama", **settings: Any
) -> None:
    """Save a two-layer model, with a tokenizer fitted to `texts`. The same call gives the same."""
    write_untrained_model(folder, fit_tokenizer(texts, 640), architecture, seed=0, **settings)


def fit_tokenizer(texts: Iterable[str], size: int) -> PreTrainedTokenizerFast:
    pieces = ByteLevelBPETokenizer()
    pieces.train_from_iterator(texts, vocab_size=size, special_tokens=[_END], show_progress=False)
    return PreTrainedTokenizerFast(tokenizer_object=pieces, bos_token=_END, eos_token=_END)


def write_untrained_model(
    folder: Path, tokenizer: PreTrainedTokenizerFast, architecture: str, seed: int, **settings: Any
) -> None:
    shape = {
        "vocab_size": len(tokenizer),
        "hidden_size": 32,
        "intermediate_size": 64,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "num_key_value_heads": 2,
        "max_position_embeddings": 2048,
        "bos_token_id": 0,
        "eos_token_id": 0,
        "pad_token_id": None,
    }
    config = AutoConfig.for_model(architecture, **(shape | settings))
    kind = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
    with torch.random.fork_rng(devices=[]), quiet_transformers():
        torch.manual_seed(seed)
        kind.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
