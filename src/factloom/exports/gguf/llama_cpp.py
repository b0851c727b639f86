"""Find and run llama.cpp's programs."""

import os
import secrets
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from subprocess import DEVNULL
from tempfile import TemporaryFile

import httpx2
import torch

from factloom.errors import TrainingError, UserError
from factloom.model.generators.endpoint import Endpoint

SERVER, QUANTIZE = "llama-server", "llama-quantize"
INSTALL = "Install llama.cpp, from conda-forge, Homebrew or its releases, and put it on the PATH."
_HOST = "127.0.0.1"
_SLOTS, _TOKENS_A_SLOT = 4, 2048
_SECONDS_TO_LOAD = 600
_LOG_LINES = 5


def require(program: str, needed_by: str, otherwise: str = "") -> str:
    if not (found := shutil.which(program)):
        raise UserError(f"{needed_by} needs llama.cpp's {program}. {INSTALL} {otherwise}".strip())
    return found


def threads() -> int:
    """As many as training takes, so that OMP_NUM_THREADS limits both."""
    return torch.get_num_threads()


def run(name: str, command: Sequence[object]) -> None:
    """Its output is shown only if it fails."""
    with _started(name, command, {}) as (process, failure):
        if process.wait():
            raise failure()


@contextmanager
def serving(file: Path, template: str | None = None) -> Iterator[Endpoint]:
    """Serve a file to this process alone, with its own chat template unless one is given."""
    with socket.create_server((_HOST, 0)) as free:
        port = free.getsockname()[1]
    command = [require(SERVER, "Asking a GGUF file"), "--model", file, "--threads", threads()]
    command += ["--host", _HOST, "--port", port, "--jinja", "--repeat-penalty", 1]
    command += ["--parallel", _SLOTS, "--ctx-size", _SLOTS * _TOKENS_A_SLOT]
    command += ["--chat-template", template] if template else []
    key = secrets.token_hex()
    # As variables, these are hidden from other users, and ignored by a build that lacks them.
    settings = {
        "LLAMA_API_KEY": key,
        "LLAMA_ARG_REASONING": "off",
        "LLAMA_ARG_SKIP_CHAT_PARSING": "1",
        "LLAMA_ARG_CACHE_RAM": "0",
    }
    with (
        _started(SERVER, command, settings) as (server, failure),
        httpx2.Client(base_url=f"http://{_HOST}:{port}", trust_env=False) as client,
    ):
        deadline = time.monotonic() + _SECONDS_TO_LOAD
        while not _is_ready(client):
            if server.poll() is not None or time.monotonic() > deadline:
                raise failure()
            time.sleep(0.05)
        yield Endpoint(f"{SERVER}@http://{_HOST}:{port}/v1", key=key, may_think=False)


@contextmanager
def _started(
    name: str, command: Sequence[object], settings: Mapping[str, str]
) -> Iterator[tuple[subprocess.Popen[bytes], Callable[[], TrainingError]]]:
    """Yield the process, and what makes an error of its output. It ends with the block."""

    def failure() -> TrainingError:
        log.seek(0)
        lines = log.read().decode(errors="replace").strip().splitlines()
        errors = [line for line in lines if "error" in line.lower()]
        return TrainingError("\n  ".join([f"{name} failed:", *(errors or lines)[-_LOG_LINES:]]))

    # The user's settings for a server of their own may name another model.
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("LLAMA_")}
    words, variables = list(map(str, command)), {**inherited, **settings}
    with (
        TemporaryFile() as log,
        subprocess.Popen(words, env=variables, stdin=DEVNULL, stdout=log, stderr=log) as process,
    ):
        try:
            yield process, failure
        finally:
            process.kill()


def _is_ready(client: httpx2.Client) -> bool:
    try:
        return client.get("/health").is_success
    except httpx2.TransportError:
        return False
