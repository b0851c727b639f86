"""Time factloom and TRL's SFTTrainer in turn, on the same model, tokens and updates.

    pip install trl==1.20.0
    python benchmarks/speed/race.py [--model NAME] [--only PATTERN]

The model is SmolLM2-135M on a CPU. On a GPU it has Qwen2-1.5B's shape and random weights.
"""

import argparse
import gc
import multiprocessing
import re
import resource
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import torch
from contenders import evaluations, factloom_steps, matrix_rate, trl_steps
from scipy import stats
from workload import WARM_UP, Workload, questions, useful_operations, write_random_qwen

from factloom.cli.allocator import keep_freed_memory
from factloom.models.devices import CPU_MODEL, cpu_has_bf16, describe_device, find_device
from factloom.reports.tables import Table

Contender = Callable[[Workload], list[float]]

ON_GPU = torch.cuda.is_available()
TUNED = {"gradient_checkpointing": False}
SAM = {"SAM": {"sam.rho": 0.05}, "SAM on a quarter": {"sam.rho": 0.05, "sam.ascent_share": 0.25}}


def contenders(workload: Workload) -> dict[str, Contender]:
    """The first is the one that the others are held against."""
    whole, ours = workload.batch, {"compile": True} if ON_GPU else {}
    found = {"factloom, compiled" if ON_GPU else "factloom": partial(factloom_steps, **ours)}
    if workload.data == "documents":
        found |= {name: partial(factloom_steps, **ours, **sam) for name, sam in SAM.items()}
    if ON_GPU:
        sorted_rows = partial(trl_steps, rows=whole // 4, by_length=True, **TUNED)
        return found | {
            "factloom": factloom_steps,
            "TRL, usual": partial(trl_steps, rows=8 if workload.data == "documents" else 128),
            "TRL, sorted": sorted_rows,
            "TRL, sorted and compiled": partial(sorted_rows, compiled=True),
        }
    flat = partial(trl_steps, rows=whole, padding_free=True, max_length=None, **TUNED)
    found |= {
        "TRL, usual": partial(trl_steps, rows=8, bf16=False),
        "TRL, padding-free": partial(flat, bf16=False),
        "TRL, sorted": partial(trl_steps, rows=whole // 2, by_length=True, bf16=False, **TUNED),
    }
    if cpu_has_bf16():
        found["factloom, bf16"] = partial(factloom_steps, cpu_bf16=True)
        found["TRL, padding-free, bf16"] = partial(flat, bf16=True)
    return found


def measured(contender: Contender, workload: Workload) -> tuple[list[float], int]:
    """The seconds of each step, and the most bytes held. TRL gets our allocator settings too."""
    keep_freed_memory()
    if not ON_GPU:
        return contender(workload), 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    gc.collect()
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    return contender(workload), torch.cuda.max_memory_allocated()


def measured_alone(contender: Contender, workload: Workload) -> tuple[list[float], int]:
    if ON_GPU:
        return measured(contender, workload)
    # A process's peak memory cannot be reset.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        return fresh.submit(measured, contender, workload).result()


def mean_ratio(ratios: np.ndarray) -> str:
    """The geometric mean, with its 95% interval."""
    logs = np.log(ratios)
    margin = stats.t.ppf(0.975, len(logs) - 1) * stats.sem(logs)
    return "{:.2f} [{:.2f}, {:.2f}]".format(*np.exp(logs.mean() + np.array([0, -margin, margin])))


def race(workload: Workload, rates: dict[torch.dtype, float], only: str) -> Table:
    updates = workload.updates()[WARM_UP:]
    tokens = sum(len(each) for samples in updates for each in samples)
    operations = sum(useful_operations(workload.model, samples) for samples in updates)
    rows, first = [], None
    for name, contender in contenders(workload).items():
        if re.search(only, f"{workload.data} {name}"):
            steps, memory = measured_alone(contender, workload)
            seconds = np.array(steps)
            first = seconds if first is None else first
            rate = rates[torch.bfloat16 if ON_GPU or "bf16" in name else torch.float32]
            share = "–" if name in SAM else f"{operations / seconds.sum() / rate:.0%}"
            ratio = "1" if seconds is first else mean_ratio(seconds / first)
            speed = f"{tokens / seconds.sum():,.0f}"
            rows.append([name, speed, share, ratio, f"{memory / 2**30:.1f}"])
            print(*rows[-1], sep=" | ", file=sys.stderr)
    title = f"{len(updates)} steps of {workload.batch} {workload.data}, {tokens:,} tokens"
    return Table([title, "Tokens a second", "Of the matrix rate", "Time a step", "GiB"], rows)


def main(model: str, only: str) -> None:
    keep_freed_memory()
    kinds = [torch.float32] * (not ON_GPU) + [torch.bfloat16] * (ON_GPU or cpu_has_bf16())
    rates = {kind: matrix_rate(kind) for kind in kinds}
    shown = ", ".join(f"{rate / 1e9:,.0f} in {kind}" for kind, rate in rates.items())
    print(f"{describe_device(find_device())}. Matrix rate in GFLOP/s: {shown}.\n")
    sizes = [(128, (4, 16), 6), (1024, (1, 1), 6)] if ON_GPU else [(8, (2, 6), 5), (32, (1, 1), 5)]
    for data, size in zip(("documents", "examples"), sizes, strict=True):
        print(race(Workload(model, data, *size), rates, only).markdown(), flush=True)
    if re.search(only, "evaluation"):
        ours, theirs, same = np.array([*evaluations(model, 128 if ON_GPU else 16, rounds=3)]).T
        print(
            f"Evaluation: {len(questions())} questions in {ours.mean():.1f} s. `generate` takes "
            f"{mean_ratio(theirs / ours)} times as long, and {same.min():.0f} answers are the same."
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model")
    parser.add_argument("--only", default="", help='such as "documents factloom|evaluation"')
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if ON_GPU and not arguments.model:
            write_random_qwen(Path(scratch))
        main(arguments.model or (scratch if ON_GPU else CPU_MODEL), arguments.only)
