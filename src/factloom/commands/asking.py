"""Put questions to a run's model, or to any other."""

from collections.abc import Mapping
from typing import get_args

from factloom.answer.knowledge import open_knowledge
from factloom.answer.predictor import Predictor
from factloom.console import Progress
from factloom.errors import UserError
from factloom.evaluation.asking import answer_records
from factloom.evaluation.evaluator import Evaluator
from factloom.evaluation.judging import judge_answers, open_judge
from factloom.evaluation.summary import summarise_seeds
from factloom.exports.served_answers import is_served, served_answers
from factloom.model.devices import find_device
from factloom.model.generators.keys import require_own_keys
from factloom.model.loading import ModelSource, open_model
from factloom.model.prompts import PromptFormat
from factloom.read.corpus import Corpus, Question
from factloom.read.files import PathLike
from factloom.read.questions import read_questions
from factloom.read.reader import Reader
from factloom.read.remarks import skipped_remarks
from factloom.read.sources import GENERAL_QUESTIONS, QuestionSource, gather_questions
from factloom.run.records import Mode, Scores
from factloom.run.settings import Evaluation, Scorer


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
    check_threshold(min_confidence)
    if is_served(run_or_model):
        raise UserError(
            "A GGUF file or an endpoint can only be scored, with `factloom eval`. To ask it one "
            "question, use the program that runs it, or give the run's folder here."
        )
    return open_predictor(run_or_model, mode, min_confidence, Progress())


def evaluate(
    run_or_model: PathLike,
    questions: QuestionSource,
    *,
    mode: Mode = "memory",
    encoding: str = "utf-8",
    columns: Mapping[str, str] | None = None,
    scorer: Scorer = "strict",
    judge: str | None = None,
    min_confidence: float | None = None,
    quiet: bool = False,
) -> Scores:
    """Score a model on questions. A run's model is asked as the run asked it.

    `run_or_model` may also be a GGUF file, if llama.cpp is installed, or an OpenAI-compatible
    endpoint as MODEL@URL. `judge` is that of `teach`. `mode` and `min_confidence` are those of
    `load`, and apply to neither a file nor an endpoint.
    """
    check_threshold(min_confidence)
    if scorer not in get_args(Scorer):
        raise UserError(f'--scorer is "strict" or "squad", not "{scorer}".')
    reader = Reader(encoding, columns or {})
    asked = gather_questions(questions, reader)
    require_own_keys(run_or_model, judge)
    progress = Progress(quiet)
    marker = open_judge(judge, asked, progress)
    for remark in skipped_remarks(reader.skipped):
        progress.say(remark)
    if not is_served(run_or_model):
        outputs = _own_answers(run_or_model, asked, mode, min_confidence, progress)
    elif mode == "memory" and not min_confidence:
        outputs = served_answers(run_or_model, [each.question for each in asked], progress)
    else:
        raise UserError(
            "A GGUF file or an endpoint takes neither --mode nor --min-confidence. Leave them out, "
            "or give the run's folder."
        )
    records = answer_records(asked, outputs)
    return summarise_seeds(
        {0: judge_answers(records, marker, progress) if marker else records}, scorer
    )


def _own_answers(
    run_or_model: PathLike,
    asked: list[Question],
    mode: Mode,
    min_confidence: float | None,
    progress: Progress,
) -> list[str]:
    source = open_model(run_or_model)
    evaluator = Evaluator(Corpus((), questions=asked), Evaluation())
    prompt_format = format_to_ask(source)
    for remark in evaluator.check(source.tokenizer, prompt_format):
        progress.say(remark)
    predictor = open_predictor(run_or_model, mode, min_confidence, progress)
    with progress.track("Asking", len(asked)) as advance:
        attempts = predictor.attempts([each.question for each in asked], advance)
    return [each.given.text for each in attempts]


def check_threshold(min_confidence: float | None) -> None:
    if min_confidence is not None and not 0 <= min_confidence <= 1:
        raise UserError(f"--min-confidence is a probability from 0 to 1, not {min_confidence}.")


def open_predictor(
    run_or_model: PathLike, mode: Mode | None, min_confidence: float | None, progress: Progress
) -> Predictor:
    if mode not in (None, *get_args(Mode)):
        raise UserError(f'--mode is "memory", "checked" or "search", not "{mode}".')
    source = open_model(run_or_model)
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
