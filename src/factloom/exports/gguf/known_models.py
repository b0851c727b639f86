"""Convert the families of the default models to GGUF, with nothing to fetch."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import torch
from gguf import GGMLQuantizationType as Kind
from gguf import TokenType
from safetensors import safe_open
from transformers import GPT2Tokenizer, PreTrainedTokenizerBase, Qwen2Tokenizer

from factloom.errors import TrainingError
from factloom.exports.gguf.files import Fields, Tensor, write
from factloom.model.loading import ModelSource

_ARCHITECTURES = {
    "llama": gguf.MODEL_ARCH.LLAMA,
    "qwen2": gguf.MODEL_ARCH.QWEN2,
    "qwen3": gguf.MODEL_ARCH.QWEN3,
}
_SPLITTINGS = {"gpt-2": GPT2Tokenizer, "qwen2": Qwen2Tokenizer}
"""llama.cpp's names for ways to split text into words, each with a tokenizer that does so."""
_UNUSUAL = ("attention_bias", "mlp_bias", "sliding_window")


def is_known(source: ModelSource) -> bool:
    """Whatever differs from the plain form of these families is left to llama.cpp's converter."""
    config = source.config
    return (
        config.model_type in _ARCHITECTURES
        and config.hidden_act == "silu"
        and config.rope_parameters["rope_type"] == "default"
        and not any(getattr(config, key, None) for key in _UNUSUAL)
        and _splitting(source.tokenizer.backend) is not None
    )


def convert_known(source: ModelSource, folder: Path, file: Path, fields: Fields) -> None:
    config = source.config
    architecture = _ARCHITECTURES[config.model_type]
    writer = gguf.GGUFWriter(file, gguf.MODEL_ARCH_NAMES[architecture])
    writer.add_type(gguf.GGUFType.MODEL)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    _add_shape(writer, config)
    _add_vocabulary(writer, source.tokenizer.backend, config.vocab_size)
    gguf.SpecialVocab(folder, load_merges=True, n_vocab=config.vocab_size).add_to_gguf(writer)
    write(writer, fields, _tensors(folder, config, architecture))


def _splitting(tokenizer: PreTrainedTokenizerBase) -> str | None:
    def steps(described: dict[str, Any]) -> list[dict[str, Any]]:
        whole = described["pre_tokenizer"] or {}
        return [step | {"trim_offsets": None} for step in whole.get("pretokenizers", [whole])]

    if not hasattr(tokenizer, "backend_tokenizer"):
        return None
    own = json.loads(tokenizer.backend_tokenizer.to_str())
    plain_pairs = own["model"]["type"] == "BPE" and not own["model"].get("ignore_merges")
    if plain_pairs and own["normalizer"] in (None, {"type": "NFC"}):
        for name, kind in _SPLITTINGS.items():
            if steps(own) == steps(json.loads(kind().backend_tokenizer.to_str())):
                return name
    return None


def _add_shape(writer: gguf.GGUFWriter, config: Any) -> None:
    head = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_key_length(head)
    writer.add_value_length(head)
    writer.add_rope_dimension_count(head)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_vocab_size(config.vocab_size)


def _add_vocabulary(writer: gguf.GGUFWriter, tokenizer: PreTrainedTokenizerBase, size: int) -> None:
    """A model may have more rows than its tokenizer has tokens."""
    texts = {token: text for text, token in tokenizer.get_vocab().items()}
    kinds = dict.fromkeys(texts, TokenType.NORMAL)
    for token, added in tokenizer.added_tokens_decoder.items():
        kinds[token] = TokenType.CONTROL if added.special else TokenType.USER_DEFINED
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(str(_splitting(tokenizer)))
    if tokenizer.backend_tokenizer.normalizer:
        writer.add_bool("tokenizer.ggml.normalizer.nfc", True)
    writer.add_token_list([texts.get(token, f"[PAD{token}]") for token in range(size)])
    writer.add_token_types([kinds.get(token, TokenType.UNUSED) for token in range(size)])


def _tensors(folder: Path, config: Any, architecture: gguf.MODEL_ARCH) -> Iterator[Tensor]:
    names = gguf.get_tensor_name_map(architecture, config.num_hidden_layers)
    heads = {"q_proj": config.num_attention_heads, "k_proj": config.num_key_value_heads}
    for file in sorted(folder.glob("*.safetensors")):
        with safe_open(file, "pt") as stored:
            for key in stored.keys():  # noqa: SIM118 - it is no dict.
                weights, layer = stored.get_tensor(key), key.split(".")[-2]
                if not (name := names.get_name(key, try_suffixes=(".weight", ".bias"))):
                    raise TrainingError(f"GGUF has no place for the weights {key}.")
                if architecture == gguf.MODEL_ARCH.LLAMA and layer in heads:
                    weights = _in_pairs(weights, heads[layer])
                if weights.ndim > 1:
                    yield name, weights.half().numpy(), Kind.F16
                else:
                    yield name, weights.float().numpy(), Kind.F32


def _in_pairs(rows: torch.Tensor, heads: int) -> torch.Tensor:
    """transformers rotates row n of a head with that of its other half, and llama.cpp with n+1."""
    return torch.unflatten(rows, 0, (heads, 2, -1)).transpose(1, 2).flatten(0, 2)
