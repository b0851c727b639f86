"""Open a run, or any other model, to be asked."""

from typing import get_args

from factloom.answer.knowledge import open_knowledge
from factloom.answer.predictor import Predictor
from factloom.console import Progress
from factloom.errors import UserError
from factloom.exports.external import is_external
from factloom.model.devices import find_device
from factloom.model.loading import ModelSource, open_model
from factloom.model.prompts import PromptFormat
from factloom.read.files import PathLike
from factloom.read.questions import read_questions
from factloom.read.sources import GENERAL_QUESTIONS
from factloom.run.records import Mode
from factloom.run.settings import Evaluation


def load(
    run_or_model: PathLike, *, mode: Mode | None = None, min_confidence: float | None = None
) -> Predictor:
    """Open a run's folder, a model's folder or a name on the hub, ready to be asked.

    Args:
        mode: "checked" weighs the answers of the model, a reader and the written questions against
            the run's documents, and gives a source or abstains. It is the default, if documents
            are stored. "memory" is the model alone, and "search" the reader alone.
        min_confidence: An answer whose confidence is under this becomes "I don't know". By
            default 0.5, and in the mode "memory" 0.
    """
    if is_external(run_or_model):
        raise UserError(
            "A GGUF file or an endpoint can only be scored, with `factloom eval`. To ask it one "
            "question, use the program that runs it, or give the run's folder here."
        )
    return open_predictor(run_or_model, open_model(run_or_model), mode, min_confidence, Progress())


def open_predictor(
    run_or_model: PathLike,
    source: ModelSource,
    mode: Mode | None,
    min_confidence: float | None,
    progress: Progress,
) -> Predictor:
    if mode not in (None, *get_args(Mode)):
        raise UserError(f'--mode is "memory", "checked" or "search", not "{mode}".')
    if min_confidence is not None and not 0 <= min_confidence <= 1:
        raise UserError(f"--min-confidence is a probability from 0 to 1, not {min_confidence}.")
    knowledge = None if mode == "memory" else open_knowledge(run_or_model, progress)
    mode = mode or ("checked" if knowledge else "memory")
    if mode != "memory" and knowledge is None:
        raise UserError(
            f"--mode {mode} needs the documents that a run stores in taught.json, and "
            f"{run_or_model} has none. Give the folder of a run, or use --mode memory."
        )
    model = None if mode == "search" else source.load_to_ask(find_device())
    return Predictor(model, format_to_ask(source), min_confidence, mode=mode, knowledge=knowledge)


def format_to_ask(source: ModelSource) -> PromptFormat:
    untaught = PromptFormat(chat=bool(source.tokenizer.chat))
    return source.prompt_format or untaught.with_shots(
        read_questions(GENERAL_QUESTIONS), Evaluation().shots
    )
