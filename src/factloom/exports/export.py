"""Turn a run into a folder that other tools ask as factloom did."""

from pathlib import Path
from typing import get_args

from factloom.console import Progress
from factloom.errors import TrainingError, UserError
from factloom.exports.formats import Format, Quantization
from factloom.exports.gguf.folder import require_convertible, write_gguf_folder
from factloom.exports.model_card import cautions, model_card
from factloom.exports.model_folder import write_adapter_folder, write_model_folder
from factloom.model.adapters import KEPT_ADAPTER
from factloom.model.loading import open_model
from factloom.model.prompts import PromptFormat
from factloom.model.saving import member_folder, require_intact
from factloom.read.files import PathLike
from factloom.run import atomic
from factloom.run.folder import Run, RunFiles


def export(
    run: PathLike,
    *,
    to: PathLike,
    format: Format = "hf",
    quantize: Quantization | None = None,
    check: bool = True,
    quiet: bool = False,
) -> Path:
    """Write a run's model, with its prompt format, stop tokens and scores, and return the folder.

    `to` must be new or empty. The run's documents and questions are not copied.

    `format` is "hf" for transformers and vLLM, "gguf" for llama.cpp and Ollama, or "adapter" for a
    LoRA run's matrices alone. A GGUF file is f16 unless `quantize` names a smaller form. With
    `check`, it is asked the run's questions again, if llama.cpp is installed.
    """
    _check_choices(format, quantize)
    files, folder, progress = RunFiles(Path(run)), Path(to).resolve(), Progress(quiet)
    files.require_finished()
    source, model_path = open_model(run), Run(files.path).model_path
    prompt_format, form = source.prompt_format or PromptFormat(), quantize or "f16"
    _require_free(to, model_path)
    if format == "gguf":
        require_convertible(source, form)
    _require_weights(model_path, prompt_format, format)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with atomic.replacing(folder, overwrite=False) as partial:
            about = None
            if format == "gguf":
                about = write_gguf_folder(files, source, partial, form, check, progress)
            elif format == "adapter":
                write_adapter_folder(files, source, partial, progress)
            else:
                write_model_folder(files, source, partial, progress)
            card = model_card(files, source.tokenizer, prompt_format, format, about)
            (partial / "README.md").write_text(card, encoding="utf-8")
    except OSError as error:
        raise TrainingError(f"{to} could not be written: {error.strerror or error}.") from error
    for caution in cautions(prompt_format):
        progress.say(caution)
    return Path(to)


def _check_choices(format: str, quantize: str | None) -> None:
    if format not in get_args(Format):
        raise UserError(f'--format is one of {", ".join(get_args(Format))}, not "{format}".')
    if quantize not in (None, *get_args(Quantization)):
        forms = ", ".join(get_args(Quantization))
        raise UserError(f'--quantize is one of {forms}, not "{quantize}".')
    if quantize and format != "gguf":
        raise UserError("Only a GGUF file is quantised. Add --format gguf.")


def _require_free(to: PathLike, model_path: Path) -> None:
    folder = Path(to).resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{to} is in use. Choose a new or empty --to.")
    if folder.is_relative_to(model_path.resolve()) or folder == Path.cwd():
        raise UserError(f"{to} is the current folder, or inside the model. Choose another --to.")


def _require_weights(model_path: Path, prompt_format: PromptFormat, format: Format) -> None:
    lengths = prompt_format.lengths if prompt_format.separate else ()
    folders = [member_folder(model_path, each) for each in lengths]
    if format == "adapter":
        folders = [model_path / KEPT_ADAPTER]
        if not folders[0].is_dir():
            raise UserError(
                f"The run in {model_path.parent} kept no adapter. That takes --set "
                "weights.lora=true, from a model that is no adapter itself. Use --format hf."
            )
    for folder in folders or [model_path]:
        if not any(folder.glob("*.safetensors")):
            raise UserError(f"The weights in {folder} are missing. Restore them from a copy.")
        require_intact(folder)
