"""Restate a saved model's settings, so that tools built on transformers 4 read it as 5 does."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

Settings = dict[str, Any]


def restate_settings(folder: Path) -> None:
    _rewrite(folder / "config.json", _restate_model)
    _rewrite(folder / "tokenizer_config.json", _restate_tokenizer)


def _rewrite(path: Path, restate: Callable[[Settings], None]) -> None:
    settings = json.loads(path.read_bytes())
    restate(settings)
    path.write_text(json.dumps(settings, indent=2) + "\n", encoding="utf-8")


def _restate_model(config: Settings) -> None:
    """transformers 4 ignores `rope_parameters`, and silently takes its own base instead."""
    if "text_config" in config:
        _restate_model(config["text_config"])
    rope = config.get("rope_parameters") or {}
    if "full_attention" in rope:  # Gemma 3 has a base for each kind of layer.
        if sliding := rope.get("sliding_attention"):
            config["rope_local_base_freq"] = sliding["rope_theta"]
        rope = rope["full_attention"]
    lifted = {key: rope[key] for key in ("rope_theta", "partial_rotary_factor") if key in rope}
    config.update(lifted)
    if config.get("model_type") == "gpt_neox":
        config["rotary_emb_base"] = rope["rope_theta"]
        config["rotary_pct"] = rope["partial_rotary_factor"]
    if config.get("model_type") == "phi3" and "long_factor" in rope:  # It takes no other keys.
        factors = {key: rope[key] for key in ("short_factor", "long_factor")}
        config["rope_scaling"] = {"type": "longrope", **factors}
    elif rope.get("rope_type", "default") != "default":
        config["rope_scaling"] = {key: value for key, value in rope.items() if key not in lifted}


def _restate_tokenizer(config: Settings) -> None:
    if config.get("tokenizer_class") == "TokenizersBackend":
        config["tokenizer_class"] = "PreTrainedTokenizerFast"
    if isinstance(config.get("extra_special_tokens"), list):
        config["additional_special_tokens"] = config.pop("extra_special_tokens")
