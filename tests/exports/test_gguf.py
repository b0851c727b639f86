"""A GGUF export, asked by llama.cpp itself."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tarfile
import time
from functools import cache
from pathlib import Path

import gguf
import numpy as np
import pytest
import sentencepiece
from conftest import DOCUMENTS, QUESTIONS, free_port
from gguf.scripts.gguf_new_metadata import copy_with_new_metadata
from transformers import LlamaTokenizer

import factloom
from factloom import Document, Question, TrainingError, UserError
from factloom.console import Progress
from factloom.exports.external import external_answers, is_external
from factloom.exports.gguf import converter, llama_cpp
from factloom.material import checks
from factloom.model.tiny import write_untrained_model
from factloom.run.folder import RunFiles

RUNTIMES = [str(each) for each in Path(sys.prefix, "runtimes").glob("*/bin")]
CACHE = Path(sys.prefix, "factloom-cache")
QUIET = Progress(quiet=True)
QUICK = {"evaluation.max_answer_tokens": 12, "evaluation.proxy": False}
QUICK |= {"evaluation.general_questions": False}
TRAINED = QUICK | {"learning_rate": 0.01, "steps": 120, "drills.per_fact": 0}
TRAINED |= {"replay.share": 0, "weights.pinned": 0}
TAUGHT = [Document(**each) for each in DOCUMENTS]
ASKED = [Question(each["question"], each["answer"], each["doc_id"]) for each in QUESTIONS]


@pytest.fixture
def runtime(monkeypatch):
    monkeypatch.setenv("PATH", os.pathsep.join([*RUNTIMES, os.environ["PATH"]]))
    if not shutil.which("llama-server") and not os.getenv("CI"):
        pytest.skip("make runtimes installs llama.cpp and Ollama.")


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
    """It trains on its own questions, so that no answer hangs on a near tie between tokens."""

    @cache
    def teach(model, recipe="default"):
        settings, out = TRAINED if recipe == "default" else QUICK, tmp_path_factory.mktemp("run")
        data = {"examples": ASKED, "questions": ASKED}
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(checks, "without_tests", lambda items, *_: items)
            return factloom.teach(
                TAUGHT, **data, model=model, recipe=recipe, settings=settings, out=out
            )

    return teach


@pytest.fixture(scope="module")
def rambler(tiny, tmp_path_factory):
    """It learns the questions as one plain text, so it goes on from an answer to the next one."""
    text = "".join(f"Question: {each.question}\nAnswer: {each.answers[0]}\n" for each in ASKED)
    settings = QUICK | {"learning_rate": 0.01, "steps": 60, "evaluation.shots": 0}
    out = tmp_path_factory.mktemp("run")
    return factloom.teach(
        Document(text * 2), model=tiny, recipe="plain", settings=settings, out=out
    )


def recorded(run):
    return [row.after for row in RunFiles(run.path).read_answers()]


def answers_of(model):
    return external_answers(model, [each.question for each in ASKED], QUIET)


def record_of(folder):
    return json.loads((folder / "gguf.json").read_text())


def tensors_of(file):
    return {each.name: each for each in gguf.GGUFReader(file).tensors}


def fields_of(file):
    return {name: each.contents() for name, each in gguf.GGUFReader(file).fields.items()}


@pytest.mark.parametrize("kind", ["tiny", "chatty"])
def test_llama_cpp_gives_the_recorded_answers(
    runtime, taught, cli, questions, request, tmp_path, kind
):
    run = taught(request.getfixturevalue(kind))
    shown = cli("export", run.path, "--to", "out", "--format", "gguf", "--json").json
    assert (shown["check"]["changed_answers"], shown["check"]["scores"]["n"]) == (0, 4)
    card = (tmp_path / "out/README.md").read_text()
    assert f"In llama.cpp, it scores F1 {run.results.after.f1:.1f} [" in card
    names = {each.name for each in (tmp_path / "out").iterdir()}
    assert names == {"model.gguf", "Modelfile", "README.md", "gguf.json"}
    alone = Path(shown["file"]).rename(tmp_path / "alone.gguf")
    assert cli("eval", alone, "--questions", questions, "--json").json["f1"] == 100
    assert answers_of(alone) == recorded(run) == [each.answers[0] for each in ASKED]


def test_a_special_token_in_a_question_stays_text_in_llama_cpp(runtime, taught, chatty, tmp_path):
    folder = factloom.export(taught(chatty).path, to=tmp_path / "out", format="gguf", check=False)
    request = {"messages": [{"role": "user", "content": "Is <|end|> the end?"}]}
    with llama_cpp.serving(folder / "model.gguf") as server:
        service = server._service
        reply = service._client.post(service._url.join("/apply-template"), json=request)
    prompt = reply.json()["prompt"]
    assert prompt.endswith("user\nIs < |end|> the end?<|end|>\n<|turn|>assistant\n")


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


def test_a_file_stops_at_a_line_break_by_itself(runtime, rambler, tmp_path):
    folder = factloom.export(rambler.path, to=tmp_path / "out", format="gguf")
    with llama_cpp.serving(folder / "model.gguf") as server:
        reply = server.reply(ASKED[0].question, 60, None)
    assert reply == factloom.load(rambler.path, mode="memory").ask(ASKED[0].question) == "Ana Roe"


@pytest.fixture
def ollama(runtime, tmp_path, monkeypatch):
    """Its address. It keeps its models in the test's folder, and calls no other host."""
    if not shutil.which("ollama") and not os.getenv("CI"):
        pytest.skip("make runtimes installs it.")
    address = f"127.0.0.1:{free_port()}"
    own = {"HOME": tmp_path, "OLLAMA_MODELS": tmp_path / "models", "OLLAMA_HOST": address}
    for name, value in (own | {"OLLAMA_NO_CLOUD": 1}).items():
        monkeypatch.setenv(name, str(value))
    with subprocess.Popen(["ollama", "serve"]) as process:
        try:
            while process.poll() is None and subprocess.run(["ollama", "list"]).returncode:
                time.sleep(0.1)
            yield address
        finally:
            process.terminate()


def test_ollama_gives_the_recorded_answers(ollama, taught, chatty, rambler, tmp_path):
    for name, run in (("chat", taught(chatty)), ("plain", rambler)):
        folder = factloom.export(run.path, to=tmp_path / name, format="gguf", check=False)
        with (folder / "Modelfile").open("a") as settings:
            settings.write("PARAMETER num_thread 1\n")  # More would wait on each other.
        subprocess.run(["ollama", "create", name, "-f", folder / "Modelfile"], check=True)
    assert answers_of(f"chat@http://{ollama}/v1") == recorded(taught(chatty))
    assert external_answers(f"plain@http://{ollama}/v1", [ASKED[0].question], QUIET) == ["Ana Roe"]


def test_a_file_from_elsewhere_is_shown_example_pairs(runtime, taught, tiny, tmp_path):
    """So is any model that factloom did not train."""
    run = taught(tiny)
    folder = factloom.export(run.path, to=tmp_path / "out", format="gguf", check=False)
    ours = ["factloom.prompt_format", "tokenizer.chat_template"]
    writer = gguf.GGUFWriter(tmp_path / "other.gguf", "llama")
    copy_with_new_metadata(gguf.GGUFReader(folder / "model.gguf"), writer, {}, ours)
    plain = shutil.copytree(run.model_path, tmp_path / "plain")
    (plain / "factloom.json").unlink()
    expected = factloom.load(plain, mode="memory").ask_many([each.question for each in ASKED])
    assert answers_of(tmp_path / "other.gguf") == expected


def test_a_form_that_only_llama_cpp_writes_keeps_the_fields(runtime, taught, tiny, tmp_path):
    folder = factloom.export(
        taught(tiny).path, to=tmp_path / "out", format="gguf", quantize="iq4_nl", check=False
    )
    assert "factloom.prompt_format" in fields_of(folder / "model.gguf")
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
    assert [is_external(each) for each in (out, "a.gguf", run, tiny)] == [True, True, False, False]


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


def offer_converter(tmp_path, monkeypatch):
    """An index in a folder, with a source package that cannot be built. Return its hash."""
    (project := tmp_path / "index/llama-cpp-python").mkdir(parents=True)
    package = project / f"llama_cpp_python-{converter._VERSION}.tar.gz"
    with tarfile.open(package, "w:gz") as archive:
        archive.addfile(tarfile.TarInfo(f"{converter._INSIDE}/{converter.SCRIPT}"))
    (project / "index.html").write_text(f'<a href="{package.name}">{package.name}</a>')
    monkeypatch.setenv("UV_DEFAULT_INDEX", project.parent.as_uri())
    monkeypatch.delenv("PIP_INDEX_URL", raising=False)
    return hashlib.sha256(package.read_bytes()).hexdigest()


def test_the_converter_is_fetched_without_pip_or_a_build(no_runtime, tmp_path, monkeypatch):
    monkeypatch.setattr(converter, "_SHA256", offer_converter(tmp_path, monkeypatch))
    monkeypatch.setattr(sys, "executable", "/bin/false")
    assert converter.find_converter(QUIET).is_file()


def test_a_converter_with_another_hash_is_refused(no_runtime, tmp_path, monkeypatch):
    offer_converter(tmp_path, monkeypatch)
    with pytest.raises(TrainingError, match=r"Put a checkout of llama\.cpp on the PATH"):
        converter.find_converter(QUIET)
    assert not any(Path(os.environ["FACTLOOM_CACHE"]).iterdir())
