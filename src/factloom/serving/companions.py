"""The base model's files that transformers 5 does not save again, but other tools look for."""

from contextlib import suppress
from pathlib import Path

from huggingface_hub import snapshot_download
from huggingface_hub.utils.tqdm import disable_progress_bars

from factloom.console import Narrator
from factloom.runs.folder import Run, RunFiles
from factloom.runs.records import Manifest

_PATTERNS = [
    *("*.model", "tokenizer.model.v*", "*.tiktoken", "tekken.json", "vocab.json", "vocab.txt"),
    *("merges.txt", "added_tokens.json", "*processor_config.json", "LICENSE*", "NOTICE*"),
]
_COMMIT_LENGTH = 40  # A local folder's digest is longer.


def companion_files(files: RunFiles, narrator: Narrator) -> list[Path]:
    manifest = _first_manifest(files)
    base = Path(manifest.model)
    if len(commit := manifest.model_revision) == _COMMIT_LENGTH:
        # With no connection, this gives what the hub's cache holds.
        with suppress(OSError), disable_progress_bars():
            base = Path(
                snapshot_download(manifest.model, revision=commit, allow_patterns=_PATTERNS)
            )
    if not base.is_dir():
        narrator.say(
            f"The base model {manifest.model} was not found. If it has a tokenizer.model or "
            "processor files, which some tools need, copy them into the export."
        )
    return sorted({file for pattern in _PATTERNS for file in base.glob(pattern) if file.is_file()})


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
