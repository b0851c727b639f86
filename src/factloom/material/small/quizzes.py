"""Write a quiz on each of some excerpts: list the answers, word the questions, and check them."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
import transformers

from factloom.console import Progress
from factloom.errors import UserError
from factloom.material.small.answers import find_answers
from factloom.material.small.checking import Draft, Quiz, quiz_of, readings_of
from factloom.material.small.decoding import Task, complete
from factloom.material.small.prompt import BASE_MODEL, CASUAL, Prompts
from factloom.material.small.spelling import Speller
from factloom.model.devices import cpu_has_bf16, find_device
from factloom.model.encoders import ENGLISH, READER_VARIABLE, Encoder, load_encoders
from factloom.model.language_model import LanguageModel
from factloom.model.loading import open_model


@dataclass(frozen=True)
class Quizzer:
    writer: LanguageModel
    reader: Encoder

    def write(self, excerpts: Sequence[Sequence[str]], wordings: int) -> list[Quiz]:
        """Each excerpt is a heading, the text before, and its own text."""
        prompts = [Prompts(self.writer.tokenizer.backend, *each) for each in excerpts]
        drafts = self._draft(prompts, wordings)
        doubted = [(own, each) for own in prompts for each in drafts[own] if each.is_in_doubt]
        tasks = [Task(own, own.for_reading(each.wordings[0])) for own, each in doubted]
        for (_, draft), (reading,) in zip(doubted, complete(self.writer, tasks), strict=True):
            draft.own_reading = reading
        return [quiz_of(drafts[each], each) for each in prompts]

    def _draft(self, prompts: Sequence[Prompts], wordings: int) -> dict[Prompts, list[Draft]]:
        found = find_answers(self.writer, prompts)
        facts = [
            (own, each) for own, answers in zip(prompts, found, strict=True) for each in answers
        ]
        spellers = {each: Speller(self.writer.tokenizer.backend, each) for each in prompts}
        tasks = [
            Task(own, own.for_wordings(answer), [CASUAL] * (wordings - 1), spellers[own])
            for own, answer in facts
        ]
        drafts: dict[Prompts, list[Draft]] = {each: [] for each in prompts}
        written = complete(self.writer, tasks)
        asked = [(first, own) for (first, *_), (own, _) in zip(written, facts, strict=True)]
        readings = readings_of(self.reader, asked)
        for (own, answer), wordings_of_fact, reading in zip(facts, written, readings, strict=True):
            drafts[own].append(Draft(answer, wordings_of_fact, reading))
        return drafts


def open_quizzer(adapter: Path, reader_name: str, progress: Progress) -> Quizzer:
    try:
        writer = _load(str(adapter))
    except UserError as error:
        raise UserError(
            f"The small writer needs {BASE_MODEL}, which is downloaded once. Check the network, or "
            f"name another --writer. {error}"
        ) from None
    _, reader = load_encoders("none", reader_name, progress)
    # The English reader confirms fewer questions in another language, which beats none.
    reader = reader or load_encoders("none", ENGLISH[1], progress)[1]
    if not reader:
        raise UserError(
            "The small writer needs a reader to check its questions, and cannot load "
            f"{reader_name}. Check the network and {READER_VARIABLE}, or name another --writer."
        )
    return Quizzer(writer, reader)


def _load(name: str) -> LanguageModel:
    # Both libraries warn that Flan-T5's config wrongly claims a tied head.
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        with warnings.catch_warnings(action="ignore"), torch.random.fork_rng(devices=[]):
            model = open_model(name).load(find_device())
    finally:
        transformers.logging.set_verbosity(verbosity)
    for layer in (each for each in model.network.modules() if hasattr(each, "wi_0")):
        layer.act = torch.nn.GELU("tanh")  # The same function, in one operation and not eight.
    if model.device.type == "cpu" and cpu_has_bf16():
        model.network.bfloat16()
    return model
