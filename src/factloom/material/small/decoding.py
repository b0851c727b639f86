"""Greedy replies of several pieces, each begun by a marker in the place of the last one's end."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from factloom.material.small.prompt import Prompts
from factloom.material.small.spelling import Speller
from factloom.model.decoding import Row, decode
from factloom.model.language_model import LanguageModel

_MOST_TOKENS_A_PIECE = 36


@dataclass(frozen=True, slots=True)
class Task:
    prompts: Prompts
    tokens: list[int]
    markers: Sequence[str] = ()
    """For the pieces after the first."""
    speller: Speller | None = None


def complete(model: LanguageModel, tasks: Sequence[Task]) -> list[list[str]]:
    """Each task's pieces. One that is garbled is empty, and so are all from one that runs on."""
    end, marker_token = model.tokenizer.eos, model.tokenizer.backend.convert_tokens_to_ids
    pieces: list[list[str]] = [[] for _ in tasks]
    begun = [0] * len(tasks)

    def next_token(row: Row, logits: torch.Tensor) -> int:
        task, done, piece = tasks[row.index], pieces[row.index], row.written[begun[row.index] :]
        token = task.speller.choose(piece, logits) if task.speller else int(logits.argmax())
        if token != end:
            return token if len(piece) < _MOST_TOKENS_A_PIECE else end
        done.append(task.prompts.alphabet.text(piece))
        begun[row.index] = len(row.written) + 1
        return (
            int(marker_token(task.markers[len(done) - 1])) if task.markers[len(done) - 1 :] else end
        )

    def choose(rows: Sequence[Row], logits: torch.Tensor) -> torch.Tensor:
        return torch.tensor(list(map(next_token, rows, logits.cpu())))

    sizes = [1 + len(each.markers) for each in tasks]
    limits = (size * (_MOST_TOKENS_A_PIECE + 1) for size in sizes)
    rows = list(map(Row, range(len(tasks)), (each.tokens for each in tasks), limits))
    for row in decode(model, rows, choose, lambda row: row.written[-1] == end):
        pieces[row.index] += [""] * (sizes[row.index] - len(pieces[row.index]))
    return pieces
