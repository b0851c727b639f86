"""Time each reader at a usual size and at ten times that, or measure a large file's memory.

    python scripts/time_reading.py [NAME...]
    python scripts/time_reading.py --prepare 500 [--recipe plain] [--suffix .md] [--stop-after 90]

Times are CPU seconds, the least of several tries. The first form fails if a ratio is over 12.
"""

import argparse
import gc
import resource
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import reading_samples as samples

from factloom.read.sources import gather_corpus

MOST_RATIO = 12
# Each file's name, what writes it, and its usual size.
CASES: dict[str, tuple[samples.Maker, int, str]] = {
    "manual.txt": (samples.write_text, 20_000, "paragraphs"),
    "manual.md": (samples.write_markdown, 300, "sections"),
    "manual.mdx": (samples.write_mdx, 300, "sections"),
    "manual.rst": (samples.write_rst, 100, "sections"),
    "manual.ipynb": (samples.write_notebook, 100, "cells"),
    "manual.html": (samples.write_html, 300, "sections"),
    "list.html": (samples.write_long_list, 1000, "items"),
    "manual.epub": (samples.write_epub, 100, "chapters"),
    "manual.docx": (samples.write_word, 100, "sections"),
    "manual.pptx": (samples.write_slides, 50, "slides"),
    "manual.pdf": (partial(samples.write_pdf, lines=22), 300, "pages of 450 words"),
    "headers.pdf": (partial(samples.write_pdf, lines=1), 300, "short pages"),
    "rows.csv": (samples.write_csv, 2000, "rows"),
    "rows.jsonl": (samples.write_json_lines, 2000, "rows"),
    "rows.json": (samples.write_json, 2000, "rows"),
    "rows.xlsx": (samples.write_workbook, 1000, "rows"),
    "rows.parquet": (samples.write_parquet, 2000, "rows"),
}


def seconds_to_read(path: Path, times: int) -> float:
    gc.collect()
    started = time.process_time()
    for _ in range(times):
        gather_corpus(path)
    return (time.process_time() - started) / times


def time_readers(names: list[str], tries: int, folder: Path) -> bool:
    print("| File | Usual size | Seconds | At ten times that | Ratio |")
    print("| --- | --- | ---: | ---: | ---: |")
    ratios = []
    for name in names:
        write, size, unit = CASES[name]
        usual, large = folder / name, folder / f"large-{name}"
        write(usual, size)
        write(large, 10 * size)
        gather_corpus(usual)  # It imports the reader.
        gc.freeze()
        # Both take about as long and take turns, so a busy machine slows them alike.
        times = 1 if name == "manual.pdf" else 10  # It takes seconds as it is.
        pairs = [(seconds_to_read(usual, times), seconds_to_read(large, 1)) for _ in range(tries)]
        short, long = map(min, zip(*pairs, strict=True))
        ratios.append(long / short)
        row = f"`{name}` | {size:,} {unit} | {short:.3f} | {long:.2f} | {ratios[-1]:.1f}"
        print(f"| {row} |", flush=True)
    return max(ratios) <= MOST_RATIO


def measure_preparing(
    megabytes: float, suffix: str, recipe: str, seconds: int | None, folder: Path
) -> None:
    path = folder / f"large{suffix}"
    write = samples.write_text if suffix == ".txt" else samples.write_markdown
    write(path, 10_000)
    write(path, round(10_000 * megabytes * 1e6 / path.stat().st_size))
    flags = [f"--recipe={recipe}", f"--out={folder / 'material.jsonl'}"]
    command = [sys.executable, "-m", "factloom", "prepare", path, *flags]
    limit = partial(resource.setrlimit, resource.RLIMIT_CPU, (seconds, seconds))
    status = subprocess.run(command, preexec_fn=limit if seconds else None).returncode
    if status and not (seconds and status == -signal.SIGKILL):
        sys.exit(status)
    (written,) = folder.rglob("material.jsonl")
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(
        f"{path.stat().st_size / 1e6:.0f} MB of {suffix}, recipe {recipe}: "
        f"{used.ru_utime + used.ru_stime:.0f} s, at most {used.ru_maxrss * 1024 / 1e9:.2f} GB, "
        f"{'stopped' if status else 'finished'} with {written.stat().st_size / 1e6:.0f} MB written"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(CASES))
    parser.add_argument("--tries", type=int, default=3)
    parser.add_argument("--prepare", type=float, metavar="MEGABYTES")
    parser.add_argument("--suffix", choices=[".txt", ".md"], default=".txt")
    parser.add_argument("--recipe", default="plain")
    parser.add_argument("--stop-after", type=int, metavar="CPU_SECONDS")
    given = parser.parse_args()
    with TemporaryDirectory() as temporary:
        if given.prepare:
            how = given.suffix, given.recipe, given.stop_after
            measure_preparing(given.prepare, *how, Path(temporary))
        else:
            sys.exit(not time_readers(given.names, given.tries, Path(temporary)))
