"""Compare the server's throughput for one client with that for 32.

    python scripts/serve_throughput.py RUN [MODE]

It starts `factloom serve` on loopback, and has the official client ask 64 of the run's questions.
Each client asks again as soon as it has an answer. The two settings take turns, three times.
"""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import openai
import psutil

import factloom
from factloom.reports.tables import Table
from factloom.run.folder import RunFiles
from factloom.serving.listening import KEY_VARIABLE

REQUESTS, CLIENTS, ROUNDS = 64, (1, 32), 3


def measure(
    client: openai.OpenAI, server: psutil.Process, questions: list[str], clients: int
) -> tuple[list[str], float, float]:
    """The answers, and how many came in a second: of the clock, and of the server's CPU time."""

    def ask(question: str) -> str:
        messages = [{"role": "user", "content": question}]
        reply = client.chat.completions.create(model="any", messages=messages)
        return reply.factloom["answer"]

    clock, cpu = time.perf_counter(), sum(server.cpu_times()[:2])
    with ThreadPoolExecutor(clients) as pool:
        answers = list(pool.map(ask, questions))
    seconds, cpu_seconds = time.perf_counter() - clock, sum(server.cpu_times()[:2]) - cpu
    return answers, len(answers) / seconds, len(answers) / cpu_seconds


def spread(values: list[float]) -> str:
    return f"{median(values):.1f} ({min(values):.1f} to {max(values):.1f})"


def main(run: Path, mode: str = "checked") -> None:
    own = [each.question for each in RunFiles(run).read_answers()]
    questions = list(islice(cycle(own), REQUESTS))
    expected = factloom.load(run, mode=mode).ask_many(questions)
    command = [sys.executable, "-m", "factloom", "serve", run, "--port=0", "--mode", mode, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            url = json.loads(process.stdout.readline())["url"]
            client = openai.OpenAI(
                base_url=f"{url}/v1",
                api_key=os.environ.get(KEY_VARIABLE, "none"),
                http_client=openai.DefaultHttpxClient(trust_env=False),
            )
            server = psutil.Process(process.pid)
            measure(client, server, questions[:2], 1)
            rounds = [
                [measure(client, server, questions, n) for n in CLIENTS] for _ in range(ROUNDS)
            ]
        finally:
            process.terminate()

    rows = []
    for count, taken in zip(CLIENTS, zip(*rounds, strict=True), strict=True):
        answers, *rates = zip(*taken, strict=True)
        same = sum(a == b for each in answers for a, b in zip(each, expected, strict=True))
        rows.append([str(count), *map(spread, rates), f"{same} of {ROUNDS * REQUESTS}"])
    ratios = ([many[n] / one[n] for one, many in rounds] for n in (1, 2))
    rows.append(["Ratio", *map(spread, ratios), ""])
    header = ["Clients", "Answers a second", "Answers a CPU second", "The same as ask's"]
    print(Table(header, rows, f"Mode {mode}. The median of {ROUNDS}, and the range.").markdown())


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
