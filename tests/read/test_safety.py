"""Users' text stays text, and a model's files run nothing unasked."""

import csv
import json
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import factloom
from factloom.model.loading import open_model

ODD = ["<script>", "[bold]", "{braces}", "=SUM(A1)", "<|endoftext|>"]
BRIEF = {"steps": 2, "evaluation.max_answer_tokens": 4}


@pytest.mark.draws
def test_odd_text_stays_text_everywhere(cli, tiny, jsonl, tmp_path, batches):
    documents = jsonl(
        "d.jsonl", [{"title": odd, "text": f"Ana wrote {odd} in 1888."} for odd in ODD]
    )
    questions = jsonl("q.jsonl", [{"question": f"{odd} when?", "answer": odd} for odd in ODD])
    shown = cli("preview", documents).stdout
    flags = ["--set=epochs=2", "--set=replay.share=0.0", "--out=run"]
    assert cli("teach", documents, "--questions", questions, "--model", tiny, *flags).status == 0

    tokenizer = open_model(tiny).tokenizer
    samples = [tokens for batch in batches for tokens in batch]
    assert all(tokenizer.eos not in tokens[1:-1] for tokens in samples)
    trained = "\n".join(map(tokenizer.text, samples))
    assert all(odd in shown and odd in trained for odd in ODD)
    report = (tmp_path / "run/report.html").read_text()
    assert "&lt;script&gt; when?" in report
    assert "<script" not in report
    with (tmp_path / "run/answers.csv").open(encoding="utf-8-sig", newline="") as file:
        accepted = [row["accepted"] for row in csv.DictReader(file)]
    assert accepted == [odd.replace("=", "'=") for odd in ODD]


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_pickle_that_holds_code_is_refused(tiny, tmp_path):
    folder = Path(shutil.copytree(tiny, tmp_path / "model"))
    weights = load_file(folder / "model.safetensors")
    torch.save(weights | {"extra": Touches(tmp_path / "ran")}, folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    with pytest.raises(factloom.UserError, match="pickle"):
        factloom.load(folder)
    assert not (tmp_path / "ran").exists()


def test_a_models_own_code_runs_only_when_asked(tiny, documents, tmp_path, monkeypatch):
    folder = Path(shutil.copytree(tiny, tmp_path / "model"))
    (folder / "own.py").write_text(
        "from pathlib import Path\nfrom transformers import LlamaConfig, LlamaForCausalLM\n"
        f"Path({str(tmp_path / 'ran')!r}).touch()\n"
        "class Config(LlamaConfig):\n    model_type = 'own'\n"
        "class Model(LlamaForCausalLM):\n    config_class = Config\n"
    )
    own = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"model_type": "own", "auto_map": own}))
    with pytest.raises(factloom.UserError, match="FACTLOOM_TRUST_REMOTE_CODE=1"):
        factloom.load(folder)
    assert not (tmp_path / "ran").exists()

    monkeypatch.setenv("FACTLOOM_TRUST_REMOTE_CODE", "1")
    monkeypatch.setattr(
        "transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "code")
    )
    run = factloom.teach(documents, model=folder, settings=BRIEF, out=tmp_path / "run")
    assert (tmp_path / "ran").exists()
    assert (run.model_path / "own.py").exists()
