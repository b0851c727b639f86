"""Time the default recipe of an earlier commit against this checkout's, on one corpus.

    python scripts/speed/against_release.py COMMIT OUT --data SETS... --written FOLDER [--now K=V]

The corpus and the stored material are those of `bench documents`. The earlier commit gets three
wordings of each fact and no restatements, which is what its writer asked for. The two runs take
turns on all the cores, a few seconds each, so that both meet the same load. Neither asks a rival.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tarfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from io import BytesIO
from pathlib import Path

import numpy as np

from factloom.benchmarks.documents.arms import first_wordings, without_restatements
from factloom.benchmarks.documents.benchmark import PRESETS
from factloom.benchmarks.documents.corpora import join_kinds, read_kinds, take_parts
from factloom.benchmarks.documents.findings import mean_of
from factloom.benchmarks.documents.stored_writer import StoredWriter
from factloom.evaluation.summary import COLUMNS, score_rows
from factloom.material.building import build_material
from factloom.material.files import write_material
from factloom.model.devices import CPU_MODEL
from factloom.model.loading import open_model
from factloom.reports.tables import Table, measure_with_interval
from factloom.run.folder import Run, RunFiles

CHECKOUT = Path(__file__).parents[2]
TURN_SECONDS = 3


class PausedRun:
    """`factloom teach`, which goes on only in its turns."""

    def __init__(self, code: Path, words: Sequence[str | Path], out: Path) -> None:
        self.files, self.seconds = RunFiles(out), 0.0
        self._first_seen: dict[int, float] = {}
        with out.with_suffix(".log").open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "factloom", "teach", *words, "--out", out],
                env=os.environ | {"PYTHONPATH": str(code / "src")},
                stdout=log,
                stderr=log,
            )
        self.process.send_signal(signal.SIGSTOP)

    def take_turn(self) -> None:
        began = time.perf_counter()
        self.process.send_signal(signal.SIGCONT)
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(TURN_SECONDS)
        self.process.send_signal(signal.SIGSTOP)
        self.seconds += time.perf_counter() - began
        if self.files.metrics.exists() and (size := self.files.metrics.stat().st_size):
            self._first_seen.setdefault(size, self.seconds)

    @property
    def training_seconds(self) -> float:
        """While its log of steps grew. The run's own clock also counts the other's turns."""
        return max(self._first_seen.values()) - min(self._first_seen.values())


def write_inputs(options: argparse.Namespace) -> None:
    whole, preset = read_kinds(options.data), PRESETS[options.preset]
    tokenizer = open_model(options.model).tokenizer
    corpus = join_kinds(take_parts(whole, preset.half, options.size or preset.size, tokenizer))
    for name, rows in (("documents", corpus.documents), ("questions", corpus.questions)):
        lines = (json.dumps(asdict(each)) + "\n" for each in rows)
        (options.out / f"{name}.jsonl").write_text("".join(lines))
    material, _ = build_material(corpus, StoredWriter(options.written, whole))
    write_material(options.out / "now.jsonl", material)
    write_material(options.out / "then.jsonl", without_restatements(first_wordings(3, material)))


def start(name: str, code: Path, options: argparse.Namespace) -> PausedRun:
    out = options.out
    words = [out / "documents.jsonl", "--questions", out / "questions.jsonl"]
    words += ["--material", out / f"{name}.jsonl", "--model", options.model]
    for setting in getattr(options, name):
        words += ["--set", setting]
    return PausedRun(code, words, out / name)


def show(runs: dict[str, PausedRun]) -> None:
    rows, f1 = [], {}
    for name, run in runs.items():
        f1[name] = score_rows(run.files.read_answers(), "after", "strict")[:, COLUMNS.index("f1")]
        results = Run(run.files.path).results
        costs = run.seconds, run.training_seconds, results.train_tokens
        scores = measure_with_interval(mean_of(np.array([f1[name]])))
        rows.append([name, scores, *(f"{each:,.0f}" for each in costs)])
    print(Table(["Code", "F1", "Seconds", "Of them training", "Tokens"], rows).markdown())
    change = mean_of(np.array([f1["now"] - f1["then"]]))
    print(f"The paired change in F1 is {measure_with_interval(change)}, over {change.n} questions.")
    print(f"The whole run takes {runs['now'].seconds / runs['then'].seconds:.2f} of the time.")


def main(options: argparse.Namespace) -> None:
    archive = subprocess.check_output(["git", "archive", options.commit, "src"], cwd=CHECKOUT)
    options.out.mkdir(parents=True)
    with tarfile.open(fileobj=BytesIO(archive)) as files:
        files.extractall(options.out / "code", filter="data")
    write_inputs(options)
    codes = {"then": options.out / "code", "now": CHECKOUT}
    runs = {name: start(name, code, options) for name, code in codes.items()}
    try:
        while going := [run for run in runs.values() if run.process.poll() is None]:
            for run in going:
                run.take_turn()
                if run.process.returncode:
                    sys.exit(f"A run failed. Its log is in {options.out}.")
    finally:
        for run in runs.values():
            run.process.kill()
    show(runs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("commit")
    parser.add_argument("out", type=Path)
    parser.add_argument("--data", nargs="+", action="extend", required=True)
    parser.add_argument("--written", type=Path, required=True)
    parser.add_argument("--preset", default="reporting", choices=PRESETS)
    parser.add_argument("--size", type=int)
    parser.add_argument("--model", default=CPU_MODEL)
    for side in ("then", "now"):
        parser.add_argument(f"--{side}", nargs="+", default=[], metavar="KEY=VALUE")
    main(parser.parse_args())
