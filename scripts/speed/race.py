"""Time factloom and TRL's SFTTrainer in turn, on the same model, tokens and updates.

    pip install trl==1.20.0
    python scripts/speed/race.py [--model NAME] [--only PATTERN | --brief]

The model is SmolLM2-135M on a CPU. On a GPU it has Qwen2-1.5B's shape and random weights.
The row "pins and replay" has more tokens in a step, so its time is scaled to as many as the others.
"""

import argparse
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch
from contenders import KEEPING, evaluations, factloom_steps, matrix_rate, trl_steps
from scipy import stats
from turns import Lap, started
from workload import (
    ON_GPU,
    WARM_UP,
    Workload,
    questions,
    useful_operations,
    usual_workloads,
    write_random_qwen,
)

from factloom.commands.cli.allocator import keep_freed_memory
from factloom.model.devices import CPU_MODEL, cpu_has_bf16, describe_device, find_device
from factloom.reports.tables import ABSENT, Table

Heat = Mapping[str, Callable[[Workload, Lap], None]]
"""Contenders that are in memory together, and take turns."""

KEPT = "pins and replay"
BRIEF = f"^documents (factloom|{KEPT}|TRL, usual|TRL, sorted)$"
TUNED = {"gradient_checkpointing": False}
SAM = {"SAM": {"sam.rho": 0.05}}
VARIANTS = {KEPT: KEEPING, **SAM}


def cpu_heats(workload: Workload) -> dict[str, Heat]:
    """Each rival meets factloom alone, so that two models are in memory at a time."""
    whole = workload.batch
    flat = partial(trl_steps, rows=whole, padding_free=True, max_length=None, **TUNED)
    rivals = {
        "TRL, usual": partial(trl_steps, rows=8, bf16=False),
        "TRL, padding-free": partial(flat, bf16=False),
        "TRL, sorted": partial(trl_steps, rows=whole // 2, by_length=True, bf16=False, **TUNED),
    }
    if workload.data == "documents":
        rivals |= {name: partial(factloom_steps, **more) for name, more in VARIANTS.items()}
    heats = {name: {"factloom": factloom_steps, name: rival} for name, rival in rivals.items()}
    if cpu_has_bf16():
        heats["bf16"] = {
            "factloom": partial(factloom_steps, cpu_bf16=True),
            "TRL, padding-free": partial(flat, bf16=True),
        }
    return heats


def gpu_heats(workload: Workload) -> dict[str, Heat]:
    """A GPU holds one contender at a time."""
    sorted_rows = partial(trl_steps, rows=workload.batch // 4, by_length=True, **TUNED)
    found = {
        "factloom": factloom_steps,
        "TRL, usual": partial(trl_steps, rows=8 if workload.data == "documents" else 128),
        "TRL, sorted": sorted_rows,
    }
    if workload.data == "documents":
        found[KEPT] = partial(factloom_steps, **KEEPING)
        found |= {name: partial(factloom_steps, **sam) for name, sam in SAM.items()}
    return {name: {name: contender} for name, contender in found.items()}


def run_heat(heat: Heat, workload: Workload, dtype: torch.dtype) -> tuple[np.ndarray, ...]:
    """Each contender's seconds in each round, its peak bytes, and each round's matrix rate."""
    with ExitStack() as stack:
        steps = [stack.enter_context(started(partial(each, workload))) for each in heat.values()]
        rounds, rates = [], []
        for number in range(WARM_UP + workload.timed_steps):
            rounds.append([step() for step in steps])
            rates += [matrix_rate(dtype)] if number >= WARM_UP else []
    seconds, peaks = np.array(rounds[WARM_UP:]).T
    return seconds, peaks[:, -1], np.array(rates)


def mean_ratio(ratios: np.ndarray, digits: int = 2) -> str:
    """The geometric mean, with its 95% interval."""
    logs = np.log(ratios)
    margin = stats.t.ppf(0.975, len(logs) - 1) * stats.sem(logs)
    mean, low, high = np.exp(logs.mean() + np.array([0, -margin, margin]))
    return f"{mean:.{digits}f} [{low:.{digits}f}, {high:.{digits}f}]"


def race(workload: Workload, only: str) -> Iterator[Table]:
    """Times are held against the first of each heat, or on a GPU against the first of all."""
    updates = workload.updates()[WARM_UP:]
    tokens = sum(len(each) for samples in updates for each in samples)
    operations = np.array([useful_operations(workload.model, samples) for samples in updates])
    first = None
    for kind, heat in (gpu_heats if ON_GPU else cpu_heats)(workload).items():
        if not re.search(only, f"{workload.data} {kind}"):
            continue
        if any("TRL" in name for name in heat) and not find_spec("trl"):
            print(f"{kind}: left out, since trl is not installed.\n")
            continue
        dtype = torch.bfloat16 if ON_GPU or kind == "bf16" else torch.float32
        times, peaks, rates = run_heat(heat, workload, dtype)
        times[[name == KEPT for name in heat]] *= 1 - KEEPING["replay.share"]
        first = first if ON_GPU and first is not None else times[0]
        rows = [
            [
                name,
                f"{tokens / seconds.sum():,.0f}",
                ABSENT if name in VARIANTS else mean_ratio(operations / seconds / rates),
                "1" if np.array_equal(seconds, first) else mean_ratio(seconds / first),
                f"{peak / 2**30:.1f}",
            ]
            for name, seconds, peak in zip(heat, times, peaks, strict=True)
        ]
        title = f"{len(updates)} steps of {workload.batch} {workload.data}, {tokens:,} tokens"
        share = f"Share of {rates.mean() / 1e9:,.0f} GFLOP/s in {dtype}"
        yield Table([title, "Tokens a second", share, "Time a step", "GiB"], rows)


def main(model: str, only: str) -> None:
    keep_freed_memory()
    print(f"{describe_device(find_device())}\n")
    for workload in usual_workloads(model, timed_steps=6 if ON_GPU else 8):
        for table in race(workload, only):
            print(table.markdown(), flush=True)
    if re.search(only, "evaluation"):
        ours, theirs, same = np.array([*evaluations(model, 128 if ON_GPU else 16, rounds=3)]).T
        print(
            f"Evaluation: {len(questions())} questions in {ours.mean():.1f} s. `generate` takes "
            f"{mean_ratio(theirs / ours)} times as long, and {same.min():.0f} answers are the same."
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model")
    parser.add_argument("--only", default="", help='such as "documents SAM|evaluation"')
    parser.add_argument("--brief", dest="only", action="store_const", const=BRIEF, help="four rows")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if ON_GPU and not arguments.model:
            write_random_qwen(Path(scratch))
        main(arguments.model or (scratch if ON_GPU else CPU_MODEL), arguments.only)
