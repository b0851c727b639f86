"""Measure `update` against fresh runs: a deletion, then changes to a tenth of the documents.

With --crowd it also gives a run's score, time and memory among more and more documents.
"""

import argparse
import os
import re
import resource
import time
from dataclasses import replace
from pathlib import Path
from random import Random

import factloom
from factloom.benchmarks.documents.corpora import join_kinds, read_kinds, take_parts
from factloom.commands.cli.calling import parse_settings
from factloom.model.devices import CPU_MODEL
from factloom.model.loading import open_model
from factloom.read.sources import SAMPLE_DOCUMENTS, SAMPLE_QUESTIONS, gather_corpus
from factloom.reports.tables import with_interval
from factloom.run.folder import RunFiles

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("out", type=Path, help="A new folder for the runs.")
parser.add_argument("--data", nargs="+", help="As for `bench documents`. By default, the demo's.")
parser.add_argument("--crowd", help="Other documents, to be taught beside those that are tested.")
parser.add_argument("--sizes", type=int, nargs="*", default=[200, 1720], help="With the crowd.")
parser.add_argument("--updates", type=int, default=10)
parser.add_argument("--no-deletion", action="store_true")
parser.add_argument("--model", default=CPU_MODEL)
parser.add_argument("--writer", default="auto")
parser.add_argument("--set", action="append")
given = parser.parse_args()


def timed(name, documents, questions, earlier=None):
    """A fresh run gets an empty cache, and an update gets that of the first run."""
    os.environ["FACTLOOM_CACHE"] = str(given.out / f"cache-{'first' if earlier else name}")
    common = {"questions": questions, "writer": given.writer, "out": given.out / name}
    started, settings = time.monotonic(), parse_settings(given.set)
    if earlier:
        run = factloom.update(earlier.path, documents, **common)
    else:
        run = factloom.teach(documents, model=given.model, settings=settings, **common)
    seconds, results = time.monotonic() - started, run.results
    update = RunFiles(run.path).read_manifest().update
    print(
        f"{name}: {len(documents)} documents, {seconds:.0f} s"
        f"{', from the base' if update and update.changes.removes_text else ''}, "
        f"peak so far {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GiB, "
        f"F1 {with_interval(results.after, 'f1')} on {results.after.n} questions, "
        f"served {with_interval(results.served.scores, 'f1')}, "
        f"general {with_interval(results.general_knowledge.after, 'contains')}",
        flush=True,
    )
    return run


def change_a_tenth(documents, questions, rng):
    """In each chosen document, three short answers end in another number or name."""
    chosen, old, new = a_tenth(documents, rng), [], {}
    texts = {each.id: each.text for each in chosen}
    for each in (each for each in questions if each.doc_id in texts and each.answerable):
        answer, text = each.answers[0], texts[each.doc_id]
        last = re.search(r"\b(\d+|[A-Z]\w+)$", answer)
        taken = sum(other.doc_id == each.doc_id for other in old)
        if last and taken < 3 and len(answer.split()) < 4 and text.count(answer) == 1:
            name = "".join(rng.choice("bdklmrt") + rng.choice("aeiou") for _ in range(3)).title()
            value = answer[: last.start()] + (str(int(last[0]) + 7) if last[0].isdigit() else name)
            texts[each.doc_id] = text.replace(answer, value)
            old.append(each)
            new[each] = replace(each, answers=[value])
    documents = [replace(each, text=texts.get(each.id, each.text)) for each in documents]
    return documents, [new.get(each, each) for each in questions], old, list(new.values())


def a_tenth(documents, rng):
    return rng.sample(documents, max(1, len(documents) // 10))


def show_alone(what, run, questions, metric):
    if answerable := [each for each in questions if each.answerable]:
        scores = factloom.evaluate(run.path, answerable, mode="memory", quiet=True)
        print(f"  {what}: {metric} {with_interval(scores, metric)} on {scores.n}", flush=True)


def measure_deletion(first, documents, questions, gone):
    """A sentence may be stored with escapes, so the search is for runs of plain words."""
    ids = {each.id for each in gone}
    kept = [d for d in documents if d.id not in ids], [q for q in questions if q.doc_id not in ids]
    for name, earlier in (("deletion", first), ("never-taught", None)):
        asked = [each for each in questions if each.doc_id in ids]
        show_alone("the deleted documents", timed(name, *kept, earlier), asked, "f1")
    factloom.export(given.out / "deletion", to=given.out / "export")
    phrases = {phrase for d in gone for phrase in re.findall(r"(?a)\w+(?: \w+){4}", d.text)}
    own = [each.encode() for each in phrases if not any(each in d.text for d in kept[0])]
    folders = (given.out / name for name in ("deletion", "export", "cache-first"))
    stored = (file.read_bytes() for each in folders for file in each.rglob("*") if file.is_file())
    traces = sum(any(each in content for each in own) for content in stored)
    print(f"  {traces} files hold any of their {len(own)} own phrases", flush=True)


corpus, rng = gather_corpus(SAMPLE_DOCUMENTS, SAMPLE_QUESTIONS), Random(0)
if given.data:
    tokenizer = open_model(given.model).tokenizer
    corpus = join_kinds(take_parts(read_kinds(given.data), "reporting", None, tokenizer))
documents, questions = corpus.documents, corpus.questions
first = run = timed("first", documents, questions)
for size in sorted(given.sizes) if given.crowd else ():
    crowd = gather_corpus(given.crowd).documents[: max(0, size - len(documents))]
    timed(f"among-{size}", [*documents, *crowd], questions)
if not given.no_deletion:
    measure_deletion(first, documents, questions, a_tenth(documents, rng))

for number in range(1, given.updates + 1):
    documents, questions, old, new = change_a_tenth(documents, questions, rng)
    run = timed(f"update-{number}", documents, questions, run)
    show_alone("the new values", run, new, "contains")
    show_alone("the old values", run, old, "contains")
    if number in (1, given.updates):
        timed(f"fresh-{number}", documents, questions)
