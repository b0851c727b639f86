"""Replay for answers: general questions that the model asks itself, and answers before it learns.

A model that is trained only on questions about a corpus comes to answer every question from that
corpus. Its own earlier answers, in the form that it is trained in, show it that others exist.
"""

from collections.abc import Sequence
from random import Random

import torch

from factloom.data.corpus import Question
from factloom.methods.replay import sample_rows
from factloom.models.decoding import decode_greedily
from factloom.models.devices import autocast
from factloom.models.language_model import LanguageModel
from factloom.models.prompts import PromptFormat

_HEADING = "Easy quiz questions"
_SHOWN, _ROWS, _ROW_TOKENS = 4, 48, 40
_QUESTIONS_A_ROW = 2.5
_ANSWER_TOKENS, _CHAT_ANSWER_TOKENS = 8, 24
_KEPT_SHARE = 0.6


@torch.no_grad()
def write_quiz(
    model: LanguageModel, asking: PromptFormat, seeds: Sequence[Question], count: int, seed: int
) -> list[Question]:
    """Up to about `count` pairs like `seeds`: those whose answers the model is surest of."""
    codec, rng = model.codec, Random(seed)
    generator = torch.Generator(model.device).manual_seed(seed % 2**63)
    written: dict[str, None] = {}
    for _ in range(max(1, round(count / (_KEPT_SHARE * _QUESTIONS_A_ROW * _ROWS)))):
        shown = "".join(f"\n- {each.question}" for each in rng.sample(seeds, _SHOWN))
        start = codec.opening(f"{_HEADING}{shown}\n-")[-codec.context_length // 2 :]
        length = min(_ROW_TOKENS, codec.context_length - len(start))
        for row in sample_rows(model, start, _ROWS, length, generator, read_once=True):
            lines = codec.text(row.tokens[len(start) :]).split("\n")
            written |= {line.strip("- "): None for line in lines if line.count("?") == 1}
    most = _CHAT_ANSWER_TOKENS if codec.chat else _ANSWER_TOKENS
    room = codec.context_length - most
    asked = [(each, codec.question(asking, each)) for each in written if each.endswith("?")]
    asked = [(question, prompt) for question, prompt in asked if len(prompt) < room]
    prompts, limits = [prompt for _, prompt in asked], [most] * len(asked)
    with autocast(model.device, on_cpu=model.cpu_bf16):
        finished = list(decode_greedily(model, prompts, limits, one_line=True))
    pairs = [
        Question(asked[place][0], answer)
        for place, tokens, _ in sorted(finished, key=lambda each: -each[2])
        if len(tokens) < most and (answer := codec.text(tokens).split("\n")[0].strip())
    ]
    return pairs[: round(_KEPT_SHARE * len(asked))]
