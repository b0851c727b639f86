"""Write many rows after one long prefix, whose keys and values are held just once.

The usual cache copies the prefix for each row, and copies all of itself again for each token.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from transformers import AttentionInterface

from factloom.model.attention import attention_by, attention_by_text, one_row
from factloom.model.devices import autocast, send
from factloom.model.language_model import LanguageModel

_NAME = "factloom_after_prefix"
_PASS_TOKENS = 2048

States = dict[torch.nn.Module, torch.Tensor]
"""For each layer, its keys and its values: by the two, row, head, token and unit."""


class RowsAfterPrefix:
    """For a model whose `attends_by_text` holds. Rows may differ in length."""

    def __init__(
        self, model: LanguageModel, room: int, prefix: "RowsAfterPrefix | None" = None
    ) -> None:
        """`room` is the most tokens that a row will have, and `prefix` a single row, fully read."""
        self._model, self._room, self._opening = model, room, prefix
        self._prefix: States = prefix._states if prefix else {}
        self._start: int = prefix._filled if prefix else 0
        self._states: States = {}
        self._filled: int = 0
        self._padding = torch.zeros(1, 1, dtype=torch.long, device=model.device)

    @torch.no_grad()
    def begin(self, rows: Sequence[Sequence[int]]) -> torch.Tensor:
        """Return the logits after each row. Equal rows are read just once."""
        self._filled = width = max(map(len, rows))
        self._padding = self._padding.new_tensor([[width - len(row)] for row in rows])
        if not self._prefix:
            return self._begin_packed(rows)
        logits = {}
        for row in dict.fromkeys(map(tuple, rows)):
            alone = RowsAfterPrefix(self._model, len(row), self._opening)
            logits[row] = alone.read([row])
            places = [place for place, each in enumerate(rows) if tuple(each) == row]
            for layer, states in alone._states.items():
                self._held(layer, states, len(rows))[:, places, :, width - len(row) : width] = (
                    states
                )
        return torch.cat([logits[tuple(row)] for row in rows])

    @torch.no_grad()
    def read(self, rows: Sequence[Sequence[int]]) -> torch.Tensor:
        """Add as many tokens to each row, and return the next logits."""
        width, device = len(rows[0]), self._model.device
        tokens = torch.tensor(rows, device=device)
        columns = torch.arange(self._filled + width, device=device)
        new = columns[self._filled :]
        positions = new - self._padding + self._start
        self._unseen = (columns < self._padding)[:, None] | (columns > new[:, None])
        network = self._model.network
        with attention_by(_NAME, network), autocast(device):
            output = network(
                tokens, position_ids=positions, use_cache=False, logits_to_keep=1, rows=self
            )
        self._filled += width
        logits: torch.Tensor = output.logits[:, -1].float()
        return logits

    def drop(self, place: int) -> None:
        """Put the last row in the place of this one, which copies one row and not all."""
        for layer, states in self._states.items():
            states[:, place, :, : self._filled] = states[:, -1, :, : self._filled].clone()
            self._states[layer] = states[:, :-1]
        self._padding[place] = self._padding[-1].clone()
        self._padding = self._padding[:-1]

    def _begin_packed(self, rows: Sequence[Sequence[int]]) -> torch.Tensor:
        """Rows that begin alike go into the same pass, where they share those tokens."""
        order = sorted(range(len(rows)), key=lambda place: list(rows[place]))
        count = max(1, _PASS_TOKENS // self._filled)
        passes = (order[first : first + count] for first in range(0, len(order), count))
        return torch.cat([self._read_packed(rows, each) for each in passes])[np.argsort(order)]

    def _read_packed(self, rows: Sequence[Sequence[int]], places: list[int]) -> torch.Tensor:
        device, lengths = self._model.device, [len(rows[place]) for place in places]
        inputs, spread = one_row([rows[place] for place in places])
        ends, among_them = np.unique(spread[np.cumsum(lengths) - 1], return_inverse=True)
        inputs["logits_to_keep"] = torch.from_numpy(ends)
        inputs = {k: send(v, device) if torch.is_tensor(v) else v for k, v in inputs.items()}
        owners = torch.from_numpy(np.repeat(places, lengths)).to(device)
        columns = torch.cat([torch.arange(-each, 0) for each in lengths]).to(device) + self._filled

        def keep(layer: torch.nn.Module, keys: torch.Tensor, values: torch.Tensor) -> None:
            states = torch.stack([keys.to(values.dtype), values], 1)
            self._held(layer, states[:1, :, :, None], len(rows))[:, owners, :, columns] = states

        with attention_by_text(self._model.network), autocast(device):
            output = self._model.network(**inputs, use_cache=False, keeper=keep)
        logits: torch.Tensor = output.logits[0]
        if len(logits) != len(ends):  # A few models ignore logits_to_keep.
            logits = logits[ends]
        return logits[among_them].float()

    def _held(self, layer: torch.nn.Module, like: torch.Tensor, rows: int) -> torch.Tensor:
        if layer not in self._states:
            _, _, heads, _, units = like.shape
            self._states[layer] = like.new_empty(2, rows, heads, self._room, units)
            self._states[layer][:, :, :, : self._filled] = 0  # Room that is never used costs none.
        return self._states[layer]

    def _attend(
        self, layer: torch.nn.Module, query: torch.Tensor, new: torch.Tensor
    ) -> torch.Tensor:
        _, rows, heads, width, units = new.shape
        self._held(layer, new, rows)[:, :, :, self._filled : self._filled + width] = new
        keys, values = self._states[layer][:, :, :, : self._filled + width].unbind()
        grouped = query.reshape(rows, heads, -1, units)  # Heads that share keys go together.
        unseen = self._unseen.repeat(1, grouped.shape[2] // width, 1)[:, None]
        scores = (grouped @ keys.mT).masked_fill(unseen, -torch.inf)
        if not self._prefix:
            return (scores.softmax(-1) @ values).reshape(query.shape)
        shared_keys, shared_values = self._prefix[layer][:, 0].unbind()
        earlier = torch.einsum("rhqu,htu->rhqt", grouped, shared_keys)
        weights = torch.cat([earlier, scores], -1).softmax(-1)
        shared = torch.einsum("rhqt,htu->rhqu", weights[..., : self._start], shared_values)
        return (shared + weights[..., self._start :] @ values).reshape(query.shape)


def _attend(
    layer: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: None = None,
    *,
    rows: RowsAfterPrefix,
    scaling: float | None = None,
    **_others: Any,
) -> tuple[torch.Tensor, None]:
    scaled = query * (query.shape[-1] ** -0.5 if scaling is None else scaling)
    mixed = rows._attend(layer, scaled, torch.stack([key.to(value.dtype), value]))
    return mixed.transpose(1, 2).contiguous(), None


AttentionInterface.register(_NAME, _attend)
