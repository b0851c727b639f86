"""A run's model and its export, read by transformers 4."""

import inspect
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import factloom
from factloom.model.tiny import write_tiny_model

OLDER = Path(sys.prefix, "transformers-4")
ROPE = {"rope_type": "default", "rope_theta": 50.0}
SCALED = ROPE | {"factor": 4.0, "original_max_position_embeddings": 512}
LONG = {"rope_type": "longrope", "short_factor": [1.5] * 8, "long_factor": [3.0] * 8}
FAMILIES = {
    "llama": {"rope_parameters": ROPE},
    "qwen2": {"rope_parameters": SCALED | {"rope_type": "yarn"}},
    "phi3": {"rope_parameters": ROPE | LONG, "original_max_position_embeddings": 1024},
    "gpt_neox": {"rope_parameters": ROPE | {"partial_rotary_factor": 0.5}},
    "gemma3_text": {
        "head_dim": 16,
        "layer_types": ["sliding_attention", "full_attention"],
        "rope_parameters": {
            "sliding_attention": ROPE,
            "full_attention": {"rope_type": "linear", "factor": 8.0, "rope_theta": 7.0},
        },
    },
}
QUICK = {"evaluation.proxy": False, "evaluation.general_questions": False}


def read(folders):
    import transformers

    found = []
    for folder in folders:
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        tokens = tokenizer("Who built the <|pad|> dams?", return_tensors="pt").input_ids
        logits = transformers.AutoModelForCausalLM.from_pretrained(folder)(tokens).logits
        found.append([tokens.tolist(), logits[0, -1].tolist()])
    return transformers.__version__[0], found


def read_with_older(folders):
    program = f"{inspect.getsource(read)}\nimport json, sys; print(json.dumps(read(sys.argv[1:])))"
    command = [sys.executable, "-c", program, *folders]
    return json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(OLDER)}))


@pytest.mark.skipif(not OLDER.exists() and not os.getenv("CI"), reason="make test installs it")
def test_transformers_4_and_5_read_a_model_as_it_was_trained(documents, tmp_path):
    started, saved = [], []
    for family, shape in FAMILIES.items():
        model = tmp_path / family
        # Large weights make the logits depend on every position's angle.
        write_tiny_model(
            model, ["Who built it"], family, initializer_range=0.5, vocab_size=320, **shape
        )
        settings = json.loads((model / "tokenizer_config.json").read_text())
        settings["extra_special_tokens"] = ["<|pad|>"]
        (model / "tokenizer_config.json").write_text(json.dumps(settings))
        run = factloom.teach(
            documents, model=model, recipe="base", settings=QUICK, out=model / "run"
        )
        started.append(model)
        saved.append(run.model_path)
    saved.append(factloom.export(run.path, to=tmp_path / "export"))

    newer, both = read([*started, *saved])
    older, found = read_with_older(saved)
    assert (newer, older) == ("5", "4")
    wanted = [*both[: len(started)], both[len(started) - 1]]
    assert both[len(started) :] == wanted
    assert found == [[tokens, pytest.approx(logits, abs=1e-4)] for tokens, logits in wanted]
