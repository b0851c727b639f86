"""The batches and losses of release df53582, which every later release must give again.

Each file in recorded/ holds `found` as that release gave it. Never record one again.
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from functools import partial

import pytest
from conftest import source_of_release
from golden.cases import CASES, DOCUMENTS, HERE, teach_case
from transformers import AutoTokenizer

from factloom.models.tiny import write_tiny_model
from factloom.training import loop


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("golden")
    write_tiny_model(folder, DOCUMENTS.read_text(encoding="utf-8").splitlines())
    return folder


@pytest.mark.usefixtures("products_of_the_release")
@pytest.mark.parametrize("case", CASES)
def test_batches_and_losses_are_those_of_the_release(case, model, tmp_path, monkeypatch):
    batches, lay_out = [], loop.lay_out
    monkeypatch.setattr(
        loop, "lay_out", lambda samples, *rest: batches.append(samples) or lay_out(samples, *rest)
    )
    recorded = json.loads((HERE / "recorded" / f"{case}.json").read_text())
    if CASES[case][0] == "films":  # The only recipe here that has replay.
        # Other tokens of replay give other losses, so the release must run on this processor.
        recorded["losses"] = losses_of_the_release(case, model, tmp_path)
    losses = teach_case(case, CASES[case][0], model, tmp_path, before_the_run=batches.clear)

    # Replay is sampled from the model, so its tokens may depend on a processor's rounding.
    samples = [
        [(None if each.soft else list(each.tokens), list(each.weights)) for each in batch]
        for batch in batches
    ]
    text = partial(AutoTokenizer.from_pretrained(model).decode, skip_special_tokens=True)
    found = {
        "first_batches": [[text(t) for t, _ in batch if t][:12] for batch in samples[:3]],
        "all_batches": hashlib.sha256(json.dumps(samples).encode()).hexdigest(),
        "losses": losses,
    }
    assert found["first_batches"] == recorded["first_batches"]
    assert found["all_batches"] == recorded["all_batches"]
    assert found["losses"] == pytest.approx(recorded["losses"], rel=1e-4)


def losses_of_the_release(case, model, folder):
    environment = os.environ | {"PYTHONPATH": source_of_release("df53582", folder)}
    command = [sys.executable, HERE / "cases.py", case, model, folder]
    losses = json.loads(subprocess.check_output(command, env=environment))
    shutil.rmtree(folder / "run")
    return losses
