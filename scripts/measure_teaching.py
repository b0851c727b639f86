"""Time `factloom teach` on the reporting half of some sets, and set its answers against search's.

    python scripts/measure_teaching.py SET[,SET...] OUT [FLAGS_FOR_TEACH...]

The command starts with an empty cache, as a new user's does. Download the models beforehand.
"""

import json
import os
import re
import subprocess
import sys
import time
from dataclasses import asdict
from pathlib import Path

import factloom
from factloom.benchmarks.documents.corpora import join_kinds, read_kinds, take_part
from factloom.evaluation.summary import summarise_change
from factloom.reports.tables import with_interval
from factloom.run.folder import RunFiles

data, out, flags = sys.argv[1], Path(sys.argv[2]), sys.argv[3:]
kinds = {
    name: take_part(name, whole, "reporting", None, lambda each: len(each.text))
    for name, whole in read_kinds(data.split(",")).items()
}
corpus = join_kinds(kinds)
out.mkdir(parents=True)
documents, questions, run = out / "documents.jsonl", out / "questions.jsonl", out / "run"
rows = {
    documents: ({"id": d.id, "title": d.title, "text": d.text} for d in corpus.documents),
    questions: map(asdict, corpus.questions),
}
for path, own in rows.items():
    path.write_text("".join(f"{json.dumps(each)}\n" for each in own))

command = [sys.executable, "-m", "factloom", "teach", documents, "--questions", questions]
environment, started = os.environ | {"FACTLOOM_CACHE": str(out / "cache")}, time.monotonic()
estimate = "no estimate"
with subprocess.Popen(
    [*command, "--out", run, *flags], env=environment, stderr=subprocess.PIPE, text=True
) as teaching:
    for line in teaching.stderr:
        seconds = time.monotonic() - started
        print(f"{seconds:5.0f} s  {line}", end="", file=sys.stderr)
        if found := re.search(r"should take about (.+?) in all", line):
            estimate = f"an estimate of {found[1]} after {seconds:.0f} s"
seconds = time.monotonic() - started
if teaching.returncode:
    sys.exit(teaching.returncode)

results = factloom.Run(run).results
lead = summarise_change(RunFiles(run).read_answers(), since="with_search", until="best_guess")
size = sum(len(each.text.encode()) for each in corpus.documents)
print(
    f"{size:,} bytes in {seconds:.0f} s, {results.train_seconds:.0f} of them training, "
    f"with {estimate}",
    f"F1 on {results.after.n} questions: served {with_interval(results.served.best_guess, 'f1')}, "
    f"search {with_interval(results.search.scores, 'f1')}, "
    f"paired {with_interval(lead, 'f1')}, "
    f"the model alone {with_interval(results.after, 'f1')}",
    f"served {results.served.counts}; search {results.served.search_counts}",
    sep="\n",
)
