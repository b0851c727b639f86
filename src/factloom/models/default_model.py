"""The model that is taught when none is named: the largest that suits the machine and the text."""

import json
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import torch

from factloom.console import Narrator, duration
from factloom.data.cache import cache_folder
from factloom.data.corpus import Document
from factloom.errors import UserError
from factloom.models import processes
from factloom.models.devices import CPU_MODEL, cpu_has_bf16, describe_device, has_bf16, total_memory
from factloom.models.loading import open_model
from factloom.run import atomic

_LONGEST_SECONDS = 20 * 60
_TIMES_THE_TOKENS = 90  # What the default recipe trains on, for each token of the documents.
_FEWEST_TOKENS = 60_000  # However short the documents, a run takes its least number of steps.
_OPERATIONS_A_WEIGHT = 4.5  # For a token. It would be 6 if no weight were frozen.
_NOTABLY_FASTER = 1.25


@dataclass(frozen=True)
class _Student:
    name: str
    weights: float
    gib: int
    """Full training with SAM takes 20 bytes a weight. The rest is for activations."""


_STUDENTS = (
    _Student(CPU_MODEL, 135e6, 0),
    _Student("HuggingFaceTB/SmolLM2-360M", 362e6, 10),
    _Student("Qwen/Qwen3-0.6B-Base", 596e6, 18),
    _Student("Qwen/Qwen3-1.7B-Base", 1721e6, 42),
)


def default_model(device: torch.device, documents: Iterable[Document], narrator: Narrator) -> str:
    """Say which model it is, and why."""
    tokens = max(_FEWEST_TOKENS, _TIMES_THE_TOKENS * sum(_rough_tokens(d.text) for d in documents))
    seconds_a_weight = tokens * _OPERATIONS_A_WEIGHT / (training_rate(device) * processes.count())
    memory = torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else total_memory(device)

    def obstacle(student: _Student) -> str | None:
        if memory < student.gib * 2**30:
            return f"needs {student.gib} GiB of memory"
        if (seconds := student.weights * seconds_a_weight) > _LONGEST_SECONDS:
            return f"would train for roughly {duration(seconds)} here"
        try:
            open_model(student.name)
        except UserError:
            return "could not be downloaded"
        return None

    why = "the largest of the defaults"
    for chosen in reversed(_STUDENTS):
        if chosen is _STUDENTS[0] or not (found := obstacle(chosen)):
            break
        why = f"since {chosen.name} {found}"
    narrator.say(f"The model is {chosen.name}, {why}. --model chooses another.")
    return chosen.name


def training_rate(device: torch.device) -> float:
    """The operations a second that training can be expected to reach."""
    on_cpu = device.type == "cpu"
    in_bf16 = cpu_has_bf16() if on_cpu else has_bf16(device)
    # The faster the products, the more of a step goes to everything else.
    share = (0.4 if in_bf16 else 0.7) if on_cpu else 0.25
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


def _rough_tokens(text: str) -> float:
    """No tokenizer is chosen yet. These models take four ASCII bytes to a token, or two others."""
    plain = len(text.encode("ascii", "ignore"))
    return plain / 4 + (len(text.encode()) - plain) / 2
