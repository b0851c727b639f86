"""What a model keeps: its loss on general text, and its answers to general questions.

Neither has any part in training.
"""

import torch

from factloom.console import Narrator
from factloom.data.corpus import Document
from factloom.data.files import read_text
from factloom.data.passages import split_document
from factloom.data.questions import read_questions
from factloom.data.sentences import split_sentences
from factloom.data.sources import GENERAL_KNOWLEDGE, GENERAL_TEXT
from factloom.evaluation.asking import answer_records, ask
from factloom.models.encoding import Codec, Sample
from factloom.models.ensemble import AnyModel, Ensemble
from factloom.models.prompts import PromptFormat
from factloom.models.scoring import score
from factloom.run.records import AnswerRecord, Reading
from factloom.training.batches import lay_out
from factloom.training.loss import measure_loss

_PASS_TOKENS = 512
_GENERAL_ANSWER_TOKENS = 32  # Enough for a chat model's first sentence.


def general_answers(
    model: AnyModel, prompt_format: PromptFormat, narrator: Narrator, label: str
) -> list[str]:
    """Ask as `factloom ask` would. A model whose context cannot hold a question is not asked."""
    questions, codec = read_questions(GENERAL_KNOWLEDGE), model.codec
    longest = max(len(codec.question(prompt_format, each.question)) for each in questions)
    if longest >= codec.context_length:
        return []
    most = min(prompt_format.max_answer_tokens, _GENERAL_ANSWER_TOKENS)
    brief = prompt_format.model_copy(update={"max_answer_tokens": most})
    return [each.text for each in ask(model, brief, questions, narrator, label)]


def general_records(before: Reading, after: Reading) -> list[AnswerRecord]:
    """Empty unless the questions were asked at both times, and were the same ones."""
    questions = read_questions(GENERAL_KNOWLEDGE)
    if not len(before.general) == len(after.general) == len(questions):
        return []
    return answer_records(questions, after.general, before.general)


@torch.no_grad()
def general_loss(model: AnyModel) -> tuple[float, int]:
    """Return the loss in nats per token, and the number of tokens."""
    codec = model.codec
    samples = [
        _sample(passage, codec)
        for paragraph in read_text(GENERAL_TEXT).split("\n\n")
        for passage in split_document(
            Document(paragraph), lambda text: len(codec.opening(text)) <= codec.context_length
        )
    ]
    tokens = sum(len(sample.weights) for sample in samples)
    if isinstance(model, Ensemble):
        scores = (score(model, [sample.tokens]).log_probabilities for sample in samples)
        return -sum(each.sum().item() for each in scores) / tokens, tokens
    return measure_loss(model, lay_out(samples, model, _PASS_TOKENS)), tokens


def _sample(passage: str, codec: Codec) -> Sample:
    """No EOS: where a paragraph ends is a matter of format, not of knowledge."""
    if codec.feeds_an_encoder:  # Its encoder needs something to read.
        first, *rest = split_sentences(passage)
        whole = codec.document(f"{first}\n{''.join(rest)}", title_lines=1)
    else:
        whole = codec.document(passage)
    return Sample(whole.tokens[:-1], whole.weights[:-1], source=whole.source)
