"""What `--writer auto` stands for: the best writer that this machine runs in reasonable time."""

import os
from collections.abc import Sequence

from factloom.console import Narrator, duration
from factloom.data.corpus import Document
from factloom.errors import UserError
from factloom.material.rules.writer import RulesWriter

WRITER_VARIABLE = "FACTLOOM_WRITER"
LOCAL_WRITER = "ibm-granite/granite-3.3-2b-instruct"
_GIB_NEEDED = 11
_LONGEST_SECONDS = 3600
_THREAD_SECONDS_A_BYTE, _MOST_USEFUL_THREADS = 0.3, 16
_GPU_SECONDS_A_BYTE = {"cuda": 0.004, "mps": 0.02}  # Guesses: no writer has run on a GPU.
_FEWEST_WEIGHTS_TO_ANSWER = 5e7


def choose_writer(documents: Sequence[Document], taught: str | None, narrator: Narrator) -> str:
    """Say which writer it is and why, unless the user's environment names one."""
    if named := os.environ.get(WRITER_VARIABLE):
        return named
    if obstacle := _obstacle(documents, taught):
        narrator.say(
            f"Rules for English will write the questions, since {obstacle}. "
            "A model as --writer, or an endpoint as --writer MODEL@URL, teaches more."
        )
        return RulesWriter.name
    narrator.say(
        f"{LOCAL_WRITER} will write the questions. Its first use downloads 5 GB. "
        "--writer rules takes seconds, but teaches less."
    )
    return LOCAL_WRITER


def _obstacle(documents: Sequence[Document], taught: str | None) -> str | None:
    # The rules need no torch, which takes seconds to import.
    import torch

    from factloom.models.devices import find_device, total_memory
    from factloom.models.int8 import has_int8
    from factloom.models.loading import open_model

    weights = open_model(taught).skeleton().parameters() if taught else None
    if weights and sum(each.numel() for each in weights) < _FEWEST_WEIGHTS_TO_ANSWER:
        return "a writer would be wasted on so small a model"
    device = find_device()
    # Without 8-bit integers, the weights take twice the memory and twice the time.
    slowness = 2 if device.type == "cpu" and not has_int8(device) else 1
    if total_memory(device) < slowness * _GIB_NEEDED * 2**30:
        return f"{LOCAL_WRITER} needs {slowness * _GIB_NEEDED} GiB of memory"
    threads = min(torch.get_num_threads(), _MOST_USEFUL_THREADS)
    rate = _GPU_SECONDS_A_BYTE.get(device.type, slowness * _THREAD_SECONDS_A_BYTE / threads)
    if (seconds := rate * sum(len(each.text.encode()) for each in documents)) > _LONGEST_SECONDS:
        return f"--writer {LOCAL_WRITER} would take roughly {duration(seconds)}"
    try:
        open_model(LOCAL_WRITER)
    except UserError:
        return f"{LOCAL_WRITER} could not be downloaded"
    return None
