"""How a question is put to a model."""

import re
from collections.abc import Sequence

from factloom.read.corpus import Question
from factloom.run.records import FORMAT_VERSION, Record

IN_SHORT = "In short:"
"""Starts the line that follows a recited sentence."""
_RECITAL_TOKENS = 256


def one_line(text: str) -> str:
    """Join lines, so that a user's text cannot pass for a new turn of the prompt."""
    return re.sub(r"\s*[\r\n]\s*", " ", text)


def question_prompt(question: str) -> str:
    # The space belongs to the answer's first token, so the prompt ends at the colon.
    return f"Question: {one_line(question)}\nAnswer:"


class PromptFormat(Record):
    """Saved beside a model's weights, so that it is always asked as it was tested."""

    format_version: int = FORMAT_VERSION
    shots: tuple[tuple[str, str], ...] = ()
    """Pairs that show the form of an answer to a model that was never trained on one."""
    ends_answers: bool = False
    """Whether the model learned to close an answer with EOS. If not, a line break ends it."""
    max_answer_tokens: int = 64
    chat: bool = False
    """Whether questions go through the model's chat template."""
    recites: bool = False
    """Whether the model may say a sentence of its documents before it answers in short."""
    lengths: tuple[int, ...] = ()
    """The window lengths of CASCADE's ensemble, if it was trained so."""
    separate: bool = False
    """Whether each of those lengths has a model of its own, in a folder named length-N."""

    def with_shots(self, pool: Sequence[Question], count: int) -> "PromptFormat":
        """Show pairs from all over the pool, since neighbours tend to share a subject."""
        count = min(count, len(pool))
        chosen = [pool[(2 * n + 1) * len(pool) // (2 * count)] for n in range(count)]
        shots = tuple((each.question, each.answers[0]) for each in chosen)
        return self.model_copy(update={"shots": shots})

    def without_ensemble(self) -> "PromptFormat":
        return self.model_copy(update={"lengths": (), "separate": False})

    @property
    def ends_at_line_break(self) -> bool:
        return not (self.ends_answers or self.chat)

    @property
    def max_reply_tokens(self) -> int:
        return self.max_answer_tokens + _RECITAL_TOKENS * self.recites

    def split_reply(self, reply: str) -> tuple[str, str]:
        """The recited sentence, if there is one, and the answer."""
        recited, _, answer = reply.rpartition(IN_SHORT) if self.recites else ("", "", reply)
        return recited.strip(), answer.strip() or recited.strip()

    def turns(self, question: str, reading: str | None = None) -> list[str]:
        """The prompt as a chat, in which the user speaks first and last."""
        shown = [turn for shot in self.shots for turn in shot]
        return [*shown, f"{reading}\n\n{question}" if reading else question]

    def prompt(self, question: str, reading: str | None = None) -> str:
        """The prompt as plain text."""
        shown = "".join(f"{question_prompt(q)} {one_line(answer)}\n" for q, answer in self.shots)
        return shown + (f"\n{reading}\n" if reading else "") + question_prompt(question)
