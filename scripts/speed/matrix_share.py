"""Measure the share of a CPU's matrix rate that training reaches.

    python scripts/speed/matrix_share.py [STEPS]

A shared machine's speed wanders from second to second, which makes the best rate ever seen a noisy
yardstick. So each step is held against the mean rate of the products just before and after it.
Both are in bf16 if the processor has it, as the shipped recipes are.
"""

import sys

import numpy as np
import torch
from contenders import factloom_steps
from race import mean_ratio
from turns import clock
from workload import WARM_UP, useful_operations, usual_workloads

from factloom.commands.cli.allocator import keep_freed_memory
from factloom.model.devices import CPU_MODEL, cpu_has_bf16

SIZE, PRODUCTS = 2048, 4


def main(steps: int) -> None:
    keep_freed_memory()
    dtype = torch.bfloat16 if cpu_has_bf16() else torch.float32
    one, other = torch.randn(2, SIZE, SIZE, dtype=dtype)
    workload, spans = usual_workloads(CPU_MODEL, steps)[0], []

    def multiply() -> None:
        began = clock()
        for _ in range(PRODUCTS):
            one @ other.T
        spans.append((began, clock()))

    factloom_steps(workload, multiply, cpu_bf16=cpu_has_bf16())
    began, ended = np.array(spans[WARM_UP - 1 :]).T
    rates = PRODUCTS * 2 * SIZE**3 / (ended - began)
    operations = [useful_operations(CPU_MODEL, each) for each in workload.updates()[WARM_UP:]]
    shares = operations / (began[1:] - ended[:-1]) / ((rates[1:] + rates[:-1]) / 2)
    share = mean_ratio(shares, digits=3)
    print(f"{share} of {rates.mean() / 1e9:.0f} GFLOP/s in {dtype}, over {steps} steps")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 40)
