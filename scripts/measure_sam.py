"""What the cheaper forms of SAM cost in learning. Every arm takes the same steps on ten people.

python scripts/measure_sam.py OUT [ARM...]
"""

import sys
from pathlib import Path

from factloom.benchmarks.biography.benchmark import BIOGRAPHY
from factloom.benchmarks.biography.generator import generate_corpus
from factloom.benchmarks.comparing import run_study
from factloom.benchmarks.study import Arm, Study
from factloom.commands.cli.allocator import keep_freed_memory
from factloom.console import Progress
from factloom.model.devices import CPU_MODEL
from factloom.run.recipes import change

SEED = 1000
SAM = {
    "none": {"sam.rho": 0.0},
    "full": {},
    "a-fifth": {"sam.ascent_share": 0.2},
    "late": {"sam.start": 0.75},
}

if __name__ == "__main__":
    out, *chosen = sys.argv[1:]
    keep_freed_memory()
    paper = BIOGRAPHY.arms(BIOGRAPHY.presets["cpu"])["paper"].recipe
    recipes = {name: change(paper, {"evaluation.probes": 0, **SAM[name]}) for name in SAM}
    arms = {name: Arm(each, None if name == "none" else "none") for name, each in recipes.items()}
    corpus = generate_corpus(10, SEED, test_everyone=True)
    study = Study("Cheaper SAM", lambda _: corpus, CPU_MODEL, arms, chosen or list(arms))
    run_study(study, Path(out), Progress(), keep_models=False)
    print(Path(out, "comparison.md").read_text())
