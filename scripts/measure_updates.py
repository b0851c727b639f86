"""Measure `update` against fresh runs: changes to a tenth of the documents, and then a deletion.

With --crowd it also gives a run's score, time and memory among more and more documents.
"""

import argparse
import os
import re
import resource
import time
from collections import defaultdict
from dataclasses import replace
from functools import cache
from itertools import compress
from pathlib import Path
from random import Random

from measure_answers import mean

import factloom
from factloom.benchmarks.documents.corpora import join_kinds, read_kinds, take_parts
from factloom.commands.cli.allocator import keep_freed_memory
from factloom.commands.cli.calling import parse_settings
from factloom.evaluation.scores import score_answer
from factloom.model.devices import CPU_MODEL
from factloom.model.loading import open_model
from factloom.read.sources import SAMPLE_DOCUMENTS, SAMPLE_QUESTIONS, gather_corpus
from factloom.reports.tables import with_interval
from factloom.run.folder import RunFiles

MODES = ("memory", "checked")

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("out", type=Path, help="For the runs. Finished ones are not made again.")
parser.add_argument("--data", nargs="+", help="As for `bench documents`. By default, the demo's.")
parser.add_argument("--half", choices=["reporting", "tuning"], default="reporting")
parser.add_argument("--crowd", help="Other documents, to be taught beside those that are tested.")
parser.add_argument("--sizes", type=int, nargs="*", default=[200, 1720], help="With the crowd.")
parser.add_argument("--updates", type=int, default=10)
parser.add_argument("--no-deletion", action="store_true")
parser.add_argument("--model", default=CPU_MODEL)
parser.add_argument("--writer", default="auto")
parser.add_argument("--set", action="append")
given = parser.parse_args()


def timed(name, documents, earlier=None):
    """With no test questions, which would add to its time. Only an update gets a used cache."""
    os.environ["FACTLOOM_CACHE"] = str(given.out / f"cache-{'first' if earlier else name}")
    if RunFiles(given.out / name).results.exists():
        return factloom.Run(given.out / name)
    started, common = time.monotonic(), {"writer": given.writer, "out": given.out / name}
    if earlier:
        run = factloom.update(earlier.path, documents, **common)
    else:
        settings = parse_settings(given.set)
        run = factloom.teach(documents, model=given.model, settings=settings, **common)
    print(
        f"{name}: {len(documents)} documents, {time.monotonic() - started:.0f} s, "
        f"{run.results.train_seconds:.0f} s of them training, "
        f"peak so far {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GiB, "
        f"{run.results.train_tokens:,} tokens, "
        f"general {with_interval(run.results.general_knowledge.after, 'contains')}",
        flush=True,
    )
    return run


def answers(run, questions, mode):
    return asked(run.path, tuple(each.question for each in questions), mode)


@cache
def asked(run, questions, mode):
    return [
        each.text for each in factloom.load(run, mode=mode, min_confidence=0).answers(questions)
    ]


def scores(said, questions, metric="f1"):
    return [score_answer(text, q.answers)[metric] for text, q in zip(said, questions, strict=True)]


def compare(run, fresh, questions, modes=MODES, fresh_questions=None):
    """`fresh_questions` are the same ones, with the answers that `fresh` was taught."""
    for mode in modes:
        ours, theirs = (
            scores(answers(each, own, mode), own)
            for each, own in ((run, questions), (fresh, fresh_questions or questions))
        )
        gaps = [one - other for one, other in zip(ours, theirs, strict=True)]
        print(
            f"  F1 in {mode} on {len(questions)}: {run.path.name} {mean(ours)}, "
            f"{fresh.path.name} {mean(theirs)}, paired {mean(gaps)}",
            flush=True,
        )


def change_a_tenth(documents, questions, rng):
    """In each chosen document, up to three short answers end in another number or name."""
    texts, changeable, new = {each.id: each.text for each in documents}, defaultdict(list), {}
    for each in questions:
        answer = each.answers[0]
        last = re.search(r"\b(\d+|[A-Z]\w+)$", answer)
        if last and len(answer.split()) < 4 and texts[each.doc_id].count(answer) == 1:
            changeable[each.doc_id].append((each, last))
    for doc_id in rng.sample(sorted(changeable), max(1, len(documents) // 10)):
        for each, last in rng.sample(changeable[doc_id], min(3, len(changeable[doc_id]))):
            name = "".join(rng.choice("bdklmrt") + rng.choice("aeiou") for _ in range(3)).title()
            answer = each.answers[0]
            value = answer[: last.start()] + (str(int(last[0]) + 7) if last[0].isdigit() else name)
            if answer in texts[doc_id]:  # Several questions may have one answer.
                texts[doc_id] = texts[doc_id].replace(answer, value)
                same = (q for q in questions if q.doc_id == doc_id and answer in q.answers)
                new |= {q: replace(q, answers=[value]) for q in same}
    return [replace(each, text=texts[each.id]) for each in documents], new


def measure_updates(first, documents, first_questions):
    run, questions, held = first, first_questions, defaultdict(list)
    for number in range(1, given.updates + 1):
        documents, new = change_a_tenth(documents, questions, rng)
        questions = [new.get(each, each) for each in questions]
        earlier, run = run, timed(f"update-{number}", documents, run)
        for mode in MODES:
            before, said = (answers(each, new, mode) for each in (earlier, run))
            knew, right = scores(before, new, "contains"), scores(said, new.values(), "contains")
            held[f"old value in {mode}"] += scores(said, new, "contains")
            held[f"new value in {mode}"] += right
            held[f"new value in {mode}, of those that had the old"] += compress(right, knew)
        if number in (1, given.updates):
            compare(run, first, questions, fresh_questions=first_questions)
    for what, each in held.items():
        print(f"  {what}: {mean(each)} of {len(each)} questions", flush=True)
    return run, documents, questions


def measure_deletion(last, documents, questions):
    """A sentence may be stored with escapes, so the search is for runs of plain words."""
    gone = {each.id: each.text for each in rng.sample(documents, max(1, len(documents) // 10))}
    kept = [each for each in documents if each.id not in gone]
    deletion = timed("deletion", kept, last)
    factloom.export(deletion.path, to=given.out / "export")
    phrases = {each for text in gone.values() for each in re.findall(r"(?a)\w+(?: \w+){4}", text)}
    own = [each.encode() for each in phrases if not any(each in d.text for d in kept)]
    folders = (given.out / name for name in ("deletion", "export", "cache-first"))
    stored = (file.read_bytes() for each in folders for file in each.rglob("*") if file.is_file())
    traces = sum(any(each in content for each in own) for content in stored)
    print(f"  {traces} files hold any of the deleted text's {len(own)} own phrases", flush=True)
    fresh = timed("fresh", kept)
    compare(deletion, fresh, [each for each in questions if each.doc_id in gone], ["memory"])
    compare(last, fresh, [each for each in questions if each.doc_id not in gone])


keep_freed_memory()
corpus, rng = gather_corpus(SAMPLE_DOCUMENTS, SAMPLE_QUESTIONS), Random(0)
if given.data:
    tokenizer = open_model(given.model).tokenizer
    corpus = join_kinds(take_parts(read_kinds(given.data), given.half, None, tokenizer))
documents, questions = corpus.documents, [each for each in corpus.questions if each.answerable]
first = timed("first", documents)
for size in sorted(given.sizes) if given.crowd else ():
    crowd = gather_corpus(given.crowd).documents[: max(0, size - len(documents))]
    compare(timed(f"among-{size}", [*documents, *crowd]), first, questions)
updated = measure_updates(first, documents, questions)
if not given.no_deletion:
    measure_deletion(*updated)
