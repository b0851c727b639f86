"""The memory that factloom counts on is there."""

import os
import subprocess
import sys

import pytest
import torch

from factloom.model import devices


@pytest.mark.parametrize(
    ("own", "limits"),
    [
        ("0::/", {"memory.max": 1000}),
        ("0::/job/step", {"job/memory.max": 1000, "job/step/memory.max": "max"}),
        ("4:memory:/docker/abc\n0::/", {"memory/memory.limit_in_bytes": 1000}),
    ],
)
def test_a_containers_limit_is_all_the_memory_there_is(tmp_path, monkeypatch, own, limits):
    for name, content in {"own": own, **limits}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(devices, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(devices, "_GROUPS", tmp_path)
    assert devices.total_memory(torch.device("cpu")) == 1000


def test_search_does_not_let_jax_take_the_gpus_memory(tmp_path):
    (tmp_path / "jax.py").write_text("import os; print(os.getenv('XLA_PYTHON_CLIENT_PREALLOCATE'))")
    program = "from factloom.answer.ranking import Ranking; Ranking(['Ana built it.'])"
    settings = {name: value for name, value in os.environ.items() if not name.startswith("XLA_")}
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, env=settings)
    assert set(printed.split()) == {b"false"}
