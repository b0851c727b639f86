"""A model that answers questions."""

import math
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass

from factloom.errors import UserError
from factloom.models import processes
from factloom.models.decoding import decode_greedily
from factloom.models.devices import autocast
from factloom.models.encoding import encode_question
from factloom.models.ensemble import AnyModel, Ensemble, as_asked
from factloom.models.prompts import PromptFormat

OnProgress = Callable[[int], None]

UNSURE = "I don't know"


@dataclass(frozen=True, slots=True)
class Answer:
    text: str
    confidence: float
    """The probability that the model gave to its own words, from 0 to 1."""
    recited: str = ""
    """The sentence that it said first, from memory, if it was taught to."""

    def withheld_below(self, threshold: float) -> "Answer":
        """Say "I don't know" instead, if the confidence is under `threshold`."""
        return self if self.confidence >= threshold else Answer(UNSURE, self.confidence)


class Predictor:
    """Answers from memory, by greedy decoding. Get one from `factloom.load`."""

    def __init__(
        self, model: AnyModel, prompt_format: PromptFormat, min_confidence: float = 0.0
    ) -> None:
        self._model = model
        self._format = prompt_format
        self._min_confidence = min_confidence

    def ask(self, question: str) -> str:
        """Answer one question."""
        return self.ask_many([question])[0]

    def ask_many(self, questions: Sequence[str]) -> list[str]:
        """Answer several questions, much faster than one at a time."""
        return [answer.text for answer in self.answers(questions)]

    def answers(self, questions: Sequence[str]) -> list[Answer]:
        """Answer several questions, each with its confidence."""
        if not all(question.strip() for question in questions):
            raise UserError("A question is empty. Ask something.")
        codec = self._model.codec
        prompts = [encode_question(codec, self._format, each.strip()) for each in questions]
        answers = answer_prompts(self._model, self._format, prompts)
        return [answer.withheld_below(self._min_confidence) for answer in answers]


def answer_prompts(
    model: AnyModel,
    prompt_format: PromptFormat,
    prompts: Sequence[list[int]],
    on_progress: OnProgress | None = None,
) -> list[Answer]:
    limits = [prompt_format.max_reply_tokens] * len(prompts)
    one_line = prompt_format.ends_at_line_break
    asked = as_asked(model, prompt_format)
    answers = []
    for reply in continue_tokens(
        asked, prompts, limits, one_line=one_line, on_progress=on_progress
    ):
        recited, text = prompt_format.split_reply(reply.text)
        answers.append(Answer(text, reply.confidence, recited))
    return answers


def continue_tokens(
    model: AnyModel,
    prompts: Sequence[list[int]],
    limits: Sequence[int],
    *,
    one_line: bool,
    on_progress: OnProgress | None = None,
) -> list[Answer]:
    """Return the text that follows each prompt. Processes with a copy each share the prompts."""
    single = model.longest if isinstance(model, Ensemble) else model
    count, rank = (processes.count(), processes.rank()) if single.replicated else (1, 0)
    own = prompts[rank::count]
    room = [model.codec.context_length - len(prompt) for prompt in own]
    own_limits = list(map(min, limits[rank::count], room))
    answers = {}
    # Inside one context, the weights are converted once and not for every token.
    with nullcontext() if single.sharded else autocast(single.device):
        for index, tokens, score in decode_greedily(model, own, own_limits, one_line=one_line):
            text = model.codec.text(tokens)
            # The token that holds the line break may hold more after it.
            text = (text.split("\n")[0] if one_line else text).strip()
            answers[rank + index * count] = Answer(text, math.exp(score))
            if on_progress:
                on_progress(min(len(answers) * count, len(prompts)))
    for theirs in processes.gather(answers) if count > 1 else ():
        answers |= theirs
    return [answers[index] for index in range(len(prompts))]
