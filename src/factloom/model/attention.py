"""Attention within each text of a packed row, at no cost for the pairs of tokens between texts.

The usual way masks a square as wide as the row. Without it, a whole pass can be one row. Texts
that begin alike also share those tokens, which only attention sees once for each text.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, groupby
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.attention.varlen import varlen_attn
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, PreTrainedModel

from factloom.model.devices import send
from factloom.model.encoding import shared_length

_NAME = "factloom_by_text"
_HOST = torch.device("cpu")


def one_row(texts: Sequence[Sequence[int]]) -> tuple[dict[str, Any], NDArray[np.int64]]:
    """The model's keywords, in the host's memory, and each token's place in the row."""
    lists = [list(text) for text in texts]
    places = [np.arange(0)] * len(lists)
    width, earlier, its_places = 0, list[int](), np.arange(0)
    for number in sorted(range(len(lists)), key=lists.__getitem__):
        shared = shared_length([earlier, lists[number]])
        new = np.arange(width, width := width + len(lists[number]) - shared)
        earlier, its_places = lists[number], np.concatenate([its_places[:shared], new])
        places[number] = its_places
    spread = np.concatenate(places)
    tokens, positions = np.concatenate(lists), np.concatenate([np.arange(len(t)) for t in lists])
    inputs = text_bounds(list(map(len, lists)), _HOST)
    if width == len(spread):
        spread = np.arange(width)
    else:
        firsts = np.unique(spread, return_index=True)[1]
        tokens, positions = tokens[firsts], positions[firsts]
        inputs |= {"spread": torch.from_numpy(spread), "firsts": torch.from_numpy(firsts)}
    inputs["input_ids"] = torch.from_numpy(tokens[None].astype(np.int64))
    inputs["position_ids"] = torch.from_numpy(positions[None])
    return inputs, spread


def text_bounds(lengths: Sequence[int], device: torch.device) -> dict[str, Any]:
    """The model's keywords for a row of texts with these lengths."""
    edges = send(torch.tensor([0, *accumulate(lengths)], dtype=torch.int32), device)
    return {"cu_seq_lens_q": edges, "max_length_q": max(lengths)}


@contextmanager
def attention_by_text(network: PreTrainedModel) -> Iterator[None]:
    """Wrap the backward pass too, since gradient checkpointing runs the layers again."""
    usual = network.config._attn_implementation
    network.config._attn_implementation = _NAME
    try:
        yield
    finally:
        network.config._attn_implementation = usual


def _attend(
    layer: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: None = None,
    *,
    spread: torch.Tensor | None = None,
    firsts: torch.Tensor | None = None,
    attend: Callable[[Sequence[torch.Tensor], float | None], torch.Tensor] | None = None,
    scaling: float | None = None,
    **keywords: Any,
) -> tuple[torch.Tensor, None]:
    """It takes the keywords of `text_bounds`, or a cache's own way to `attend`."""
    states = [each.squeeze(0).transpose(0, 1) for each in (query, key, value)]  # Token, head, unit.
    if spread is not None:
        states = [each.index_select(0, spread) for each in states]
    if attend:
        mixed = attend(states, scaling)
    elif query.is_cuda:
        mixed = _in_one_kernel(states, keywords["cu_seq_lens_q"], keywords["max_length_q"], scaling)
    else:
        with torch.autocast("cpu", enabled=False):  # This kernel is faster in fp32 than in bf16.
            mixed = _length_by_length(states, keywords["cu_seq_lens_q"].diff().tolist(), scaling)
    if firsts is not None:
        mixed = mixed.index_select(0, firsts)
    return mixed.unsqueeze(0).to(value.dtype), None


def _in_one_kernel(
    states: Sequence[torch.Tensor], edges: torch.Tensor, longest: int, scale: float | None
) -> torch.Tensor:
    query, key, value = (each.bfloat16() for each in states)
    if (sharing := query.shape[1] // key.shape[1]) > 1:
        key, value = key.repeat_interleave(sharing, 1), value.repeat_interleave(sharing, 1)
    mixed = varlen_attn(
        query, key, value, edges, edges, longest, longest, scale=scale, window_size=(-1, 0)
    )
    assert isinstance(mixed, torch.Tensor)
    return mixed


def _length_by_length(
    states: Sequence[torch.Tensor], lengths: Sequence[int], scale: float | None
) -> torch.Tensor:
    shapes = [(len(list(alike)), length) for length, alike in groupby(lengths)]
    sizes = [count * length for count, length in shapes]
    mixed = []
    for shape, *parts in zip(shapes, *(each.float().split(sizes) for each in states), strict=True):
        query, key, value = (part.unflatten(0, shape).transpose(1, 2) for part in parts)
        attended = scaled_dot_product_attention(
            query, key, value, is_causal=True, scale=scale, enable_gqa=True
        )
        mixed.append(attended.transpose(1, 2).flatten(0, 1))
    return torch.cat(mixed)


AttentionInterface.register(_NAME, _attend)
