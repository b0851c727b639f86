"""What a model keeps: its loss on general text, and its answers to general questions.

Neither has any part in training.
"""

import hashlib
from contextlib import suppress

import torch

from factloom.console import Progress
from factloom.errors import UserError
from factloom.evaluation.asking import answer_records, ask
from factloom.model.encoding import Sample, Tokenizer
from factloom.model.ensemble import AnyModel, Ensemble, as_asked
from factloom.model.processes import on_first
from factloom.model.prompts import PromptFormat
from factloom.model.scoring import score
from factloom.read.corpus import Document
from factloom.read.files import cache_folder, read_text
from factloom.read.passages import split_document
from factloom.read.questions import read_questions
from factloom.read.segments import split_sentences
from factloom.read.sources import GENERAL_KNOWLEDGE, GENERAL_QUESTIONS, GENERAL_TEXT
from factloom.run.folder import read_record, write_record
from factloom.run.records import AnswerRecord, Baseline
from factloom.run.settings import Evaluation
from factloom.train.batches import lay_out
from factloom.train.loss import measure_loss

_PASS_TOKENS = 512
_GENERAL_ANSWER_TOKENS = 32  # Enough for a chat model's first sentence.


def measure_general(
    model: AnyModel, prompt_format: PromptFormat, settings: Evaluation, progress: Progress
) -> Baseline:
    loss, tokens = general_loss(model)
    said = _general_answers(model, prompt_format, progress) if settings.general_questions else []
    return Baseline(general=said, general_loss=loss, general_tokens=tokens)


def untrained_general(
    model: AnyModel,
    identity: str,
    prompt_format: PromptFormat,
    settings: Evaluation,
    progress: Progress,
) -> Baseline:
    """Every run from one model would find the same, so it is kept under the model's `identity`."""
    # Whoever asks an untrained model is shown factloom's example pairs, not this run's.
    shots = settings.shots if prompt_format.shots else 0
    usual = prompt_format.with_shots(read_questions(GENERAL_QUESTIONS), shots)
    asked = read_questions(GENERAL_KNOWLEDGE) if settings.general_questions else []
    key = repr([identity, usual, asked, read_text(GENERAL_TEXT)])
    path = cache_folder() / f"general-{hashlib.sha256(key.encode()).hexdigest()}.json"
    with suppress(OSError, UserError):
        kept: Baseline = on_first(read_record, path, Baseline)
        return kept
    measured = measure_general(as_asked(model, usual), usual, settings, progress)
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_record(path, measured)
    return measured


def general_records(before: Baseline, after: Baseline) -> list[AnswerRecord]:
    """Empty unless the questions were asked at both times, and were the same ones."""
    questions = read_questions(GENERAL_KNOWLEDGE)
    if not len(before.general) == len(after.general) == len(questions):
        return []
    return answer_records(questions, after.general, before.general)


def _general_answers(model: AnyModel, prompt_format: PromptFormat, progress: Progress) -> list[str]:
    """Ask as `factloom ask` would. A model whose context cannot hold a question is not asked."""
    questions, tokenizer = read_questions(GENERAL_KNOWLEDGE), model.tokenizer
    longest = max(len(tokenizer.question(prompt_format, each.question)) for each in questions)
    if longest >= tokenizer.context_length:
        return []
    most = min(prompt_format.max_answer_tokens, _GENERAL_ANSWER_TOKENS)
    brief = prompt_format.model_copy(update={"max_answer_tokens": most})
    return [each.text for each in ask(model, brief, questions, progress, "General questions")]


@torch.no_grad()
def general_loss(model: AnyModel) -> tuple[float, int]:
    """Return the loss in nats per token, and the number of tokens."""
    tokenizer = model.tokenizer
    samples = [
        _sample(passage, tokenizer)
        for paragraph in read_text(GENERAL_TEXT).split("\n\n")
        for passage in split_document(
            Document(paragraph),
            lambda text: len(tokenizer.opening(text)) <= tokenizer.context_length,
        )
    ]
    tokens = sum(len(sample.weights) for sample in samples)
    if isinstance(model, Ensemble):
        scores = (score(model, [sample.tokens]).log_probabilities for sample in samples)
        return -sum(each.sum().item() for each in scores) / tokens, tokens
    return measure_loss(model, lay_out(samples, model, _PASS_TOKENS)), tokens


def _sample(passage: str, tokenizer: Tokenizer) -> Sample:
    """No EOS: where a paragraph ends is a matter of format, not of knowledge."""
    if tokenizer.feeds_an_encoder:  # Its encoder needs something to read.
        first, *rest = split_sentences(passage)
        whole = tokenizer.document(f"{first}\n{''.join(rest)}", title_lines=1)
    else:
        whole = tokenizer.document(passage)
    return Sample(whole.tokens[:-1], whole.weights[:-1], source=whole.source)
