"""Write the folders that transformers, vLLM and peft read."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from transformers import GenerationConfig

from factloom.console import Progress
from factloom.exports.companions import copy_companions
from factloom.exports.templates import serving_template
from factloom.model.adapters import KEPT_ADAPTER
from factloom.model.loading import ModelSource
from factloom.model.older_tools import restate_settings
from factloom.model.prompts import PromptFormat
from factloom.run.folder import Run, RunFiles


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
    asking, tokenizer = source.prompt_format or PromptFormat(), source.tokenizer
    if not (asking.separate or tokenizer.feeds_an_encoder):
        (folder / "chat_template.jinja").write_text(
            serving_template(tokenizer, asking), encoding="utf-8"
        )
        if asking.ends_at_line_break:
            tokens = range(len(tokenizer.backend))
            breaks = [token for token in tokens if "\n" in tokenizer.text([token])]
            config = GenerationConfig.from_pretrained(folder)
            config.eos_token_id = [*tokenizer.stops, *breaks]
            config.save_pretrained(folder)
    for settings in sorted(folder.rglob("config.json")):
        restate_settings(settings.parent)  # Older runs were saved without this.
        copy_companions(files, settings.parent, progress)
