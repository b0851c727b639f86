"""Time a writer on the documents that `bench documents` takes of one kind.

Its replies are kept, so the benchmark can then run with no more writing. Replies that were kept
before take no time here: set FACTLOOM_CACHE to an empty folder first.
"""

import argparse
import json
import time

import torch

from factloom.benchmarks.documents.benchmark import PRESETS
from factloom.benchmarks.documents.corpora import read_kinds, take_parts, tokens_of
from factloom.console import Narrator
from factloom.models.devices import CPU_MODEL
from factloom.models.loading import open_model
from factloom.pipeline.auto_writer import LOCAL_WRITER
from factloom.pipeline.writers import open_writer
from factloom.run.recipes import load_recipe


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", help="a corpus's folder, or command-line")
    parser.add_argument("--writer", default=LOCAL_WRITER)
    parser.add_argument("--preset", default="cpu", choices=PRESETS)
    options = parser.parse_args()
    codec, preset = open_model(CPU_MODEL).codec, PRESETS[options.preset]

    ((name, part),) = take_parts(
        read_kinds([options.kind]), preset.half, preset.size, codec
    ).items()
    documents = part.documents
    writer = open_writer(options.writer, load_recipe("default"), documents, None, Narrator())
    remarks: list[str] = []
    started = time.process_time()
    questions = sum(map(len, writer.write(documents, remarks)))
    minutes, size = (
        (time.process_time() - started) / 60,
        sum(tokens_of(codec, d) for d in documents),
    )
    figures = {
        "kind": name,
        "tokens": size,
        "questions": questions,
        "threads": torch.get_num_threads(),
        "core_minutes_for_1000_tokens": round(1000 * minutes / size, 1),
    }
    print(*remarks, json.dumps(figures), sep="\n")


if __name__ == "__main__":
    main()
