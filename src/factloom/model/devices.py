"""Choose the device, and say what it can do."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from pathlib import Path

import psutil
import torch

from factloom.console import counted
from factloom.errors import UserError
from factloom.model import processes

CPU_MODEL = "HuggingFaceTB/SmolLM2-135M"
_asked_for = ContextVar("device", default="auto")
_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def find_device() -> torch.device:
    """This process's device. If a launcher started several processes, they meet here."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    kinds, asked = [*filter(present.get, present), "cpu"], _asked_for.get()
    if asked not in ("auto", *kinds):
        raise UserError(f'--device is auto or {" or ".join(kinds)} on this machine, not "{asked}".')
    device = torch.device(kinds[0] if asked == "auto" else asked)
    processes.join(device)
    return device


@contextmanager
def using_device(kind: str) -> Iterator[torch.device]:
    """Meanwhile every model goes there: the student, the writer and those of search."""
    previous = _asked_for.set(kind)
    try:
        yield find_device()
    finally:
        _asked_for.reset(previous)


def total_memory(device: torch.device) -> int:
    """Bytes for one process. Unlike free memory, it is the same when a run is resumed."""
    if device.type == "cuda":
        return int(torch.cuda.get_device_properties(device).total_memory)
    if device.type == "mps":
        return torch.mps.recommended_max_memory()
    total = min([int(psutil.virtual_memory().total), *_container_limits()])
    return total // int(os.environ.get("LOCAL_WORLD_SIZE", "1"))


def _container_limits() -> Iterator[int]:
    """Those of this process's control groups, of either version, and of the groups above them."""
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else ():
        _, kind, path = line.split(":", 2)
        for group in (Path(path), *Path(path).parents) if kind in ("", "memory") else ():
            name = "memory.limit_in_bytes" if kind else "memory.max"
            with suppress(OSError, ValueError):  # It is out of sight, or says "max".
                yield int((_GROUPS / kind / group.relative_to("/") / name).read_text())


def free_memory(device: torch.device) -> int:
    """Other programs may hold a part of a GPU. Elsewhere the system makes room."""
    return torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else total_memory(device)


def describe_device(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return (
        "Apple GPU"
        if device.type == "mps"
        else f"CPU ({counted(torch.get_num_threads(), 'thread')})"
    )


def send(tensor: torch.Tensor, device: torch.device) -> torch.Tensor:
    """Copy to the device. With CUDA there is no need to wait for it."""
    return tensor.to(device, non_blocking=device.type == "cuda")


def fetch(tensor: torch.Tensor) -> Callable[[], list[float]]:
    """Begin a copy to the host. The result waits for that copy, and for nothing queued later."""
    copy = tensor.to("cpu", non_blocking=tensor.is_cuda)
    copied = (torch.cuda if tensor.is_cuda else torch.cpu).Event()
    copied.record()

    def read() -> list[float]:
        copied.synchronize()
        return copy.tolist()

    return read


def autocast(device: torch.device, *, on_cpu: bool = False) -> AbstractContextManager[None]:
    """bf16 arithmetic on a GPU that has it. Weights stay fp32: small updates vanish in bf16."""
    enabled = on_cpu if device.type == "cpu" else has_bf16(device)
    return torch.autocast(device.type, dtype=torch.bfloat16) if enabled else nullcontext()


@contextmanager
def quick_products(*, on_cpu: bool) -> Iterator[None]:
    """Multiply fp32 matrices roughly: in TF32 on a CUDA GPU, and in bf16 `on_cpu`."""
    matmul = torch.backends.cuda.matmul
    usual, matmul.fp32_precision = matmul.fp32_precision, "tf32"
    try:
        with autocast(torch.device("cpu"), on_cpu=on_cpu):
            yield
    finally:
        matmul.fp32_precision = usual


def cpu_has_bf16() -> bool:
    """Whether the processor has instructions for it. Emulated bf16 is far slower than fp32."""
    return torch.cpu._is_avx512_bf16_supported()


def has_bf16(device: torch.device) -> bool:
    return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
