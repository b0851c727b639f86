"""Time served answers, one at a time, for a run alone and among many more documents.

    python scripts/time_answers.py RUN FILMS

FILMS holds Wiki2023's two folders. Their articles and questions are added to the run's index,
though not to its model. The clock runs from a client's request to the server's reply.
"""

import json
import sys
import time
from pathlib import Path
from threading import Thread

import httpx2
import numpy as np

import factloom
from factloom.answer.knowledge import KnowledgeBase
from factloom.answer.server.listening import listen, make_server, url_of
from factloom.commands.serve import served_from
from factloom.evaluation.scores import grade
from factloom.material.items import Item
from factloom.model.loading import open_model

QUESTIONS = 50


def with_films(knowledge: KnowledgeBase, folder: Path) -> KnowledgeBase:
    def rows(name: str) -> list[dict]:
        lines = (path.read_bytes().splitlines() for path in sorted(folder.glob(f"*/{name}.jsonl")))
        return [json.loads(line) for each in lines for line in each]

    films = [factloom.Document(r["text"], r["title"], str(r["wiki_id"])) for r in rows("doc")]
    written = [Item("question", question=r["question"], answer=r["answer"]) for r in rows("qa")]
    return KnowledgeBase(
        [*knowledge.documents, *films], [*knowledge.material, *written], tests=knowledge.tests
    )


def measure(run: Path, predictor: factloom.Predictor) -> str:
    tests = [each for each in predictor.knowledge.tests if each.answerable]
    seconds, grades = [], []
    with listen("127.0.0.1", 0) as listener, httpx2.Client(timeout=60, trust_env=False) as client:
        server = make_server(served_from(run, open_model(run), predictor), listener, None)
        thread = Thread(target=server.run, args=[[listener]])
        thread.start()
        for test in (tests[n * len(tests) // QUESTIONS] for n in range(QUESTIONS)):
            started = time.perf_counter()
            reply = client.post(
                f"{url_of(listener)}/v1/completions", json={"prompt": test.question}
            )
            seconds.append(time.perf_counter() - started)
            grades.append(grade(reply.json()["factloom"]["answer"], test.answers))
        server.should_exit = True
        thread.join()
    low, median, high = np.percentile(seconds, [10, 50, 90])
    return (
        f"{len(predictor.knowledge.documents):,} documents: {median:.2f} s "
        f"(10th to 90th percentile {low:.2f} to {high:.2f}), {grades.count('right')} right and "
        f"{grades.count('wrong')} wrong of {QUESTIONS}"
    )


if __name__ == "__main__":
    run, films = map(Path, sys.argv[1:])
    predictor = factloom.load(run)
    print(measure(run, predictor))
    predictor.knowledge = with_films(predictor.knowledge, films)
    print(measure(run, predictor))
