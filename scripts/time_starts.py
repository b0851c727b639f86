"""Time a cold `factloom ask` against plain transformers, and how soon a typo is named.

python scripts/time_starts.py RUN/model
"""

import subprocess
import sys
import time
from statistics import median

ROUNDS, QUESTION = 7, "Who wrote it?"
PLAIN = f"""
import sys
from transformers import AutoModelForCausalLM, AutoTokenizer
tokenizer = AutoTokenizer.from_pretrained(sys.argv[1])
model = AutoModelForCausalLM.from_pretrained(sys.argv[1])
model.generate(**tokenizer("Question: {QUESTION}\\nAnswer:", return_tensors="pt"))
"""

(model,) = sys.argv[1:]
commands = {
    "transformers": (["-c", PLAIN, model], 0),
    "ask --mode memory": (["-m", "factloom", "ask", model, QUESTION, "--mode", "memory"], 0),
    "ask": (["-m", "factloom", "ask", model, QUESTION], 0),
    "a typo": (["-m", "factloom", "teach", "no-such-folder/"], 2),
}
seconds = {name: [] for name in commands}
for _ in range(ROUNDS):
    for name, (words, status) in commands.items():
        started = time.perf_counter()
        finished = subprocess.run([sys.executable, *words], capture_output=True, text=True)
        seconds[name].append(time.perf_counter() - started)
        if finished.returncode != status:
            sys.exit(finished.stderr)
for name, own in seconds.items():
    print(f"{name}: median {median(own):.2f} s of {ROUNDS}, from {min(own):.2f} to {max(own):.2f}")
