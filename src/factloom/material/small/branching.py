"""Decode many rows from each prompt, with one copy of what the encoder read.

The usual cache has a copy for each row, which takes ten gigabytes for a batch of excerpts.
"""

from contextlib import ExitStack
from typing import Any

import torch
from torch.nn.functional import one_hot

from factloom.model.caches import DecoderCache, Rows
from factloom.model.language_model import LanguageModel


class BranchingCache(DecoderCache):
    """For T5, whose attention to the prompt ignores positions.

    So to that attention, the rows of one prompt can pass for the tokens of one row.
    """

    def __init__(self, model: LanguageModel, prompts: Rows) -> None:
        super().__init__(model, prompts)
        self._prompt_of_row = torch.arange(len(prompts), device=model.device)
        self._mask = self._mask.bool()[:, None, None]

    def _read(self, rows: Rows) -> torch.Tensor:
        prompts, count = self._prompt_of_row, len(self._states)
        turns = one_hot(prompts, count).cumsum(0).gather(1, prompts[:, None])[:, 0] - 1
        most = int(turns.max()) + 1

        def by_prompt(_: Any, given: tuple[torch.Tensor]) -> torch.Tensor:
            states = given[0][:, 0]
            grid = states.new_zeros(count, most, states.shape[1])
            return grid.index_put_((prompts, turns), states)

        def by_row(_: Any, __: Any, output: tuple[Any, ...]) -> tuple[Any, ...]:
            return output[0][prompts, turns, None], *output[1:]

        with ExitStack() as hooks:
            for block in self._model.network.get_decoder().block:
                hooks.enter_context(block.layer[1].register_forward_pre_hook(by_prompt))
                hooks.enter_context(block.layer[1].register_forward_hook(by_row))
            return super()._read(rows)

    def _reorder(self, sources: torch.Tensor) -> None:
        self._prompt_of_row = self._prompt_of_row[sources]
        for both in self._caches.values():
            both.self_attention_cache.reorder_cache(sources)
