"""Try designs for `bench crossmode` on a seed that is never reported.

python benchmarks/explore_crossmode.py OUT DESIGN ARM,ARM MODE MODE
"""

import sys
from dataclasses import replace
from pathlib import Path

from factloom.benchmarks.choices import Choices
from factloom.benchmarks.crossmode.benchmark import Preset, run_preset
from factloom.benchmarks.crossmode.knowledge import Design
from factloom.cli.allocator import keep_freed_memory

SEED = 1000


def design(block: int, blocks: int, pieces: int, repeats: int, rate: float = 5e-3) -> Preset:
    """2,400 steps of 4,096 tokens. The longest piece is half a block."""
    sizes, batch = Design(block, blocks, pieces, (8, block // 2), repeats, 16), 4096 // block
    return Preset(sizes, 512, 64, 2, batch, 2400 * batch / (2 * blocks), rate, 1, SEED)


DESIGNS = {
    "many-copies": design(64, 4500, 8, 360),
    "high-rate": design(64, 4500, 8, 360, rate=1.5e-2),
    "no-decay": replace(design(64, 4500, 8, 360, rate=1.5e-2), weight_decay=0.0),
    "more-pieces": design(64, 4500, 24, 120),
}

if __name__ == "__main__":
    keep_freed_memory()
    out, name, arms, *modes = sys.argv[1:]
    choices = Choices(name, Path(out), arms=arms.split(","), data=modes)
    for arm, result in run_preset(DESIGNS[name], choices).arms.items():
        print(name, arm, result.measures["in_mode"], result.measures["cross_mode"], sep=" | ")
