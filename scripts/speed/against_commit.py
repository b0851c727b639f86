"""Time a whole run, from files to report, in this checkout and in an earlier commit.

    python scripts/speed/against_commit.py COMMIT OUT demo
    python scripts/speed/against_commit.py COMMIT OUT teach notes/ --questions questions.csv

The two runs take turns on all the cores, a few seconds each, so that both meet the same load.
Their answers are then compared question by question.
"""

import argparse
import os
import signal
import subprocess
import sys
import tarfile
import time
from collections.abc import Sequence
from contextlib import suppress
from io import BytesIO
from pathlib import Path

from factloom.evaluation.summary import summarise_difference
from factloom.run.folder import Run, RunFiles
from factloom.run.records import Scores

CHECKOUT = Path(__file__).parents[2]
TURN_SECONDS = 5


def start_paused(code: Path, command: Sequence[str], out: Path) -> subprocess.Popen[bytes]:
    with out.with_suffix(".log").open("w") as log:
        process = subprocess.Popen(
            [sys.executable, "-m", "factloom", *command, "--out", out],
            env=os.environ | {"PYTHONPATH": str(code / "src")},
            stdout=log,
            stderr=log,
        )
    process.send_signal(signal.SIGSTOP)
    return process


def take_turn(process: subprocess.Popen[bytes]) -> float:
    began = time.perf_counter()
    process.send_signal(signal.SIGCONT)
    with suppress(subprocess.TimeoutExpired):
        process.wait(TURN_SECONDS)
    process.send_signal(signal.SIGSTOP)
    return time.perf_counter() - began


def f1_of(scores: Scores | None) -> str:
    if scores is None:
        return "unknown without questions"
    return "{:.1f} [{:.1f}, {:.1f}]".format(scores.f1, *scores.intervals["f1"])


def main(commit: str, out: Path, command: Sequence[str]) -> None:
    out.mkdir(parents=True)
    archive = subprocess.check_output(["git", "archive", commit, "src"], cwd=CHECKOUT)
    with tarfile.open(fileobj=BytesIO(archive)) as files:
        files.extractall(out / "code", filter="data")
    codes = {"then": out / "code", "now": CHECKOUT}
    runs = {name: start_paused(code, command, out / name) for name, code in codes.items()}
    seconds = dict.fromkeys(runs, 0.0)
    try:
        while going := [name for name, process in runs.items() if process.poll() is None]:
            for name in going:
                seconds[name] += take_turn(runs[name])
    finally:
        for process in runs.values():
            process.kill()
    if any(process.returncode for process in runs.values()):
        sys.exit(f"A run failed. Its log is in {out}.")
    for name in runs:
        results = Run(out / name).results
        rise = results.retention.loss_after - results.retention.loss_before
        print(f"{name}: {seconds[name]:.0f} s, F1 {f1_of(results.after)}, general loss {rise:+.3f}")
    now, then = ({0: RunFiles(out / name).read_answers()} for name in ("now", "then"))
    print(f"It is now {seconds['then'] / seconds['now']:.2f} times as fast.")
    print(f"The paired change in F1 is {f1_of(summarise_difference(now, then))}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("commit")
    parser.add_argument("out", type=Path)
    parser.add_argument("command", nargs=argparse.REMAINDER)
    main(**vars(parser.parse_args()))
