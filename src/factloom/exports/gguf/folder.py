"""Write the folder of a GGUF export: convert, quantise, add a Modelfile, and check the result."""

from pathlib import Path
from tempfile import TemporaryDirectory

from factloom.console import Progress
from factloom.errors import UserError
from factloom.exports.formats import GGUF_FILE, GGUF_RECORD, Quantization
from factloom.exports.gguf import llama_cpp
from factloom.exports.gguf.checking import MOST_F1_LOST, Unchecked, check_answers
from factloom.exports.gguf.converter import run_converter
from factloom.exports.gguf.files import LIBRARY_FORMS, asking_fields, requantize, rewrite
from factloom.exports.gguf.importance import write_importance_matrix
from factloom.exports.gguf.known_models import convert_known, is_known
from factloom.exports.gguf.modelfile import modelfile
from factloom.exports.model_folder import write_model_folder
from factloom.model.loading import ModelSource
from factloom.model.prompts import PromptFormat
from factloom.reports.model_card import GgufFile
from factloom.run.folder import RunFiles, write_record

_NO_USE_FOR_IMPORTANCE = ("f16", "q8_0")


def require_convertible(source: ModelSource, form: Quantization) -> None:
    if source.tokenizer.feeds_an_encoder:
        raise UserError("llama.cpp and Ollama serve no encoder-decoder model. Use --format hf.")
    if source.prompt_format and source.prompt_format.separate:
        raise UserError("This run has a model for each length, and a GGUF file holds just one.")
    if form not in LIBRARY_FORMS:
        others = f"Without it, --quantize takes {', '.join(LIBRARY_FORMS)}."
        llama_cpp.require(llama_cpp.QUANTIZE, f"The form {form}", others)


def write_gguf_folder(
    files: RunFiles,
    source: ModelSource,
    folder: Path,
    form: Quantization,
    check: bool,
    progress: Progress,
) -> GgufFile:
    asking, file = source.prompt_format or PromptFormat(), folder / GGUF_FILE
    folder.mkdir()
    with TemporaryDirectory(dir=folder) as scratch:
        whole, matrix = Path(scratch, "f16.gguf"), None
        write_f16(files, source, whole, folder.name, progress)
        if form not in _NO_USE_FOR_IMPORTANCE:
            matrix = write_importance_matrix(files, source, whole, progress)
        if form == "f16":
            whole.rename(file)
        else:
            quantize(whole, file, form, matrix)
    (folder / "Modelfile").write_text(modelfile(source.tokenizer, asking), "utf-8", newline="\n")
    made = GgufFile(quantization=form, bytes=file.stat().st_size, importance_matrix=bool(matrix))
    try:
        if not check:
            raise Unchecked("it was exported with --no-check.")
        made = made.model_copy(update={"check": check_answers(files, file, asking, progress)})
    except Unchecked as reason:
        made = made.model_copy(update={"unchecked": str(reason)})
    progress.say(made.describe())
    if made.check and -made.check.change.f1 > MOST_F1_LOST and form != "f16":
        progress.say(f"It loses more than {MOST_F1_LOST} F1. A larger form would keep more.")
    write_record(folder / GGUF_RECORD, made)
    return made


def write_f16(
    files: RunFiles, source: ModelSource, file: Path, name: str, progress: Progress
) -> None:
    fields = asking_fields(source.tokenizer, source.prompt_format or PromptFormat(), name)
    with TemporaryDirectory(dir=file.parent) as scratch:
        staged, converted = Path(scratch, "model"), Path(scratch, "converted.gguf")
        known = is_known(source)
        # Only the converter looks for the base model's own files.
        write_model_folder(files, source, staged, Progress(True) if known else progress, link=True)
        if known:
            convert_known(source, staged, file, fields)
        else:
            run_converter(staged, converted, progress)
            rewrite(converted, file, fields)


def quantize(whole: Path, file: Path, form: Quantization, matrix: Path | None) -> None:
    if not llama_cpp.find(llama_cpp.QUANTIZE):
        return requantize(whole, file, form)
    # Run beside the matrix, or its whole path would be written into the file.
    options = ["--imatrix", matrix.name] if matrix else []
    arguments = [*options, whole.resolve(), file.resolve(), form, llama_cpp.threads()]
    llama_cpp.run(llama_cpp.QUANTIZE, arguments, (matrix or whole).parent)
