"""Choose the device, and a model that suits it."""

from contextlib import AbstractContextManager

import torch

from factloom.console import counted

CPU_MODEL = "HuggingFaceTB/SmolLM2-135M"
# Full training with SAM takes 20 bytes a parameter. The rest of each figure is for activations.
_MODELS_BY_FREE_GIB = (
    (42, "Qwen/Qwen3-1.7B-Base"),
    (18, "Qwen/Qwen3-0.6B-Base"),
    (10, "HuggingFaceTB/SmolLM2-360M"),
    (0, CPU_MODEL),
)


def find_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def describe_device(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return (
        "Apple GPU"
        if device.type == "mps"
        else f"CPU ({counted(torch.get_num_threads(), 'thread')})"
    )


def default_model(device: torch.device) -> str:
    """The largest of a few open base models whose full training fits the device."""
    if device.type == "cpu":
        return CPU_MODEL
    if device.type == "cuda":
        free = torch.cuda.mem_get_info(device)[0]
    else:
        free = torch.mps.recommended_max_memory()
    return next(name for gib, name in _MODELS_BY_FREE_GIB if free >= gib * 2**30)


def autocast(device: torch.device) -> AbstractContextManager[None]:
    """bf16 arithmetic on a GPU that has it. Weights stay fp32: small updates vanish in bf16."""
    native = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast(device.type, dtype=torch.bfloat16, enabled=native)
