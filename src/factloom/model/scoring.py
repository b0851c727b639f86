"""The log-probabilities of given tokens, under a model or an ensemble."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import torch

from factloom.model.caches import Rows
from factloom.model.ensemble import AnyModel, Ensemble, Mixture, precise, window_start
from factloom.model.language_model import LanguageModel

_MOST_LOGITS = 1 << 24
_MOST_POSITIONS = 64


@dataclass(frozen=True)
class Scored:
    log_probabilities: torch.Tensor
    """By row and token."""
    shares: torch.Tensor
    """Each length's share of the weight, by row, token and length."""


@torch.no_grad()
def score(model: AnyModel, rows: Rows, first: int = 1) -> Scored:
    """Score the tokens from `first` on, in rows of equal length.

    The work goes a block of rows and positions at a time, so memory does not grow with either.
    """
    if isinstance(model, LanguageModel):
        model = Ensemble({2 * len(rows[0]): model})
    logits_a_row = _MOST_POSITIONS * len(model.tokenizer.backend)
    tokens = torch.tensor(rows, device=model.longest.device)
    parts = [
        _joined([_score(model, some, part) for part in _spans(first - 1, len(rows[0]) - 1)], 1)
        for some in tokens.split(max(1, _MOST_LOGITS // logits_a_row))
    ]
    return _joined(parts, 0)


def _score(ensemble: Ensemble, tokens: torch.Tensor, positions: range) -> Scored:
    mixture = Mixture()
    for length, model in ensemble.members.items():
        mixture.add(precise(_logits(model, length, tokens, positions)))
    predictions = mixture.log_probabilities()
    targets = tokens[:, positions.start + 1 : positions.stop + 1, None].to(predictions.device)
    return Scored(predictions.gather(-1, targets)[..., 0].cpu(), mixture.shares().cpu())


def _logits(model: LanguageModel, length: int, tokens: torch.Tensor, at: range) -> torch.Tensor:
    """One length's logits at each position. Windows of one shape share a pass."""
    windows = [
        (start, len(held := list(group)), held[-1] + 1 - start)
        for start, group in groupby(at, key=lambda position: window_start(position, length))
    ]
    parts = []
    for (kept, width), alike in groupby(windows, key=lambda window: window[1:]):
        stacked = torch.stack([tokens[:, start : start + width] for start, _, _ in alike], 1)
        with model.predicting():
            output = model.network(stacked.flatten(0, 1), use_cache=False, logits_to_keep=kept)
        parts.append(output.logits[:, -kept:].reshape(len(tokens), -1, output.logits.shape[-1]))
    return torch.cat(parts, 1)


def _spans(start: int, stop: int) -> Iterator[range]:
    for edge in range(start - start % _MOST_POSITIONS, stop, _MOST_POSITIONS):
        yield range(max(start, edge), min(stop, edge + _MOST_POSITIONS))


def _joined(parts: list[Scored], dimension: int) -> Scored:
    return Scored(
        torch.cat([part.log_probabilities for part in parts], dimension),
        torch.cat([part.shares for part in parts], dimension),
    )
