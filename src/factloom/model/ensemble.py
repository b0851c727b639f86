"""CASCADE's ensemble: each length predicts from its own window, and the surer count for more."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch

from factloom.model.encoding import Tokenizer
from factloom.model.language_model import LanguageModel
from factloom.model.prompts import PromptFormat

_LEAST_DOUBT = 1e-9


@dataclass(frozen=True)
class Ensemble:
    members: Mapping[int, LanguageModel]
    """The model for each window length. One model may serve them all."""

    @property
    def longest(self) -> LanguageModel:
        return self.members[max(self.members)]

    @property
    def tokenizer(self) -> Tokenizer:
        return self.longest.tokenizer


AnyModel = LanguageModel | Ensemble


def as_asked(model: AnyModel, prompt_format: PromptFormat) -> AnyModel:
    """A model that was trained on windows predicts from windows."""
    if isinstance(model, LanguageModel) and prompt_format.lengths:
        return Ensemble(dict.fromkeys(prompt_format.lengths, model))
    return model


def window_start(position: int, length: int) -> int:
    """Where the window starts that holds `position` in its second half, as in training."""
    half = length // 2
    return max(0, position // half - 1) * half


def precise(logits: torch.Tensor) -> torch.Tensor:
    """Log-probabilities in float64, since a learned token's is within 1e-9 of zero."""
    return (logits.cpu() if logits.is_mps else logits).double().log_softmax(-1)


class Mixture:
    """Sums members' predictions as they come, so that only one of them is held at a time."""

    def __init__(self) -> None:
        self._sum: torch.Tensor | float = 0.0
        self._weights: list[torch.Tensor] = []

    def add(self, log_probabilities: torch.Tensor) -> None:
        weight = 1 / (_LEAST_DOUBT - log_probabilities.amax(-1, keepdim=True))
        self._sum = self._sum + weight * log_probabilities
        self._weights.append(weight)

    def log_probabilities(self) -> torch.Tensor:
        return (self._sum / torch.stack(self._weights).sum(0)).log_softmax(-1)

    def shares(self) -> torch.Tensor:
        """Each member's share of the weight, along the last dimension."""
        weights = torch.cat(self._weights, -1)
        return weights / weights.sum(-1, keepdim=True)
