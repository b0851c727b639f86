"""The papers' recipes give the batches and losses that they gave in release df53582.

Each file in recorded/ holds `found` as that release gave it. Never record one again.
"""

import hashlib
import json
from functools import partial

import pytest
from factloom.training import loop
from golden.cases import CASES, DOCUMENTS, HERE, teach_case
from transformers import AutoTokenizer

from factloom.model.tiny import write_tiny_model


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("golden")
    write_tiny_model(folder, DOCUMENTS.read_text(encoding="utf-8").splitlines())
    return folder


@pytest.mark.parametrize("case", CASES)
def test_batches_and_losses_are_those_of_the_release(case, model, tmp_path, monkeypatch):
    batches, lay_out = [], loop.lay_out
    monkeypatch.setattr(
        loop, "lay_out", lambda samples, *rest: batches.append(samples) or lay_out(samples, *rest)
    )
    recorded = json.loads((HERE / "recorded" / f"{case}.json").read_text())
    losses = teach_case(case, model, tmp_path)

    samples = [[(list(each.tokens), list(each.weights)) for each in batch] for batch in batches]
    text = partial(AutoTokenizer.from_pretrained(model).decode, skip_special_tokens=True)
    found = {
        "first_batches": [[text(t) for t, _ in batch][:12] for batch in samples[:3]],
        "all_batches": hashlib.sha256(json.dumps(samples).encode()).hexdigest(),
        "losses": losses,
    }
    assert found["first_batches"] == recorded["first_batches"]
    assert found["all_batches"] == recorded["all_batches"]
    assert found["losses"] == pytest.approx(recorded["losses"], rel=1e-4)
