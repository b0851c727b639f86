"""How fast this machine runs a model, from a brief measure and the model's size."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import torch

from factloom.model.devices import cpu_has_bf16, describe_device, has_bf16
from factloom.read.files import cache_folder
from factloom.run import atomic

_NOTABLY_FASTER = 1.25
_OPERATIONS_TO_READ, _OPERATIONS_TO_TRAIN = 2, 3.2  # For a weight and a token. Some are frozen.
# However few its rows, a pass takes a CPU through all the weights, and a GPU through all its calls.
_IDLE_ROWS_ON_A_CPU, _SECONDS_A_PASS_ON_A_GPU = 30, 0.03
_PASSES_AN_UPDATE = 4
_OPERATIONS_TO_PIN = 8  # For a weight and a direction: two products, before the update and after.
_DECODING_OVER_READING = 1.3  # Each token also costs its logits.


@dataclass(frozen=True)
class Speed:
    """Each method gives seconds."""

    weights: float
    device: torch.device
    operations_per_second: float

    def training(self, tokens: float) -> float:
        return tokens * _OPERATIONS_TO_TRAIN * self.weights / self.operations_per_second

    def updates(self, steps: int) -> float:
        """What steps cost beside their tokens: the optimizer, and a GPU's calls."""
        return steps * _PASSES_AN_UPDATE * self.decoding(0, 1)

    def pinning(self, directions: float) -> float:
        """In one step."""
        return directions * _OPERATIONS_TO_PIN * self.weights / self.operations_per_second

    def reading(self, tokens: float) -> float:
        return tokens * _OPERATIONS_TO_READ * self.weights / self.operations_per_second

    def decoding(self, rows: float, length: float) -> float:
        """One batch, in which each row gains `length` tokens."""
        on_cpu = self.device.type == "cpu"
        idle = self.reading(_IDLE_ROWS_ON_A_CPU) if on_cpu else _SECONDS_A_PASS_ON_A_GPU
        return length * (idle + _DECODING_OVER_READING * self.reading(rows))


@cache
def training_rate(device: torch.device) -> float:
    """The operations a second that training can be expected to reach."""
    on_cpu = device.type == "cpu"
    in_bf16 = cpu_has_bf16() if on_cpu else has_bf16(device)
    # The faster the products, the more of a step goes to everything else.
    share = (0.4 if in_bf16 else 0.85) if on_cpu else 0.25
    dtype = torch.bfloat16 if in_bf16 else torch.float32
    measured = matrix_rate(device, dtype, *((1024, 1) if on_cpu else (4096, 4)))
    return share * _steadied(f"{describe_device(device)}, {dtype}", measured)


def matrix_rate(device: torch.device, dtype: torch.dtype, size: int, repeats: int) -> float:
    """Operations a second: the best of several products of random matrices."""
    one, other = torch.randn(2, size, size, generator=torch.Generator()).to(device, dtype)
    seconds = []
    for _ in range(4):
        started = time.perf_counter()
        for _ in range(repeats):
            product = one @ other.T
        product[0, 0].item()  # Waits for a GPU.
        seconds.append(time.perf_counter() - started)
    return repeats * 2 * size**3 / min(seconds)


def _steadied(machine: str, measured: float) -> float:
    """Keep to an earlier measure, so that noise or a busy moment does not change the model."""
    file = cache_folder() / "matrix-rates.json"
    rates: dict[str, float] = {}
    with suppress(OSError, ValueError, TypeError, AttributeError):
        rates = {key: float(rate) for key, rate in json.loads(file.read_bytes()).items()}
    if measured > _NOTABLY_FASTER * rates.get(machine, 0):
        rates[machine] = measured
        with suppress(OSError):
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            atomic.write_text(file, json.dumps(rates))
    return rates[machine]
