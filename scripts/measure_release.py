"""Teach a run's documents again by an older release's recipe, and set the two side by side.

    git worktree add OLD aa0fee1
    python scripts/measure_release.py RUN OLD OUT

RUN comes from `bench documents`. The release gets what its best writer gave it: three wordings of
each fact, and no restatements. With OUT already there, only the comparison is made.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

from factloom import Run
from factloom.benchmarks.documents.arms import first_wordings, without_restatements
from factloom.evaluation.summary import summarise_change
from factloom.material.files import read_stored, write_material
from factloom.material.items import by_document
from factloom.reports.tables import with_interval
from factloom.run.folder import RunFiles

ours, release, out = map(Path, sys.argv[1:])
answers, theirs = [each for each in RunFiles(ours).read_answers() if each.answerable], out / "run"
if not out.exists():
    out.mkdir(parents=True)
    material = without_restatements(first_wordings(3, read_stored(RunFiles(ours))))
    write_material(out / "material.jsonl", material)
    documents = [group[0].document for group in by_document(material)]
    rows = {
        "documents": ({"id": d.id, "title": d.title, "text": d.text} for d in documents),
        "questions": (each.model_dump(include={"question", "answers"}) for each in answers),
    }
    for name, own in rows.items():
        (out / f"{name}.jsonl").write_text("".join(f"{json.dumps(each)}\n" for each in own))
    command = [sys.executable, "-m", "factloom", "teach", "documents.jsonl", "--out", "run"]
    command += ["--questions", "questions.jsonl", "--material", "material.jsonl"]
    command += ["--model", RunFiles(ours).read_manifest().model]
    environment = os.environ | {"PYTHONPATH": str(release.resolve() / "src")}
    subprocess.run(command, env=environment, cwd=out, check=True)

old = {each.question: each.after for each in RunFiles(theirs).read_answers()}
paired = [each.model_copy(update={"before": old[each.question]}) for each in answers]
for name, results in ("ours", Run(ours).results), ("release", Run(theirs).results):
    print(f"{name}: {results.train_seconds:.0f} s of training, on {results.train_tokens:,} tokens")
print("Our lead in F1:", with_interval(summarise_change(paired), "f1"))
