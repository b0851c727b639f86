"""Adapters in peft's format: one that a user starts from, and the one that a LoRA run keeps."""

import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from safetensors.torch import save_file
from transformers import PreTrainedModel
from transformers.utils import find_adapter_config_file

from factloom.errors import UserError
from factloom.read.files import read_text

KEPT_ADAPTER = "adapter"
"""The folder, inside that of a model which LoRA made, that holds the adapter by itself."""
_SETTINGS, _WEIGHTS = "adapter_config.json", "adapter_model.safetensors"


@dataclass(frozen=True)
class Adapter:
    config: Any
    tensors: dict[str, torch.Tensor]

    def save(self, folder: Path) -> None:
        self.config.save_pretrained(str(folder))
        save_file(self.tensors, folder / _WEIGHTS, {"format": "pt"})


def copy_adapter(network: PreTrainedModel, base: str) -> Adapter:
    """The network's LoRA matrices, as peft would save them for the model named `base`."""
    import peft  # It takes a second to import, and most runs do not need it.

    config = replace(
        network.peft_config["default"],
        base_model_name_or_path=str(Path(base).resolve()) if Path(base).exists() else base,
        task_type="SEQ_2_SEQ_LM" if network.config.is_encoder_decoder else "CAUSAL_LM",
        inference_mode=True,
    )
    tensors = peft.get_peft_model_state_dict(network, save_embedding_layers=False)
    return Adapter(config, {f"base_model.model.{key}": each.cpu() for key, each in tensors.items()})


def base_under(name: str) -> str | None:
    """The model that an adapter belongs on, which may share its folder. None for a plain model."""
    settings = find_adapter_config_file(name)
    if settings is None or Path(name, "config.json").exists():
        return settings and name
    base = json.loads(read_text(Path(settings))).get("base_model_name_or_path")
    if not base:
        raise UserError(
            f"{name} is an adapter that names no base model. Set base_model_name_or_path in its "
            f"{_SETTINGS}."
        )
    return str(base)


@contextmanager
def without_adapter(name: str) -> Iterator[str]:
    """A name that loads the base alone: transformers attaches any adapter that lies beside it."""
    if not Path(name, _SETTINGS).exists():
        yield name
        return
    with TemporaryDirectory() as view:
        for file in Path(name).resolve().iterdir():
            if file.name != _SETTINGS:
                Path(view, file.name).symlink_to(file)
        yield view


@torch.no_grad()
def merge_adapter(network: PreTrainedModel, name: str) -> PreTrainedModel:
    """Return a plain model that predicts as `network` does under the adapter."""
    import peft

    row = torch.arange(1, 9)[None]
    inputs = {"input_ids": row}
    if network.config.is_encoder_decoder:
        inputs["decoder_input_ids"] = row
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("error", ".*missing adapter keys")
            adapted = peft.PeftModel.from_pretrained(network, name, torch_device="cpu").eval()
    except (RuntimeError, ValueError, KeyError, TypeError, UserWarning) as error:
        cause = " ".join(str(error).split())[:300]
        raise UserError(f"The adapter {name} does not fit its base model: {cause}") from None
    if not hasattr(adapted, "merge_and_unload"):
        raise UserError(
            f"The adapter {name} is of a kind ({adapted.active_peft_config.peft_type.value}) that "
            "cannot be merged into a model's weights. Give its base model, or a LoRA adapter."
        )
    expected = adapted.get_base_model()(**inputs).logits.float()
    merged: PreTrainedModel = adapted.merge_and_unload()
    rounding = 1e-3 if merged.dtype == torch.float32 else 0.1
    if torch.dist(merged(**inputs).logits.float(), expected) > rounding * expected.norm():
        raise UserError(
            f"The adapter {name} gives other predictions once it is merged into its base. "
            "Give a whole model instead."
        )
    return merged.requires_grad_(True)
