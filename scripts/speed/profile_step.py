"""Show where the time of a training step goes, with pins and replay.

python scripts/speed/profile_step.py MODEL
"""

import sys

from contenders import KEEPING, factloom_steps
from torch.profiler import profile, schedule
from workload import ON_GPU, WARM_UP, usual_workloads

from factloom.commands.cli.allocator import keep_freed_memory

STEPS, ROWS = 2, 25

if __name__ == "__main__":
    keep_freed_memory()
    workload = usual_workloads(sys.argv[1], STEPS)[0]
    with profile(schedule=schedule(wait=WARM_UP - 1, warmup=1, active=STEPS, repeat=1)) as profiler:
        factloom_steps(workload, profiler.step, **KEEPING)
    order = "self_device_time_total" if ON_GPU else "self_cpu_time_total"
    print(profiler.key_averages().table(sort_by=order, row_limit=ROWS))
