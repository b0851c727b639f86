"""Print a random sample of the written items in some files of material, to be graded."""

import argparse
import json
from pathlib import Path
from random import Random


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--count", type=int, default=200)
    options = parser.parse_args()
    lines = (line for file in options.files for line in file.read_bytes().splitlines())
    written = [row for row in map(json.loads, lines) if row["kind"] in ("question", "restatement")]
    sample = Random(0).sample(range(len(written)), min(options.count, len(written)))
    for place in sorted(sample):
        print(json.dumps(written[place], ensure_ascii=False))


if __name__ == "__main__":
    main()
