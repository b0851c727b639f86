"""A taught model's folder, with checksums of its weights in the form that `sha256sum -c` reads."""

import hashlib
from pathlib import Path

from safetensors import SafetensorError, safe_open
from transformers import GenerationConfig

from factloom.errors import UserError
from factloom.model.adapters import KEPT_ADAPTER
from factloom.model.hub import quiet_transformers
from factloom.model.language_model import LanguageModel
from factloom.model.older_tools import restate_settings
from factloom.model.prompts import PromptFormat
from factloom.run import atomic
from factloom.run.folder import write_record

PROMPT_FORMAT_FILE = "factloom.json"
_CHECKSUMS, _WEIGHTS = "factloom.sha256", "*.safetensors"


def member_folder(folder: Path, length: int) -> Path:
    return folder / f"length-{length}"


def save_model(model: LanguageModel, prompt_format: PromptFormat, folder: Path) -> None:
    """Write a folder from which plain `generate` decodes as factloom did."""
    stops = model.tokenizer.stops
    model.network.generation_config = GenerationConfig(
        eos_token_id=stops if stops[1:] else stops[0],
        pad_token_id=model.tokenizer.eos,
        decoder_start_token_id=model.tokenizer.bos if model.tokenizer.feeds_an_encoder else None,
        max_new_tokens=prompt_format.max_reply_tokens,
    )
    with atomic.replacing(folder) as partial, quiet_transformers():
        model.network.save_pretrained(partial)
        model.tokenizer.backend.save_pretrained(partial)
        restate_settings(partial)
        save_prompt_format(prompt_format, partial)
        _write_checksums(partial)
        if model.adapter:
            model.adapter.save(partial / KEPT_ADAPTER)
            _write_checksums(partial / KEPT_ADAPTER)


def save_prompt_format(prompt_format: PromptFormat, folder: Path) -> None:
    write_record(folder / PROMPT_FORMAT_FILE, prompt_format)


def require_intact(folder: Path) -> None:
    """Weights that were saved without checksums can show only that they were cut short."""
    remedy = "Restore the folder from a copy, or make it again."
    for file in folder.glob(_WEIGHTS):
        try:
            with safe_open(file, "pt"):
                pass
        except SafetensorError as error:
            raise UserError(f"{file} is damaged ({error}). {remedy}") from None
    listed = folder / _CHECKSUMS
    if listed.exists() and listed.read_bytes().splitlines() != _checksums(folder):
        raise UserError(
            f"The weights in {folder} are damaged: they do not match {_CHECKSUMS}. {remedy} "
            f"If you changed them on purpose, delete {_CHECKSUMS}."
        )


def _write_checksums(folder: Path) -> None:
    (folder / _CHECKSUMS).write_bytes(b"".join(line + b"\n" for line in _checksums(folder)))


def _checksums(folder: Path) -> list[bytes]:
    lines = []
    for file in sorted(folder.glob(_WEIGHTS)):
        with file.open("rb") as content:
            digest = hashlib.file_digest(content, "sha256").hexdigest()
        lines.append(f"{digest}  {file.name}".encode())
    return lines
