"""Measure what users do after a first run, and with a chat model.

    python scripts/use_default.py WIKI2023 OUT add|chat

`add` goes on from the first model that scripts/measure_default.py left in OUT. It asks about
articles that were never taught, then teaches four of them and a revised one.
"""

import sys
from dataclasses import replace
from pathlib import Path

from recipe_study import AS_MEASURED, own_corpus

import factloom
from factloom.benchmarks.wiki2023.dataset import read_split
from factloom.cli.allocator import keep_freed_memory
from factloom.console import plain_console
from factloom.evaluation.asking import answer_records
from factloom.evaluation.confidence import is_right, separation
from factloom.reports.tables import results_table
from factloom.run.folder import RunFiles

CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SMALL_TALK = ("Hello! How are you?", "Give me a tip for sleeping better.", "What is a volcano?")
THRESHOLD = 0.5
NEW_DIRECTOR = "Odile Marchetti"


def add(data: Path, out: Path) -> None:
    first, test = out / "from-13/default/seed-0", read_split(data, "test")
    taught, unasked = RunFiles(first).read_answers(), test[24:36].questions
    given = factloom.load(first).answers([each.question for each in unasked])
    texts, confidences = [each.text for each in given], [each.confidence for each in given]
    untaught = answer_records(unasked, texts, confidences=confidences)
    print("With untaught articles:", separation([*taught, *untaught], "squad"))
    groups = {
        "taught and right": [each for each in taught if is_right(each, "squad")],
        "taught and wrong": [each for each in taught if not is_right(each, "squad")],
        "never taught": untaught,
    }
    for name, records in groups.items():
        withheld = sum(each.confidence < THRESHOLD for each in records)
        print(f"{name}: {withheld} of {len(records)} are under {THRESHOLD}")

    asked = next(each for each in taught if each.question.startswith("Who directed"))
    old = next(each for each in test.articles if each.id == asked.doc_id)
    revised = replace(old, text=old.text.replace(asked.answers[0], NEW_DIRECTOR))
    new = test[24:28]
    second = factloom.teach(
        [*new.articles, revised],
        recipe="films",
        writer="rules",
        questions=new.questions,
        model=first,
        out=out / "add",
        resume=True,
        settings=AS_MEASURED,
    )
    plain_console().print(results_table(second.results))
    print(f"Revised to {NEW_DIRECTOR}: {asked.question} Before: {asked.after}")
    print("After:", factloom.load(second.path).answers([asked.question])[0])


def chat(out: Path) -> None:
    corpus = own_corpus("manual")
    run = factloom.teach(
        corpus.documents,
        recipe="films",
        writer="rules",
        questions=corpus.questions,
        model=CHAT_MODEL,
        out=out / "chat",
        resume=True,
        settings=AS_MEASURED,
    )
    plain_console().print(results_table(run.results))
    print(*zip(SMALL_TALK, factloom.load(run.path).ask_many(SMALL_TALK), strict=True), sep="\n")


if __name__ == "__main__":
    keep_freed_memory()
    data, out = Path(sys.argv[1]), Path(sys.argv[2])
    {"add": lambda: add(data, out), "chat": lambda: chat(out)}[sys.argv[3]]()
