"""Key-value caches for rows that grow, so that a model reads only what was added."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import Cache
from transformers.modeling_outputs import BaseModelOutput

from factloom.model.devices import autocast
from factloom.model.ensemble import AnyModel, Ensemble, Mixture, precise, window_start
from factloom.model.language_model import LanguageModel
from factloom.model.shared_prefix import RowsAfterPrefix

Rows = Sequence[Sequence[int]]
_ENCODED_TOGETHER_ON_A_CPU = 4  # More are no faster there, and need more padding.


class KeyValueCache(Protocol):
    def logits(self, rows: Rows) -> torch.Tensor:
        """The logits of the token after each row."""

    def keep(self, places: list[int]) -> None:
        """Go on with these rows alone. A row may be named several times."""

    def copy(self) -> Self: ...


def open_cache(model: AnyModel) -> KeyValueCache:
    return EnsembleCache(model) if isinstance(model, Ensemble) else CausalCache(model)


@dataclass
class CausalCache:
    model: LanguageModel
    start: int = 0
    """The model sees nothing before this."""
    read: int = 0
    cache: dict[str, Cache] = field(default_factory=dict)
    """The model's cache, if it keeps one, under the keyword by which it gives and takes it."""

    @torch.no_grad()
    def logits(self, rows: Rows) -> torch.Tensor:
        first = self.read if self.cache else self.start
        tokens = torch.tensor([row[first:] for row in rows], device=self.model.device)
        with autocast(self.model.device):
            output = self.model.network(**self._inputs(tokens), use_cache=True, **self.cache)
        self.cache = {key: value for key, value in output.items() if isinstance(value, Cache)}
        self.read = len(rows[0])
        logits: torch.Tensor = output.logits[:, -1].float()
        return logits

    def keep(self, places: list[int]) -> None:
        for each in self.cache.values():
            each.reorder_cache(torch.tensor(places, device=self.model.device))

    def copy(self) -> Self:
        return replace(self, cache=copy.deepcopy(self.cache))

    def _inputs(self, tokens: torch.Tensor) -> dict[str, Any]:
        return {"input_ids": tokens, "logits_to_keep": 1}


class DecoderCache(CausalCache):
    """For an encoder-decoder model, which reads its prompts once and then writes the rows."""

    @torch.no_grad()
    def __init__(self, model: LanguageModel, prompts: Rows) -> None:
        super().__init__(model)
        tokens, self._mask = padded(prompts, model.device)
        states: list[torch.Tensor] = []
        size = _ENCODED_TOGETHER_ON_A_CPU if tokens.is_cpu else len(tokens)
        with autocast(model.device):
            for rows, mask in zip(tokens.split(size), self._mask.split(size), strict=True):
                used = mask.any(0)
                states += model.network.get_encoder()(rows[:, used], mask[:, used])[0]
        self._states = pad_sequence(states, batch_first=True)

    def keep(self, places: list[int]) -> None:
        super().keep(places)
        self._states, self._mask = self._states[places], self._mask[places]

    def _inputs(self, tokens: torch.Tensor) -> dict[str, Any]:
        return {
            "decoder_input_ids": tokens,
            "encoder_outputs": BaseModelOutput(last_hidden_state=self._states),
            "attention_mask": self._mask,
        }


def takes_ragged_rows(model: AnyModel) -> bool:
    """A GPU is better off with the usual cache: it would drop rows one by one from this."""
    return not isinstance(model, Ensemble) and model.device.type == "cpu" and model.attends_by_text


class RaggedCache:
    """For rows of any lengths up to `room`. Once read, each gains a token at a time."""

    def __init__(self, model: LanguageModel, room: int) -> None:
        self._cache = RowsAfterPrefix(model, room)
        self._held: list[int] = []
        """The caller's place for each of the cache's rows, which get out of order."""

    def logits(self, rows: Rows) -> torch.Tensor:
        if not self._held:
            self._held = list(range(len(rows)))
            return self._cache.begin(rows)
        logits = self._cache.read([rows[place][-1:] for place in self._held])
        if self._held == sorted(self._held):
            return logits
        return logits[torch.tensor(self._held).argsort()]

    def keep(self, places: list[int]) -> None:
        renumbered = {place: number for number, place in enumerate(places)}
        for slot in reversed(range(len(self._held))):
            if self._held[slot] not in renumbered:
                self._cache.drop(slot)
                self._held[slot] = self._held[-1]
                self._held.pop()
        self._held = [renumbered[place] for place in self._held]


@dataclass
class EnsembleCache:
    ensemble: Ensemble
    caches: dict[tuple[int, int], CausalCache] = field(default_factory=dict)
    """By model and start, so that lengths which have the same window share its work."""

    def logits(self, rows: Rows) -> torch.Tensor:
        earlier, self.caches = self.caches, {}
        predictions, mixture = {}, Mixture()
        for length, model in self.ensemble.members.items():
            start = window_start(len(rows[0]) - 1, length)
            key = id(model), start
            if key not in predictions:
                self.caches[key] = earlier.get(key) or CausalCache(model, start)
                predictions[key] = precise(self.caches[key].logits(rows))
            mixture.add(predictions[key])
        return mixture.log_probabilities()

    def keep(self, places: list[int]) -> None:
        for cache in self.caches.values():
            cache.keep(places)

    def copy(self) -> Self:
        return replace(self, caches={key: each.copy() for key, each in self.caches.items()})


def padded(rows: Rows, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    """Rows padded on the right, and the mask of their real tokens."""
    width = max(map(len, rows))
    tokens = torch.tensor([[*row, *[0] * (width - len(row))] for row in rows], device=device)
    lengths = torch.tensor([len(row) for row in rows], device=device)
    return tokens, (torch.arange(width, device=device) < lengths[:, None]).long()
