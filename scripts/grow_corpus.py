"""Time to the first step, and memory, as a corpus grows from 10,000 to 100,000 documents.

    python scripts/grow_corpus.py

Each size runs in a process of its own, with the default recipe and a tiny model, so that what is
measured is the data. The documents are generated biographies. The linker gets EpiK-Eval's segments.
"""

import json
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from factloom.benchmarks.biography.generator import generate_corpus
from factloom.benchmarks.epik.dataset import generate
from factloom.benchmarks.epik.tasks import TASKS
from factloom.data.remarks import remarks_on
from factloom.data.sources import gather_corpus
from factloom.material.files import write_material
from factloom.material.gathering import gather_material
from factloom.methods.linking import find_groups
from factloom.models.devices import find_device
from factloom.models.loading import open_model
from factloom.models.tiny import write_tiny_model
from factloom.pipeline.model_setup import load_for_training
from factloom.pipeline.plan import make_plan
from factloom.pipeline.writers import rules_for
from factloom.run.recipes import load_recipe
from factloom.training.loop import make_optimizer, train

SIZES = (10_000, 100_000)


def peak_gib() -> float:
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 2**20


def first_step(path: Path, model: Path) -> str:
    source, before, started = open_model(model), peak_gib(), time.perf_counter()
    corpus = gather_corpus(path)
    recipe = load_recipe("default")
    material, _ = gather_material(corpus, rules_for(recipe))
    plan = make_plan(recipe, corpus, material, source, find_device(), 0, remarks_on(corpus))
    write_material(path.with_name("material.jsonl"), material)
    loaded, (course,) = load_for_training(plan), plan.courses
    next(train(loaded, make_optimizer(loaded, course), course))
    seconds, peak = time.perf_counter() - started, peak_gib()
    return f"{plan.curricula[0].describe()}: {seconds:.1f} s, {before:.2f} to {peak:.2f} GiB"


def linking(size: int) -> str:
    stories = generate(list(TASKS), size // 100, 0, seed=0).segments[:size]
    segments = [replace(each, title=None) for each in stories]
    find_groups(segments[:2])  # Imports are not timed.
    started = time.perf_counter()
    groups = find_groups(segments)
    seconds = time.perf_counter() - started
    pairs = [(a.id[:-2], b.id[:-2]) for group in groups for a, b in combinations(group, 2)]
    right = sum(one == other for one, other in pairs)
    return (
        f"linked {len(segments):,} in {seconds:.1f} s; {right:,} of {len(pairs):,} pairs are right"
    )


def write_documents(path: Path, size: int) -> list[str]:
    texts = [each.text for each in generate_corpus(size, seed=0).documents[::3]]
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    return texts


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for size in SIZES:
            path, model = Path(scratch, "documents.jsonl"), Path(scratch, "model")
            write_tiny_model(model, write_documents(path, size)[:1000])
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                print(f"{size:,} documents;", fresh.submit(first_step, path, model).result())
            print(linking(size), flush=True)
