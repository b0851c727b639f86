"""Write the first 12 articles of Wiki2023's train split, and their questions, as a user's files.

python benchmarks/wiki_as_files.py PIT/data films
"""

import json
import sys
from dataclasses import asdict
from pathlib import Path

from factloom.benchmarks.wiki2023.dataset import read_split

ARTICLES = 12


def main(data: Path, out: Path) -> None:
    split = read_split(data, "train")[:ARTICLES]
    out.mkdir(parents=True)
    for name, rows in (("documents", split.articles), ("questions", split.questions)):
        (out / f"{name}.jsonl").write_text("".join(json.dumps(asdict(row)) + "\n" for row in rows))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
