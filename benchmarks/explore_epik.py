"""Try changes to the `cpu` presets of `bench epik`, on a seed that is never reported.

python benchmarks/explore_epik.py OUT DESIGN ARM,ARM
"""

import sys
from dataclasses import replace
from pathlib import Path

from factloom.benchmarks.choices import Choices
from factloom.benchmarks.epik.benchmark import PRESETS, run_preset
from factloom.cli.allocator import keep_freed_memory

TOLD = replace(PRESETS["cpu"], first_seed=1000)
DESIGNS = {
    "told": TOLD,
    "untold": replace(TOLD, examples_are_told=False, notes=()),
    "t5": replace(PRESETS["cpu-t5"], first_seed=1000),
}

if __name__ == "__main__":
    keep_freed_memory()
    out, name, arms = sys.argv[1:]
    run_preset(DESIGNS[name], Choices(name, Path(out), arms=arms.split(",")))
    print(Path(out, "comparison.md").read_text())
