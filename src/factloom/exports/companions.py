"""The base model's files that transformers 5 does not save again, but other tools look for."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

from huggingface_hub import snapshot_download
from huggingface_hub.utils.tqdm import disable_progress_bars

from factloom.console import Progress
from factloom.model.adapters import base_under
from factloom.run.folder import Run, RunFiles
from factloom.run.records import Manifest

_PATTERNS = [
    *("*.model", "tokenizer.model.v*", "*.tiktoken", "tekken.json", "vocab.json", "vocab.txt"),
    *("merges.txt", "added_tokens.json", "*processor_config.json", "LICENSE*", "NOTICE*"),
]
_COMMIT_LENGTH = 40  # A local folder's digest is longer.


def copy_companions(files: RunFiles, folder: Path, progress: Progress) -> None:
    """Copy them into `folder`, except where it has a file of the same name."""
    manifest = _first_manifest(files)
    if not (base := _base_folder(manifest)).is_dir():
        progress.say(
            f"The base model {manifest.model} was not found. If it has a tokenizer.model or "
            "processor files, which some tools need, copy them into the export."
        )
    for file in (file for pattern in _PATTERNS for file in base.glob(pattern)):
        if file.is_file() and not (target := folder / file.name).exists():
            shutil.copyfile(file, target)
    # A processor's own template would be used in place of the export's.
    if (processor := folder / "processor_config.json").exists():
        settings = json.loads(processor.read_bytes())
        if settings.pop("chat_template", None):
            processor.write_text(json.dumps(settings, indent=2) + "\n", encoding="utf-8")


def _base_folder(manifest: Manifest) -> Path:
    name, commit = manifest.model, None
    with suppress(OSError, ValueError), disable_progress_bars():
        if len(manifest.model_revision) == _COMMIT_LENGTH:
            commit = manifest.model_revision
        elif Path(name).is_dir():
            name = base_under(name) or name
        else:
            return Path(name)
        if not Path(name).is_dir():  # With no connection, this gives what the hub's cache holds.
            name = snapshot_download(name, revision=commit, allow_patterns=_PATTERNS)
    return Path(name)


def _first_manifest(files: RunFiles) -> Manifest:
    """That of the first of a line of runs, each of which began with the model of the last."""
    seen = set()
    while True:
        manifest = files.read_manifest()
        seen.add(files.path.resolve())
        model = Path(manifest.model).resolve()
        files = RunFiles(model.parent)
        if model != Run(files.path).model_path or not files.is_run() or files.path in seen:
            return manifest
