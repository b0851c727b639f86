"""The command that writes a model for other tools."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import factloom
from factloom.commands.cli import options, output
from factloom.exports.formats import GGUF_FILE, GGUF_RECORD, Format, Quantization


def export(
    run: Annotated[Path, Argument(metavar="RUN", help="A finished run's folder.")],
    to: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    format: Annotated[
        Format,
        Option(help="hf: transformers and vLLM. gguf: llama.cpp and Ollama. adapter: peft."),
    ] = "hf",
    quantize: Annotated[
        Quantization | None,
        Option(case_sensitive=False, help="The form of the GGUF file.  [default: f16]"),
    ] = None,
    check: Annotated[
        bool, Option(help="Ask the GGUF file the run's questions, if llama.cpp is installed.")
    ] = True,
    as_json: options.Json = False,
) -> None:
    """Write a run's model for other tools, with its prompt format and its scores."""
    folder = factloom.export(run, to=to, format=format, quantize=quantize, check=check)
    if format == "gguf" and as_json:
        record = json.loads((folder / GGUF_RECORD).read_bytes())
        return output.show_json({"model": str(folder), "file": str(folder / GGUF_FILE), **record})
    output.show_path("model", folder, as_json=as_json)
