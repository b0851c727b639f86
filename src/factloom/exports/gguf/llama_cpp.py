"""Find and run llama.cpp's programs."""

import os
import secrets
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from factloom.errors import TrainingError, UserError
from factloom.model.generators.endpoint import Endpoint

SERVER, QUANTIZE, IMATRIX = "llama-server", "llama-quantize", "llama-imatrix"
INSTALL = "Install llama.cpp, from conda-forge, Homebrew or its releases, and put it on the PATH."
_HOST = "127.0.0.1"
_SLOTS, _TOKENS_A_SLOT = 4, 2048
_SECONDS_TO_LOAD = 600
_LOG_LINES = 5


def find(program: str) -> str | None:
    found = shutil.which(program)
    return found and str(Path(found).absolute())


def require(program: str, needed_by: str, otherwise: str = "") -> str:
    if not (found := find(program)):
        raise UserError(f"{needed_by} needs llama.cpp's {program}. {INSTALL} {otherwise}".strip())
    return found


def threads() -> int:
    """As many as training takes, so that OMP_NUM_THREADS limits both."""
    return torch.get_num_threads()


def run(program: str, arguments: Sequence[object], folder: Path) -> None:
    run_command(program, [require(program, "This"), *arguments], folder)


def run_command(name: str, command: Sequence[object], folder: Path) -> None:
    """Run it in `folder`. Its output is shown only if it fails."""
    done = subprocess.run(
        list(map(str, command)),
        cwd=folder,
        env=_environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    if done.returncode:
        raise _failure(name, done.stdout)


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
    with TemporaryDirectory() as scratch:
        log = Path(scratch, "log")
        with (
            log.open("wb") as output,
            subprocess.Popen(
                list(map(str, command)),
                env=_environment() | settings,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            ) as server,
        ):
            try:
                deadline = time.monotonic() + _SECONDS_TO_LOAD
                while not _is_ready(port):
                    if server.poll() is not None or time.monotonic() > deadline:
                        raise _failure(SERVER, log.read_bytes())
                    time.sleep(0.05)
                yield Endpoint(f"{SERVER}@http://{_HOST}:{port}/v1", key=key, may_think=False)
            finally:
                server.kill()


def _is_ready(port: int) -> bool:
    try:
        with closing(HTTPConnection(_HOST, port, timeout=5)) as connection:
            connection.request("GET", "/health")
            return connection.getresponse().status == 200
    except (OSError, HTTPException):
        return False


def _environment() -> dict[str, str]:
    """Without the user's settings for a server of their own, which may name another model."""
    return {name: value for name, value in os.environ.items() if not name.startswith("LLAMA_")}


def _failure(name: str, output: bytes) -> TrainingError:
    lines = output.decode(errors="replace").strip().splitlines()
    errors = [line for line in lines if "error" in line.lower()]
    return TrainingError("\n  ".join([f"{name} failed:", *(errors or lines)[-_LOG_LINES:]]))
