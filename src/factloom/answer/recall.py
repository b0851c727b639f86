"""Ask a model, and take its own words for the answer."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import nullcontext

from factloom.answer.answer import Answer
from factloom.model import processes
from factloom.model.decoding import decode_greedily
from factloom.model.devices import autocast
from factloom.model.encoding import encode_question
from factloom.model.ensemble import AnyModel, Ensemble, as_asked
from factloom.model.prompts import PromptFormat
from factloom.read.matching import UNSURE, is_refusal

_FEWEST_TO_SHARE = 3

OnProgress = Callable[[int], None]


def answer_questions(
    model: AnyModel,
    prompt_format: PromptFormat,
    questions: Sequence[str],
    readings: Sequence[str | None],
    on_progress: OnProgress | None = None,
) -> list[Answer]:
    """Each of `readings` goes into the prompt of its question."""
    # Questions on the same text go together, so that the model reads it once.
    uses, groups = Counter(readings), defaultdict(list)
    for place, reading in enumerate(readings):
        groups[reading if uses[reading] >= _FEWEST_TO_SHARE else None].append(place)
    answers: dict[int, Answer] = {}
    advance = (lambda count: on_progress(len(answers) + count)) if on_progress else None
    for places in groups.values():
        prompts = [
            encode_question(model.tokenizer, prompt_format, questions[n], readings[n])
            for n in places
        ]
        given = answer_prompts(model, prompt_format, prompts, advance)
        answers.update(zip(places, given, strict=True))
    return [answers[place] for place in range(len(questions))]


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
        answers.append(Answer(UNSURE if is_refusal(text) else text, reply.confidence, recited))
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
    room = [model.tokenizer.context_length - len(prompt) for prompt in own]
    own_limits = list(map(min, limits[rank::count], room))
    answers = {}
    # Inside one context, the weights are converted once and not for every token.
    with nullcontext() if single.sharded else autocast(single.device):
        for index, tokens, score in decode_greedily(model, own, own_limits, one_line=one_line):
            text = model.tokenizer.text(tokens)
            # The token that holds the line break may hold more after it.
            text = (text.split("\n")[0] if one_line else text).strip()
            answers[rank + index * count] = Answer(text, math.exp(score))
            if on_progress:
                on_progress(min(len(answers) * count, len(prompts)))
    for theirs in processes.gather(answers) if count > 1 else ():
        answers |= theirs
    return [answers[index] for index in range(len(prompts))]
