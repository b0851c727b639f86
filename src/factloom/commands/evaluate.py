"""Score a model on questions."""

from collections.abc import Mapping
from typing import get_args

from factloom.commands.ask import format_to_ask, open_predictor
from factloom.console import Progress
from factloom.errors import UserError
from factloom.evaluation.asking import answer_records
from factloom.evaluation.evaluator import Evaluator
from factloom.evaluation.judging import judge_answers, open_judge
from factloom.evaluation.summary import summarise_seeds
from factloom.exports.external import external_answers, is_external
from factloom.model.generators.keys import require_own_keys
from factloom.model.loading import open_model
from factloom.read.corpus import Corpus, Question
from factloom.read.files import PathLike
from factloom.read.reader import Reader
from factloom.read.remarks import skipped_remarks
from factloom.read.sources import QuestionSource, gather_questions
from factloom.run.records import Mode, Scores
from factloom.run.settings import Evaluation, Scorer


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
    if scorer not in get_args(Scorer):
        raise UserError(f'--scorer is "strict" or "squad", not "{scorer}".')
    reader = Reader(encoding, columns or {})
    asked = gather_questions(questions, reader)
    require_own_keys(run_or_model, judge)
    progress = Progress(quiet)
    marker = open_judge(judge, asked, progress)
    progress.say(*skipped_remarks(reader.skipped))
    if not is_external(run_or_model):
        outputs = _own_answers(run_or_model, asked, mode, min_confidence, progress)
    elif mode == "memory" and not min_confidence:
        outputs = external_answers(run_or_model, [each.question for each in asked], progress)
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
    progress.say(*evaluator.check(source.tokenizer, prompt_format))
    predictor = open_predictor(run_or_model, source, mode, min_confidence, progress)
    with progress.track("Asking", len(asked)) as advance:
        attempts = predictor.attempts([each.question for each in asked], advance)
    return [each.given.text for each in attempts]
