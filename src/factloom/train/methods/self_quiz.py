"""Replay for answers: general questions that the model asks itself, and answers before it learns.

A model that is trained only on questions about a corpus comes to answer every question from that
corpus. Its own earlier predictions, in the form that it is trained in, show it that others exist.
"""

from collections.abc import Sequence
from random import Random

import torch

from factloom.model.decoding import Row, decode, draw
from factloom.model.devices import autocast
from factloom.model.encoding import Sample, Tokenizer
from factloom.model.language_model import LanguageModel
from factloom.model.prompts import PromptFormat
from factloom.read.corpus import Question
from factloom.train.methods.replay import write_on

_HEADING = "Easy quiz questions"
_SHOWN, _ROWS, _ROW_TOKENS = 4, 32, 40
_QUESTIONS_A_ROW = 2.5
_TEMPERATURE = 0.7  # At 1, a small model's questions are mostly nonsense.
_ANSWER_TOKENS = 14


def write_questions(
    model: LanguageModel, seeds: Sequence[Question], count: int, seed: int
) -> list[str]:
    """About `count` questions like `seeds`, or fewer if the model is poor at that."""
    tokenizer, rng = model.tokenizer, Random(seed)
    generator = torch.Generator().manual_seed(seed % 2**63)
    rows: list[Row] = []
    shares: list[list[float]] = []
    for _ in range(max(1, round(count / (_QUESTIONS_A_ROW * _ROWS)))):
        shown = "".join(f"\n- {each.question}" for each in rng.sample(seeds, _SHOWN))
        start = tokenizer.opening(f"{_HEADING}{shown}\n-")[-tokenizer.context_length // 2 :]
        length = min(_ROW_TOKENS, tokenizer.context_length - len(start))
        rows += [Row(len(rows) + n, start, length) for n in range(_ROWS)]
        shares += torch.rand(length, _ROWS, generator=generator).T.tolist()

    def choose(going: Sequence[Row], logits: torch.Tensor) -> torch.Tensor:
        chances = (logits / _TEMPERATURE).softmax(-1)
        return draw(chances, [shares[row.index][len(row.written)] for row in going])

    with autocast(model.device, on_cpu=model.cpu_bf16):
        texts = {row.index: tokenizer.text(row.written) for row in decode(model, rows, choose)}
    lines = (line.strip("- ") for _, text in sorted(texts.items()) for line in text.split("\n"))
    return list(dict.fromkeys(each for each in lines if each.count("?") == 1 and each[-1] == "?"))


def own_answers(model: LanguageModel, questions: Sequence[str]) -> list[Sample]:
    """Each question as training puts it, and the model's likeliest reply, as soft targets."""
    tokenizer = model.tokenizer
    breaks = [] if tokenizer.chat else _line_breaks(tokenizer)

    def chances_of(logits: torch.Tensor) -> torch.Tensor:
        """A base model ends an answer with its line. Once taught, it must stop there."""
        chances = logits.softmax(-1)
        chances[:, tokenizer.answer_end] += chances[:, breaks].sum(-1)
        chances[:, breaks] = 0
        return chances

    prompts = sorted((tokenizer.question(PromptFormat(), each) for each in questions), key=len)
    fitting = [each for each in prompts if len(each) + _ANSWER_TOKENS <= tokenizer.context_length]
    answers = write_on(model, fitting, _ANSWER_TOKENS, chances_of=chances_of, stops=tokenizer.stops)
    return [answer for _, answer in sorted(answers)]


def _line_breaks(tokenizer: Tokenizer) -> list[int]:
    texts = tokenizer.backend.batch_decode([[token] for token in range(len(tokenizer.backend))])
    return [token for token, text in enumerate(texts) if "\n" in text]
