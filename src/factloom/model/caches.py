"""Key-value caches for rows that grow, so that a model reads only what was added."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import scaled_dot_product_attention
from torch.nn.utils.rnn import pad_sequence
from transformers import Cache, DynamicLayer
from transformers.modeling_outputs import BaseModelOutput

from factloom.model.attention import attention_by_text, one_row
from factloom.model.devices import send
from factloom.model.encoding import shared_length
from factloom.model.ensemble import Ensemble, Mixture, precise, window_start
from factloom.model.language_model import LanguageModel

Rows = Sequence[Sequence[int]]
_ENCODED_TOGETHER_ON_A_CPU = 4  # More are no faster there, and need more padding.
_PASS_TOKENS, _PASS_TOKENS_ON_A_GPU = 2048, 16_384
_SPARE_TOKENS = 32


class InPlaceLayer(DynamicLayer):  # type: ignore[misc]
    """The usual layer copies all that it holds for each new token, and for each row that ends."""

    def __init__(self, *states: torch.Tensor) -> None:
        """Take over any keys and values so far: by row, head, token and unit."""
        super().__init__()
        self._storage = list(states)
        if states:
            self._hold(len(states[0]), states[0].shape[2])

    def update(
        self, key_states: torch.Tensor, value_states: torch.Tensor, *_: Any, **__: Any
    ) -> tuple[torch.Tensor, torch.Tensor]:
        rows, heads, width, _units = key_states.shape
        start, new = self.get_seq_length(), (key_states, value_states)
        if not start or start + width > self._storage[0].shape[2]:
            full, room = self._storage, start + width + _SPARE_TOKENS
            self._storage = [each.new_empty(rows, heads, room, each.shape[3]) for each in new]
            for storage, earlier in zip(self._storage, full, strict=False):
                storage[:, :, :start] = earlier[:rows, :, :start]
        for storage, states in zip(self._storage, new, strict=True):
            storage[:rows, :, start : start + width] = states
        return self._hold(rows, start + width)

    def reorder_cache(self, beam_idx: torch.Tensor) -> None:
        """Copy only the rows that change. Indices on the host spare a GPU the wait for them."""
        rows, length = len(beam_idx), self.get_seq_length()
        device = self._storage[0].device
        if rows > len(self._storage[0]):
            self._storage = [each.index_select(0, send(beam_idx, device)) for each in self._storage]
        elif len(moved := (beam_idx != torch.arange(rows)).nonzero()[:, 0]):
            targets, sources = send(torch.stack([moved, beam_idx[moved]]), device)
            for each in self._storage:
                each[targets, :, :length] = each[sources, :, :length]
        self._hold(rows, length)

    def _hold(self, rows: int, length: int) -> tuple[torch.Tensor, torch.Tensor]:
        keys, values = (each[:rows, :, :length] for each in self._storage)
        self.keys, self.values, self.is_initialized = keys, values, True
        return keys, values


class CausalCache:
    """For rows of one length, in the model's own cache, which suits any architecture."""

    def __init__(self, model: LanguageModel, start: int = 0) -> None:
        """The model sees nothing before `start`."""
        self._model, self._start, self._length = model, start, 0
        self._slots: list[int] = []
        """Where each of the caller's rows is held. Few have to move when others end."""
        self._caches: dict[str, Any] = {}
        """The model's cache, if it keeps one, under the keyword by which it gives and takes it."""

    def logits(self, rows: Rows) -> torch.Tensor:
        """The logits of the token after each row."""
        self._slots = self._slots or list(range(len(rows)))
        logits = self._read([rows[place] for place in np.argsort(self._slots)]).float()
        return logits if self._slots == sorted(self._slots) else logits[self._slots]

    def keep(self, places: Sequence[int]) -> None:
        """Go on with these rows alone. A row may be named several times."""
        sources = [self._slots[place] for place in places] if self._slots else list(places)
        staying = {slot: sources.index(slot) for slot in set(sources) if slot < len(sources)}
        free = (slot for slot in range(len(sources)) if slot not in staying)
        self._slots = [
            slot if staying.get(slot) == n else next(free) for n, slot in enumerate(sources)
        ]
        self._reorder(torch.tensor(sources)[np.argsort(self._slots)])

    def _read(self, rows: Rows) -> torch.Tensor:
        first = self._length if self._caches else self._start
        tokens = torch.tensor([row[first:] for row in rows], device=self._model.device)
        with self._model.predicting():
            output = self._model.network(**self._inputs(tokens), use_cache=True, **self._caches)
        self._caches = {key: value for key, value in output.items() if isinstance(value, Cache)}
        self._length = len(rows[0])
        logits: torch.Tensor = output.logits[:, -1]
        return logits

    def _inputs(self, tokens: torch.Tensor) -> dict[str, Any]:
        return {"input_ids": tokens, "logits_to_keep": 1}

    def _reorder(self, sources: torch.Tensor) -> None:
        for cache in self._caches.values():
            cache.reorder_cache(sources)


class DecoderCache(CausalCache):
    """For an encoder-decoder model, which reads its prompts once and then writes the rows."""

    def __init__(self, model: LanguageModel, prompts: Rows) -> None:
        super().__init__(model)
        size = _ENCODED_TOGETHER_ON_A_CPU if model.device.type == "cpu" else len(prompts)
        states: list[torch.Tensor] = []
        for first in range(0, len(prompts), size):
            tokens, mask = padded(prompts[first : first + size], model.device)
            with model.predicting():
                states += model.network.get_encoder()(tokens, mask)[0]
        self._states = pad_sequence(states, batch_first=True)
        _, self._mask = padded(prompts, model.device)

    def _read(self, rows: Rows) -> torch.Tensor:
        logits = super()._read(rows)
        for both in self._caches.values():
            for cache in (both.self_attention_cache, both.cross_attention_cache):
                cache.layers = [
                    InPlaceLayer(each.keys, each.values) if type(each) is DynamicLayer else each
                    for each in cache.layers
                ]
        return logits

    def _inputs(self, tokens: torch.Tensor) -> dict[str, Any]:
        return {
            "decoder_input_ids": tokens,
            "encoder_outputs": BaseModelOutput(last_hidden_state=self._states),
            "attention_mask": self._mask,
        }

    def _reorder(self, sources: torch.Tensor) -> None:
        super()._reorder(sources)
        self._states, self._mask = self._states[sources], self._mask[sources]


class RaggedCache(CausalCache):
    """For prompts of any lengths, which gain a token at a time, where `attends_by_text` holds.

    Attention alone sees padded rows. The rest of the model reads each distinct token once.
    """

    def __init__(self, model: LanguageModel, prompts: Rows) -> None:
        super().__init__(model)
        self._layers: dict[int, InPlaceLayer] = defaultdict(InPlaceLayer)
        self._real = torch.zeros(1, 0, dtype=torch.bool)
        """Which tokens are not padding, by row and column."""
        starts = [prompt[:-1] for prompt in prompts]  # The last tokens are the first step's.
        shared = shared_length(starts)
        self._read_ahead([starts[0][:shared]])
        self._reorder(torch.zeros(len(prompts), dtype=torch.long))
        self._read_ahead([start[shared:] for start in starts])

    def _read_ahead(self, rows: Rows) -> None:
        tokens, real = padded(rows, torch.device("cpu"))
        names = np.full(tokens.shape, -1)
        names[real.numpy() > 0] = one_row(rows)[1]
        most = _PASS_TOKENS_ON_A_GPU if self._model.device.type == "cuda" else _PASS_TOKENS
        width = max(1, most // len(rows))
        for first in range(0, tokens.shape[1], width):
            columns = slice(first, first + width)
            self._pass(tokens[:, columns], names[:, columns], logits_to_keep=1)

    def _read(self, rows: Rows) -> torch.Tensor:
        return self._pass(torch.tensor([row[-1:] for row in rows]), np.arange(len(rows))[:, None])

    def _reorder(self, sources: torch.Tensor) -> None:
        self._real = self._real[sources]
        for layer in self._layers.values():
            layer.reorder_cache(sources)

    def _pass(self, tokens: torch.Tensor, names: NDArray[np.int64], **more: int) -> torch.Tensor:
        """Add columns. Tokens with the same past have the same name, and padding has -1."""
        _, firsts, spread = np.unique(names.ravel(), return_index=True, return_inverse=True)
        positions = self._real.sum(1, keepdim=True) + torch.arange(tokens.shape[1])
        self._real = torch.cat([self._real, torch.from_numpy(names >= 0)], 1)
        given = {
            "input_ids": tokens.flatten()[None, firsts],
            "position_ids": positions.flatten()[None, firsts],
            "firsts": torch.from_numpy(firsts),
            "spread": torch.from_numpy(spread),
        }
        device = self._model.device
        columns = torch.arange(self._real.shape[1], device=device)
        new = columns[-tokens.shape[1] :, None]
        # Padding sees itself too, since a softmax over nothing is not a number.
        seen = (send(self._real, device)[:, None] & (columns < new)) | (columns == new)
        # Layers are told apart by their turn, since a model may run one several times.
        attend = partial(_attend, map(self._layers.__getitem__, count()), seen[:, None])
        inputs = {key: send(value, device) for key, value in given.items()}
        with attention_by_text(self._model.network), self._model.predicting():
            output = self._model.network(**inputs, **more, use_cache=False, attend=attend)
        logits: torch.Tensor = output.logits[0]
        return logits


def _attend(
    layers: Iterator[InPlaceLayer],
    seen: torch.Tensor,
    states: Sequence[torch.Tensor],
    scale: float | None,
) -> torch.Tensor:
    rows, _, width, _ = seen.shape
    query, key, value = (each.unflatten(0, (rows, width)).transpose(1, 2) for each in states)
    keys, values = next(layers).update(key.to(value.dtype), value)
    # Heads that share keys go together as more queries, so that no keys are copied for them.
    grouped = query.to(value.dtype).reshape(rows, key.shape[1], -1, query.shape[3])
    mask = seen if width == 1 else seen.repeat(1, 1, grouped.shape[2] // width, 1)
    mixed = scaled_dot_product_attention(grouped, keys, values, mask, scale=scale)
    return mixed.reshape(*query.shape[:3], -1).transpose(1, 2).flatten(0, 1)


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

    def keep(self, places: Sequence[int]) -> None:
        for cache in self.caches.values():
            cache.keep(places)


def padded(rows: Rows, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    """Rows padded on the right, and the mask of their real tokens."""
    width = max(map(len, rows))
    tokens = torch.tensor([[*row, *[0] * (width - len(row))] for row in rows], device=device)
    lengths = torch.tensor([len(row) for row in rows], device=device)
    return tokens, (torch.arange(width, device=device) < lengths[:, None]).long()
