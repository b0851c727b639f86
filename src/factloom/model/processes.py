"""The processes that `torchrun` or `accelerate launch` started. Alone, each call is trivial.

Every process makes the same calls in the same order. Only the first one writes files.
"""

import atexit
import os
from collections.abc import Callable
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import distributed

from factloom.errors import TrainingError, UserError

T = TypeVar("T")

_PATIENCE = timedelta(hours=2)  # The others wait while the first one saves a large model.


def join(device: torch.device) -> None:
    """Meet the other processes, if a launcher started any."""
    if int(os.environ.get("WORLD_SIZE", "1")) > 1 and not distributed.is_initialized():
        # Under `accelerate launch --use_fsdp`, transformers would load only the first's weights.
        os.environ.pop("FSDP_CPU_RAM_EFFICIENT_LOADING", None)
        if device.type == "cuda":
            torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
        backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
        distributed.init_process_group(backend, timeout=_PATIENCE)
        atexit.register(distributed.destroy_process_group)


def count() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def gather(value: T) -> list[T]:
    """Every process's value, in the order of their ranks."""
    values: list[Any] = [value] * count()
    if count() > 1:
        distributed.all_gather_object(values, value)
    return values


def total(value: torch.Tensor) -> torch.Tensor:
    if count() > 1:
        distributed.all_reduce(value)
    return value


def on_first(action: Callable[..., T], *arguments: Any, **keywords: Any) -> T:
    """Act in the first process alone. All wait for it, and all get its result or its error."""
    if count() == 1:
        return action(*arguments, **keywords)
    outcome: list[Any] = [None, None]
    if rank() == 0:
        try:
            outcome[0] = action(*arguments, **keywords)
        except (UserError, TrainingError, OSError) as error:
            outcome[1] = error
    distributed.broadcast_object_list(outcome, src=0)
    if outcome[1]:
        raise outcome[1]
    result: T = outcome[0]
    return result
