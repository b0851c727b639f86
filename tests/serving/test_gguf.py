"""A GGUF export, asked by llama.cpp itself."""

import json
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import gguf
import numpy as np
import pytest
import sentencepiece
from transformers import LlamaTokenizer

import factloom
from conftest import DOCUMENTS, QUESTIONS
from factloom import Document, Question, TrainingError, UserError
from factloom.console import Narrator
from factloom.models.loading import open_model
from factloom.models.tiny import write_untrained_model
from factloom.runs.folder import RunFiles
from factloom.serving.gguf import converter, importance, llama_cpp
from factloom.serving.served_answers import is_served, served_answers

RUNTIME, CACHE = Path(sys.prefix, "llama.cpp", "bin"), Path(sys.prefix, "factloom-cache")
QUIET = Narrator(quiet=True)
QUICK = {"evaluation.max_answer_tokens": 12, "evaluation.proxy": False}
QUICK |= {"evaluation.against_search": False}
TRAINED = QUICK | {"learning_rate": 0.01, "min_steps": 60, "replay.share": 0, "weights.pinned": 0}
TAUGHT = [Document(**each) for each in DOCUMENTS]
ASKED = [Question(each["question"], each["answer"], each["doc_id"]) for each in QUESTIONS]


@pytest.fixture
def runtime(monkeypatch):
    monkeypatch.setenv("PATH", os.pathsep.join([str(RUNTIME), os.environ["PATH"]]))
    if not shutil.which("llama-server") and not os.getenv("CI"):
        pytest.skip(".ci/run installs llama.cpp.")


@pytest.fixture
def no_runtime(monkeypatch):
    monkeypatch.setenv("PATH", "")


@pytest.fixture
def real_converter(monkeypatch):
    monkeypatch.setenv("FACTLOOM_CACHE", str(CACHE))
    if not CACHE.exists() and not os.getenv("CI"):
        pytest.skip("make test fetches llama.cpp's converter.")
    return converter.find_converter(QUIET)


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    @cache
    def teach(model, recipe="default"):
        settings, out = TRAINED if recipe == "default" else QUICK, tmp_path_factory.mktemp("run")
        return factloom.teach(
            TAUGHT, questions=ASKED, model=model, recipe=recipe, settings=settings, out=out
        )

    return teach


def recorded(run):
    return [row.after for row in RunFiles(run.path).read_answers()]


def answers_of(model):
    return served_answers(model, [each.question for each in ASKED], QUIET)


def record_of(folder):
    return json.loads((folder / "gguf.json").read_text())


def tensors_of(file):
    return {each.name: each for each in gguf.GGUFReader(file).tensors}


def fields_of(file):
    return {name: each.contents() for name, each in gguf.GGUFReader(file).fields.items()}


@pytest.mark.parametrize("kind", ["tiny", "chatty"])
def test_llama_cpp_gives_the_recorded_answers(runtime, taught, cli, request, tmp_path, kind):
    run = taught(request.getfixturevalue(kind))
    shown = cli("export", run.path, "--to", "out", "--format", "gguf", "--json").json
    assert (shown["check"]["changed_answers"], shown["check"]["scores"]["n"]) == (0, 4)
    card = (tmp_path / "out/README.md").read_text()
    assert f"In llama.cpp, it scores F1 {run.results.after.f1:.1f} [" in card
    names = {each.name for each in (tmp_path / "out").iterdir()}
    assert names == {"model.gguf", "Modelfile", "README.md", "gguf.json"}
    alone = Path(shown["file"]).rename(tmp_path / "alone.gguf")
    assert all(recorded(run))
    assert answers_of(alone) == recorded(run)


def test_the_check_counts_answers_that_differ_and_takes_held_back_questions(
    runtime, taught, tiny, tmp_path
):
    files = RunFiles(shutil.copytree(taught(tiny).path, tmp_path / "run"))
    rows = files.read_answers()
    rows[0] = rows[0].model_copy(update={"after": "Zed", "answers": ["Zed"]})
    files.held_back_answers.write_text("".join(each.model_dump_json() + "\n" for each in rows[:2]))
    files.answers.unlink()
    folder = factloom.export(files.path, to=tmp_path / "out", format="gguf")
    check = record_of(folder)["check"]
    assert (check["held_back"], check["changed_answers"], check["change"]["f1"]) == (True, 1, -50)
    assert "2 held-back questions" in (folder / "README.md").read_text()


def test_a_model_that_never_learned_to_stop_ends_at_a_line_break(runtime, tiny, tmp_path):
    """It is taught questions as a plain text, so it goes on to the next one."""
    text = "".join(f"Question: {each.question}\nAnswer: {each.answers[0]}\n" for each in ASKED)
    settings = QUICK | {"learning_rate": 0.01, "steps": 60, "evaluation.shots": 0}
    run = factloom.teach(
        [Document(text * 2)], model=tiny, recipe="plain", settings=settings, out=tmp_path / "run"
    )
    folder = factloom.export(run.path, to=tmp_path / "out", format="gguf")
    assert 'PARAMETER stop """\n"""' in (folder / "Modelfile").read_text()
    with llama_cpp.serving(folder / "model.gguf") as server:
        reply = server.reply(ASKED[0].question, 60, None)
    assert reply == factloom.load(run.path).ask(ASKED[0].question) == "Ana Roe"


def test_a_small_form_is_guided_by_the_trained_material_alone(runtime, tiny, jsonl, tmp_path):
    rows = [{"kind": "passage", "doc_id": "a", "text": DOCUMENTS[0]["text"]}]
    for question, held_back in (("Who built it?", False), ("Whose work is it?", True)):
        pair = {"question": question, "answer": "Ana Roe", "held_back": held_back}
        rows.append({"kind": "question", "doc_id": "a", **pair})
    run = factloom.teach(
        TAUGHT[:1],
        material=jsonl("material.jsonl", rows),
        questions=ASKED[:2],
        model=tiny,
        settings=TRAINED | {"steps": 2},
        out=tmp_path / "run",
    )
    text = importance.calibration_text(RunFiles(run.path), open_model(run.path).codec)
    assert "Question: Who built it?\nAnswer: Ana Roe<|endoftext|>" in text
    assert DOCUMENTS[0]["text"] in text
    assert not any(each in text for each in ("Whose work", ASKED[0].question, ASKED[1].question))

    folder = factloom.export(
        run.path, to=tmp_path / "out", format="gguf", quantize="iq4_nl", check=False
    )
    assert record_of(folder)["importance_matrix"]
    fields = fields_of(folder / "model.gguf")
    assert fields["quantize.imatrix.entries_count"] == 2 * 7
    assert "factloom.prompt_format" in fields
    assert str(tmp_path).encode() not in (folder / "model.gguf").read_bytes()
    assert tensors_of(folder / "model.gguf")["blk.0.ffn_up.weight"].tensor_type.name == "IQ4_NL"


@pytest.mark.parametrize("form", ["q8_0", "q4_0"])
def test_the_library_rounds_as_llama_cpp_does(runtime, taught, tiny, tmp_path, monkeypatch, form):
    run = taught(tiny)
    whole = factloom.export(run.path, to=tmp_path / "f16", format="gguf", check=False)
    command = ["llama-quantize", whole / "model.gguf", tmp_path / "theirs.gguf", form, "1"]
    subprocess.run(command, check=True, capture_output=True)
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        ours = factloom.export(run.path, to=tmp_path / "ours", format="gguf", quantize=form)
    mine, theirs = tensors_of(ours / "model.gguf"), tensors_of(tmp_path / "theirs.gguf")
    assert mine["blk.0.ffn_up.weight"].tensor_type.name == form.upper()
    for name in (name for name in theirs if name.startswith("blk.")):
        assert np.array_equal(mine[name].data, theirs[name].data), name
    assert all(answers_of(ours))


def test_without_llama_cpp_export_works_and_says_what_it_would_add(no_runtime, taught, tiny, cli):
    export = ["export", taught(tiny).path, "--format", "gguf", "--quantize"]
    done = cli(*export, "Q4_0", "--to", "out")
    assert (done.status, Path("out/model.gguf").exists()) == (0, True)
    assert "importance matrix would" in done.stderr
    for text in (done.stderr, Path("out/README.md").read_text()):
        assert "not tested: that needs llama.cpp's llama-server" in text
    refused = cli(*export, "q4_k_m", "--to", "other")
    assert (refused.status, Path("other").exists()) == (2, False)
    assert "needs llama.cpp's llama-quantize" in refused.stderr
    with pytest.raises(UserError, match=r"Asking a GGUF file needs llama\.cpp's llama-server"):
        answers_of("out")


def test_a_runtime_that_fails_costs_only_the_check(taught, tiny, cli, tmp_path, monkeypatch):
    (tmp_path / "llama-server").write_text("#!/bin/sh\necho unknown architecture; exit 1\n")
    (tmp_path / "llama-server").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    done = cli("export", taught(tiny).path, "--to", "out", "--format", "gguf")
    assert (done.status, "unknown architecture" in done.stderr) == (0, True)
    assert record_of(tmp_path / "out")["unchecked"] == "llama-server could not answer from it."


def test_what_cannot_be_exported_or_asked_is_refused(runtime, taught, tiny, tiny_folder, tmp_path):
    run, out = taught(tiny).path, tmp_path / "out"
    with pytest.raises(UserError, match="Add --format gguf"):
        factloom.export(run, to=out, quantize="q8_0")
    with pytest.raises(UserError, match="--quantize is one of f16, q8_0"):
        factloom.export(run, to=out, format="gguf", quantize="int4")
    with pytest.raises(UserError, match="encoder-decoder"):
        factloom.export(taught(tiny_folder("t5"), "base").path, to=out, format="gguf")
    whole = (factloom.export(run, to=out, format="gguf", check=False) / "model.gguf").read_bytes()
    for content in (b"", b"Some other file", whole[:500], whole[:-500]):
        (tmp_path / "bad.gguf").write_bytes(content)
        with pytest.raises(UserError, match="damaged, or is not a GGUF file"):
            answers_of(tmp_path / "bad.gguf")
    with pytest.raises(UserError, match="does not exist"):
        answers_of(tmp_path / "none.gguf")
    assert [is_served(each) for each in (out, "a.gguf", run, tiny)] == [True, True, False, False]


# It knows a tokenizer only by a digest of its output, so it is told the tiny one's kind.
CONVERT = """
import sys
sys.path.insert(0, sys.argv[1])
import convert_hf_to_gguf, conversion.base
for folder, splitting in zip(sys.argv[2::2], sys.argv[3::2]):
    conversion.base.TextModel.get_vocab_base_pre = lambda *_: splitting
    sys.argv = ["", folder, "--outtype", "f16", "--outfile", folder + ".gguf"]
    convert_hf_to_gguf.main()
"""


def test_the_default_families_convert_as_with_llama_cpps_converter(
    real_converter, runtime, taught, tiny_folder, tmp_path
):
    # Large weights make each answer depend on all of them.
    shape = {"num_attention_heads": 4, "vocab_size": 672, "initializer_range": 0.5}
    models = {
        "llama": (tiny_folder(**shape), "gpt-2"),
        "qwen2": (tiny_folder("qwen2", **shape), "qwen2"),
        "qwen3": (tiny_folder("qwen3", head_dim=16, tie_word_embeddings=True, **shape), "gpt-2"),
    }
    arguments = []
    for name, (model, splitting) in models.items():
        run = taught(model, "base").path
        arguments += [factloom.export(run, to=tmp_path / name), splitting]
        factloom.export(run, to=tmp_path / f"our-{name}", format="gguf", check=False)
    command = [sys.executable, "-c", CONVERT, real_converter.parent, *arguments]
    subprocess.run(command, check=True, capture_output=True)
    for name in models:
        files = (tmp_path / f"our-{name}" / "model.gguf", tmp_path / f"{name}.gguf")
        ours, theirs = map(tensors_of, files)
        assert ours.keys() == theirs.keys()
        assert all(np.array_equal(ours[key].data, theirs[key].data) for key in theirs)
        ours, theirs = map(fields_of, files)
        needed = {key: theirs[key] for key in theirs if key.startswith((name, "tokenizer."))}
        needed.pop("tokenizer.ggml.clean_spaces", None)
        needed.pop("tokenizer.ggml.add_space_prefix", None)
        assert {key: ours.get(key) for key in needed} == needed


def test_another_family_goes_through_the_converter(real_converter, runtime, taught, tmp_path):
    """Phi-3 cannot be converted without its tokenizer.model."""
    base = tmp_path / "base"
    base.mkdir()
    with (base / "tokenizer.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter([each.text for each in TAUGHT]),
            model_writer=file,
            model_type="bpe",
            vocab_size=340,
            byte_fallback=True,
            normalization_rule_name="identity",
            minloglevel=2,
        )
    tokenizer = LlamaTokenizer.from_pretrained(base, add_bos_token=True)
    write_untrained_model(base, tokenizer, "phi3", 0, bos_token_id=1, eos_token_id=2)
    run = taught(base)
    folder = factloom.export(run.path, to=tmp_path / "out", format="gguf")
    assert fields_of(folder / "model.gguf")["general.architecture"] == "phi3"
    assert record_of(folder)["check"]["changed_answers"] == 0


def test_a_converter_that_cannot_be_fetched_names_the_other_way(no_runtime, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/bin/false")
    with pytest.raises(TrainingError, match=r"Put a checkout of llama\.cpp on the PATH"):
        converter.find_converter(QUIET)
    assert not any(Path(os.environ["FACTLOOM_CACHE"]).iterdir())
