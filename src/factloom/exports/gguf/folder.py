"""Write the folder of a GGUF export: convert, quantise, add a Modelfile, and check the result."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from factloom.console import Progress, counted
from factloom.errors import TrainingError, UserError
from factloom.evaluation.summary import summarise, summarise_change
from factloom.exports.external import gguf_answers
from factloom.exports.formats import GGUF_FILE, GGUF_RECORD, Quantization
from factloom.exports.gguf import llama_cpp
from factloom.exports.gguf.converter import run_converter
from factloom.exports.gguf.files import LIBRARY_FORMS, decoding_fields, requantize, rewrite
from factloom.exports.gguf.known_models import convert_known, is_known
from factloom.exports.gguf.modelfile import modelfile
from factloom.exports.model_folder import write_model_folder
from factloom.model.loading import ModelSource
from factloom.model.prompts import PromptFormat
from factloom.reports.tables import with_interval
from factloom.run.folder import Run, RunFiles, write_record
from factloom.run.recipes import load_recipe
from factloom.run.records import Record, Scores

_MOST_F1_LOST = 2
"""What a form may lose and still be said to keep the facts."""
_SKIPPED = "it was exported with --no-check."
_NO_QUESTIONS = (
    "the run asked no questions closed-book. `factloom eval` scores a GGUF file on yours."
)


class Check(Record):
    """What llama.cpp gave, from an exported file, to questions that the run had asked."""

    held_back: bool
    """Whether those were the held-back questions, for want of test questions."""
    recorded: Scores
    scores: Scores
    change: Scores
    changed_answers: int


class GgufFile(Record):
    """gguf.json, beside the file."""

    quantization: str
    bytes: int
    check: Check | None = None
    unchecked: str | None = None
    """Why there is no check."""

    def describe(self) -> str:
        made = f"The file is {self.quantization}, and takes {self.bytes / 1e6:,.1f} MB."
        if not (check := self.check):
            return f"{made} It was not tested: {self.unchecked}"
        count = check.scores.n + check.scores.n_unanswerable
        asked = counted(count, f"{'held-back' if check.held_back else 'test'} question")
        return (
            f"{made} In llama.cpp, it scores F1 {with_interval(check.scores, 'f1')} on the run's "
            f"{asked}, against {with_interval(check.recorded, 'f1')} before export: a change of "
            f"{with_interval(check.change, 'f1', '+')}. "
            f"It changes {counted(check.changed_answers, 'answer')}."
        )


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
) -> str:
    """Return a description of the file."""
    prompt_format, file = source.prompt_format or PromptFormat(), folder / GGUF_FILE
    folder.mkdir()
    with TemporaryDirectory(dir=folder) as scratch:
        whole = _convert(files, source, Path(scratch), folder.name, progress)
        if form == "f16":
            whole.rename(file)
        elif program := shutil.which(llama_cpp.QUANTIZE):
            llama_cpp.run(llama_cpp.QUANTIZE, [program, whole, file, form, llama_cpp.threads()])
        else:
            requantize(whole, file, form)
    settings = modelfile(source.tokenizer, prompt_format)
    (folder / "Modelfile").write_text(settings, "utf-8", newline="\n")
    found = _check(files, file, prompt_format, progress) if check else _SKIPPED
    outcome = {"check" if isinstance(found, Check) else "unchecked": found}
    made = GgufFile.model_validate({"quantization": form, "bytes": file.stat().st_size, **outcome})
    progress.say(made.describe())
    if made.check and -made.check.change.f1 > _MOST_F1_LOST and form != "f16":
        progress.say(f"It loses more than {_MOST_F1_LOST} F1. A larger form would keep more.")
    write_record(folder / GGUF_RECORD, made)
    return made.describe()


def _convert(
    files: RunFiles, source: ModelSource, scratch: Path, name: str, progress: Progress
) -> Path:
    """To an f16 file in `scratch`."""
    fields = decoding_fields(source.tokenizer, source.prompt_format or PromptFormat(), name)
    whole, staged, converted = scratch / "f16.gguf", scratch / "model", scratch / "converted.gguf"
    if is_known(source):
        convert_known(source, Run(files.path).model_path, whole, fields)
    else:
        write_model_folder(files, source, staged, progress, link=True)
        run_converter(staged, converted, progress)
        rewrite(converted, whole, fields)
        converted.unlink()
    return whole


def _check(
    files: RunFiles, file: Path, prompt_format: PromptFormat, progress: Progress
) -> Check | str:
    """Ask the file the run's questions again, or say why that cannot be done."""
    settings, scorer = load_recipe(files.recipe).evaluation, Run(files.path).results.scorer
    # Answers that were given with a text in the prompt are no match for ones from memory.
    tested = [] if settings.open_book or settings.search else files.read_answers()
    if not (records := tested or files.read_held_back_answers()):
        return _NO_QUESTIONS
    if not shutil.which(llama_cpp.SERVER):
        return f"that needs llama.cpp's {llama_cpp.SERVER}. {llama_cpp.INSTALL}"
    try:
        answers = gguf_answers(file, prompt_format, [each.question for each in records], progress)
    except TrainingError as error:
        progress.say(str(error))
        return f"{llama_cpp.SERVER} could not answer from it."
    both = [
        each.model_copy(update={"before": each.after, "after": answer, "judged": None})
        for each, answer in zip(records, answers, strict=True)
    ]
    return Check.model_validate(
        {
            "held_back": not tested,
            "recorded": summarise(both, "before", scorer),
            "scores": summarise(both, "after", scorer),
            "change": summarise_change(both, scorer),
            "changed_answers": sum(each.before != each.after for each in both),
        }
    )
