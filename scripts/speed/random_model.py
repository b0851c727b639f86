"""Write a model with random weights, and name the machine.

    python scripts/speed/random_model.py FOLDER

On a GPU it has Qwen2-1.5B's shape. On a CPU it is tiny.
"""

import sys
from importlib.metadata import version
from pathlib import Path

from workload import write_random_qwen

from factloom.model.devices import describe_device, find_device

if __name__ == "__main__":
    device = find_device()
    write_random_qwen(Path(sys.argv[1]), tiny=device.type == "cpu")
    print(
        describe_device(device), *(f"{n} {version(n)}" for n in ("torch", "transformers")), sep=", "
    )
