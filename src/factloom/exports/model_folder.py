"""Write the folders that transformers, vLLM and peft read."""

import json
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from huggingface_hub import snapshot_download
from huggingface_hub.utils.tqdm import disable_progress_bars
from transformers import GenerationConfig

from factloom.console import Progress
from factloom.exports.templates import serving_template
from factloom.model.adapters import KEPT_ADAPTER, base_under
from factloom.model.loading import ModelSource
from factloom.model.older_tools import restate_settings
from factloom.model.prompts import PromptFormat
from factloom.run.folder import Run, RunFiles
from factloom.run.lineage import base_of, run_of

_COMPANIONS = [
    *("*.model", "tokenizer.model.v*", "*.tiktoken", "tekken.json", "vocab.json", "vocab.txt"),
    *("merges.txt", "added_tokens.json", "*processor_config.json", "LICENSE*", "NOTICE*"),
]
"""The base model's files that transformers 5 does not save again, but other tools look for."""
_COMMIT_LENGTH = 40  # A local folder's digest is longer.


def write_model_folder(
    files: RunFiles, source: ModelSource, folder: Path, progress: Progress, *, link: bool = False
) -> None:
    """With `link`, the weights stay where they are: for a folder that is only read once."""

    def place(weights: Path, target: Path) -> None:
        if link:
            with suppress(OSError):  # Not every file system has links.
                return target.symlink_to(weights.resolve())
        shutil.copyfile(weights, target)

    _copy_contents(Run(files.path).model_path, folder, place)
    _complete(files, source, folder, progress)


def write_adapter_folder(
    files: RunFiles, source: ModelSource, folder: Path, progress: Progress
) -> None:
    """The adapter in place of the merged weights, beside the same tokenizer and template."""
    model_path = Run(files.path).model_path
    _copy_contents(model_path, folder, lambda *_: None)
    _complete(files, source, folder, progress)
    for whole_model_only in [folder / "config.json", *folder.glob("*.index.json")]:
        whole_model_only.unlink()
    for file in (model_path / KEPT_ADAPTER).iterdir():
        shutil.copyfile(file, folder / file.name)


def _copy_contents(source: Path, target: Path, place: Callable[[Path, Path], None]) -> None:
    """Without their modes: safetensors saves for the owner alone, and a server is another user."""
    target.mkdir()
    for each in source.iterdir():
        if each.suffix == ".safetensors":
            place(each, target / each.name)
        elif each.is_file():
            shutil.copyfile(each, target / each.name)
        elif each.name != KEPT_ADAPTER:
            _copy_contents(each, target / each.name, place)


def _complete(files: RunFiles, source: ModelSource, folder: Path, progress: Progress) -> None:
    prompt_format, tokenizer = source.prompt_format or PromptFormat(), source.tokenizer
    if not (prompt_format.separate or tokenizer.feeds_an_encoder):
        (folder / "chat_template.jinja").write_text(
            serving_template(tokenizer, prompt_format), encoding="utf-8"
        )
        if prompt_format.ends_at_line_break:
            tokens = range(len(tokenizer.backend))
            breaks = [token for token in tokens if "\n" in tokenizer.text([token])]
            config = GenerationConfig.from_pretrained(folder)
            config.eos_token_id = [*tokenizer.stops, *breaks]
            config.save_pretrained(folder)
    for settings in sorted(folder.rglob("config.json")):
        restate_settings(settings.parent)  # Older runs were saved without this.
        _copy_companions(files, settings.parent, progress)


def _copy_companions(files: RunFiles, folder: Path, progress: Progress) -> None:
    if not (base := _base_folder(files)).is_dir():
        progress.say(
            f"The base model {base} was not found. If it has a tokenizer.model or "
            "processor files, which some tools need, copy them into the export."
        )
    for file in (file for pattern in _COMPANIONS for file in base.glob(pattern)):
        if file.is_file() and not (target := folder / file.name).exists():
            shutil.copyfile(file, target)
    # A processor's own template would be used in place of the export's.
    if (processor := folder / "processor_config.json").exists():
        settings = json.loads(processor.read_bytes())
        if settings.pop("chat_template", None):
            processor.write_text(json.dumps(settings, indent=2) + "\n", encoding="utf-8")


def _base_folder(files: RunFiles) -> Path:
    """Only the first of a line of runs has the base's commit. If it is gone, the latest serves."""
    seen, manifest = {files.path.resolve()}, files.read_manifest()
    while (earlier := run_of(manifest.model)) and earlier.path.resolve() not in seen:
        seen.add(earlier.path.resolve())
        manifest = earlier.read_manifest()
    name = base_of(files).model
    commit = manifest.model_revision if len(manifest.model_revision) == _COMMIT_LENGTH else None
    with suppress(OSError, ValueError), disable_progress_bars():
        if Path(name).is_dir():
            name = base_under(name) or name
        elif not (commit or manifest.base):  # An older run's relative path is no name on the hub.
            return Path(name)
        if not Path(name).is_dir():  # With no connection, this gives what the hub's cache holds.
            name = snapshot_download(name, revision=commit, allow_patterns=_COMPANIONS)
    return Path(name)
