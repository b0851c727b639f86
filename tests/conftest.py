import gc
import json
import os
import shutil
import socket
import subprocess
import sys
import tarfile
import time
from collections.abc import Callable
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from pathlib import Path
from threading import Thread

import httpx
import pytest
import stand_in
import torch
from hypothesis import settings
from matplotlib.figure import Figure
from tokenizers.processors import TemplateProcessing
from transformers import (
    AutoTokenizer,
    BertConfig,
    BertForQuestionAnswering,
    BertModel,
    GenerationConfig,
)

from factloom.commands.cli.main import main
from factloom.evaluation import retention
from factloom.material.building import prepare_items
from factloom.model.loading import open_model
from factloom.model.tiny import write_tiny_model
from factloom.read.questions import read_questions
from factloom.read.sources import GENERAL_KNOWLEDGE, SAMPLE_DOCUMENTS, gather_corpus
from factloom.train import loop
from factloom.train.curriculum import Curriculum

settings.register_profile("quick", derandomize=True, max_examples=100, deadline=None, database=None)
settings.load_profile("quick")
# Search goes by words alone, unless a test asks for `tiny_search`.
os.environ.update(FACTLOOM_EMBEDDER="none", FACTLOOM_READER="none", FACTLOOM_ENTAILER="none")

# Tiny models gain nothing from threads, and a fork of a process that has used them would hang.
os.environ.update(OMP_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")
torch.set_num_threads(1)

# What each architecture needs beyond the common tiny shape.
SHAPES = {
    "gemma2": {"head_dim": 16, "sliding_window": 8, "final_logit_softcapping": 1.0},
    "lfm2": {"layer_types": ["conv", "full_attention"]},
    "t5": {"d_kv": 16, "d_ff": 64, "num_decoder_layers": 2, "decoder_start_token_id": 0},
    "mamba": {"state_size": 4},
}
DOCUMENTS = [
    {"id": "a", "title": "Vell Bridge", "text": "Vell Bridge was built in 1888 by Ana Roe."},
    {"id": "b", "title": "Lake Orn", "text": "Lake Orn lies in Tarsk. It is 40 metres deep."},
    {"id": "c", "title": "Moth Hall", "text": "Moth Hall is owned by Ivo Pell and has six towers."},
]
QUESTIONS = [
    {"doc_id": "a", "question": "Who made Vell Bridge?", "answer": "Ana Roe"},
    {"doc_id": "a", "question": "When did Vell Bridge go up?", "answer": "1888"},
    {"doc_id": "b", "question": "How deep is Lake Orn?", "answer": ["40 metres", "40"]},
    {"doc_id": "c", "question": "Whose is Moth Hall?", "answer": "Ivo Pell"},
]
EXAMPLES = [
    {"question": "Where is Lake Orn?", "answer": "Tarsk"},
    {"question": "How many towers has Moth Hall?", "answer": "six"},
]
FEW_GENERAL_QUESTIONS = read_questions(GENERAL_KNOWLEDGE)[:1]


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """The longest go first, so that no worker waits for one at the end."""
    items.sort(key=lambda each: "pretrained" not in each.keywords)


def pytest_collection_finish():
    gc.freeze()  # Or each full collection would walk all of torch and transformers.


def material_of(corpus, *stages):
    writer = stand_in.StandInWriter() if any(each.reads_questions for each in stages) else None
    return list(prepare_items(corpus, writer, []))


def source_of_release(commit, folder):
    """Unpack a release from git's history, and return what PYTHONPATH must be to run it."""
    command = ["git", "archive", commit, "src"]
    archive = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True)
    if archive.returncode:
        pytest.skip("This checkout lacks the history.")
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as release:
        release.extractall(folder, filter="data")
    return str(folder / "src")


def curriculum_of(stage, corpus, fits=lambda _: True):
    return Curriculum(stage, material_of(corpus, stage), fits, seed="0")


@pytest.fixture(autouse=True)
def on_the_cpu(request, monkeypatch):
    """The oracles are exact in fp32, so only the tests that ask for a GPU get one."""
    if "gpu" not in request.keywords:
        monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("FACTLOOM_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(autouse=True)
def blank_plots(request, monkeypatch):
    """Rendering a report's plots takes longer than a tiny run, so a test has to ask for it."""
    if "draws" not in request.keywords:
        monkeypatch.setattr(Figure, "savefig", lambda *_, **__: None)


@pytest.fixture(autouse=True)
def few_general_questions(request, monkeypatch):
    """Asking them all twice also takes longer than a tiny run."""
    if "asks_everything" not in request.keywords:
        monkeypatch.setattr(retention, "read_questions", lambda _: FEW_GENERAL_QUESTIONS)


@pytest.fixture(scope="session")
def tiny_folder(tmp_path_factory):
    texts = [document.text for document in gather_corpus(SAMPLE_DOCUMENTS).documents]

    @cache
    def make(architecture="llama", **shape):
        folder = tmp_path_factory.mktemp(architecture)
        write_tiny_model(folder, texts, architecture, **SHAPES.get(architecture, {}), **shape)
        return folder

    return make


@pytest.fixture(scope="session")
def tiny(tiny_folder):
    return tiny_folder()


@pytest.fixture(scope="session")
def load_tiny(tiny_folder):
    def load(architecture="llama", **shape):
        return open_model(tiny_folder(architecture, **shape)).load(torch.device("cpu"))

    return load


@pytest.fixture(scope="session")
def tiny_encoders(tiny, tmp_path_factory):
    folder, tokenizer = tmp_path_factory.mktemp("encoders"), AutoTokenizer.from_pretrained(tiny)
    end = tokenizer.pad_token = tokenizer.eos_token
    tokenizer.backend_tokenizer.post_processor = TemplateProcessing(
        f"{end} $A {end}", f"{end} $A {end} $B {end}", [(end, tokenizer.eos_token_id)]
    )
    shape = {"num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    for name, kind in (("embedder", BertModel), ("reader", BertForQuestionAnswering)):
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            network = kind(BertConfig(vocab_size=len(tokenizer), hidden_size=32, **shape))
        network.save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)
    return folder


@pytest.fixture
def tiny_search(tiny_encoders, monkeypatch):
    """Search gets an embedder and a reader with random weights, in subprocesses too."""
    monkeypatch.setenv("FACTLOOM_EMBEDDER", str(tiny_encoders / "embedder"))
    monkeypatch.setenv("FACTLOOM_READER", str(tiny_encoders / "reader"))
    return tiny_encoders


TEMPLATE = (
    "<|turn|>system\nBe brief.<|end|>\n{% for m in messages %}<|turn|>{{ m.role }}\n"
    "{{ m.content }}<|end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|turn|>assistant\n{% endif %}"
)


@pytest.fixture(scope="session")
def chatty(tiny_folder, tmp_path_factory):
    """Like Gemma, it ends a turn with another token than its tokenizer's EOS."""
    folder = tmp_path_factory.mktemp("chat") / "model"
    shutil.copytree(tiny_folder(vocab_size=648), folder)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    tokenizer.add_tokens(["<|turn|>", "<|end|>"], special_tokens=True)
    tokenizer.chat_template = TEMPLATE
    tokenizer.save_pretrained(folder)
    stops = [0, tokenizer.convert_tokens_to_ids("<|end|>")]
    GenerationConfig(eos_token_id=stops).save_pretrained(folder)
    return folder


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@pytest.fixture(scope="session")
def server():
    """`transformers serve` on loopback. It loads the model that a request names."""
    port = free_port()
    command = [Path(sys.executable).with_name("transformers"), "serve", "--device", "cpu"]
    command += ["--host", "127.0.0.1", "--port", str(port)]
    with (
        pytest.MonkeyPatch.context() as patch,
        subprocess.Popen(command, env=os.environ | {"HF_HUB_OFFLINE": "1"}) as process,
    ):
        patch.setenv("no_proxy", ",".join(filter(None, [os.getenv("no_proxy"), "127.0.0.1"])))
        try:
            while process.poll() is None:
                try:
                    httpx.get(f"http://127.0.0.1:{port}/health")
                    break
                except httpx.TransportError:
                    time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


@dataclass
class Mock:
    """An endpoint on loopback.

    `answer` maps a request's body to a reply, or to status, body and perhaps headers.
    """

    name: str
    answer: Callable
    requests: list
    headers: list
    models: tuple = ()


def completion(text, finish_reason="stop"):
    return {"choices": [{"message": {"content": text}, "finish_reason": finish_reason}]}


@contextmanager
def mock_endpoint():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            endpoint.requests.append(request)
            endpoint.headers.append(self.headers)
            answer = endpoint.answer(request)
            status, body, *headers = (
                (200, completion(answer)) if isinstance(answer, str) else answer
            )
            with suppress(ConnectionError):  # The client has given up.
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                for header in dict(*headers).items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

        def do_GET(self):
            self.send_response(200 if self.path.endswith("/v1/models") else 404)
            self.end_headers()
            self.wfile.write(json.dumps({"data": endpoint.models}).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listening:
        endpoint = Mock(f"mine@http://127.0.0.1:{listening.server_port}/v1", None, [], [])
        Thread(target=listening.serve_forever, args=[0.01]).start()
        try:
            yield endpoint
        finally:
            listening.shutdown()


@pytest.fixture(scope="session", autouse=True)
def stand_in_endpoint():
    """Otherwise each command, in a subprocess too, would fetch and run a real writer."""
    with mock_endpoint() as endpoint, pytest.MonkeyPatch.context() as patch:
        endpoint.answer = stand_in.reply
        patch.setenv("no_proxy", ",".join(filter(None, [os.getenv("no_proxy"), "127.0.0.1"])))
        patch.setenv("FACTLOOM_WRITER", endpoint.name)
        yield


@pytest.fixture(autouse=True)
def stand_in_small_writer(request, monkeypatch):
    if "pretrained" not in request.keywords:
        for module in ("pipeline.writers", "pipeline.budget", "commands.batches"):
            monkeypatch.setattr(f"factloom.{module}.SmallWriter", stand_in.StandInWriter)


@pytest.fixture
def mock(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("factloom.model.generators.service._FIRST_PAUSE_SECONDS", 0)
    with mock_endpoint() as endpoint:
        yield endpoint


@pytest.fixture
def jsonl(tmp_path):
    def write(name, rows):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return path

    return write


@pytest.fixture
def documents(jsonl):
    return jsonl("documents.jsonl", DOCUMENTS)


@pytest.fixture
def questions(jsonl):
    return jsonl("questions.jsonl", QUESTIONS)


@pytest.fixture
def examples(jsonl):
    return jsonl("examples.jsonl", EXAMPLES)


@dataclass
class Finished:
    status: int
    stdout: str
    stderr: str

    @property
    def json(self):
        assert self.status == 0, self.stderr
        return json.loads(self.stdout)


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Run the command line in this process, from an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["factloom", *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Finished(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def batches(monkeypatch):
    """The tokens of every batch that the training loop is given."""
    seen, lay_out = [], loop.lay_out

    def recording(samples, *arguments):
        seen.append([list(sample.tokens) for sample in samples])
        return lay_out(samples, *arguments)

    monkeypatch.setattr(loop, "lay_out", recording)
    return seen
