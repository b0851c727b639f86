"""Quantised checkpoints: weights that were rounded to a few bits cannot take small updates."""

import json
import re
from pathlib import Path
from typing import Any

from huggingface_hub import metadata_load
from transformers import PreTrainedConfig
from transformers.quantizers import AutoQuantizationConfig

from factloom.errors import UserError
from factloom.model.hub import optional_file

# Some makers publish no other form, and transformers unpacks these by itself.
_UNPACKED = ("mxfp4", "fp8")
_SUFFIX = re.compile(
    r"[-_.](unsloth-bnb|awq|gptq|bnb|gguf|mlx|exl\d|int[48]|[2-8]-?bits?|nf4|(nv)?fp[48]"
    r"|w\d+a\d+|quanti[sz]ed|q\d_)(?![a-z0-9]{2}).*",
    re.IGNORECASE,
)


def loading_options(name: str, config: PreTrainedConfig) -> dict[str, Any]:
    """What `from_pretrained` needs to give ordinary weights. Refuse a model that has none."""
    settings = getattr(config, "quantization_config", None) or getattr(
        config.get_text_config(), "quantization_config", None
    )
    if not settings:
        return {}
    method = settings.get("quant_method", "a few bits")
    if method not in _UNPACKED:
        raise refusal(name, method)
    unpacking = AutoQuantizationConfig.from_dict(settings | {"dequantize": True})
    return {"quantization_config": unpacking}


def refusal(name: str, method: str) -> UserError:
    original = _original(name)
    which = f", which seems to be {original}" if original else ""
    return UserError(
        f"{name} is quantised ({method}), and factloom needs unquantised weights. Use the model "
        f"that it was made from{which}. You can quantise the result when you export it."
    )


def _original(name: str) -> str | None:
    """By its model card, or its config, or else its name."""
    card, config = (optional_file(name, each) for each in ("README.md", "config.json"))
    try:
        listed = (metadata_load(card) or {}).get("base_model") if card else None
    except Exception:  # A card is free text, and only a hint.
        listed = None
    saved_from = json.loads(config.read_bytes()).get("_name_or_path") if config else None
    for hint in (listed[0] if isinstance(listed, list) and listed else listed, saved_from):
        if isinstance(hint, str) and re.fullmatch(r"\w[\w.-]*/[\w.-]+", hint) and hint != name:
            return _SUFFIX.sub("", hint)
    own = Path(name).name  # Its owner is often not the one who made the original.
    return _SUFFIX.sub("", own) if _SUFFIX.search(own) else None
