"""Attention within each text of a packed row, at no cost for the pairs of tokens between texts.

The usual way masks a square as wide as the row. Without it, a whole pass can be one row.
"""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import accumulate, groupby
from typing import Any

import torch
from torch.nn.attention.varlen import varlen_attn
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, PreTrainedModel

from factloom.models.devices import send

_NAME = "factloom_by_text"


def text_bounds(lengths: Sequence[int], device: torch.device) -> dict[str, Any]:
    """The model's keywords for a row of texts with these lengths."""
    edges = send(torch.tensor([0, *accumulate(lengths)], dtype=torch.int32), device)
    return {"cu_seq_lens_q": edges, "max_length_q": max(lengths)}


def attention_by_text(network: PreTrainedModel) -> AbstractContextManager[None]:
    """Wrap the backward pass too, since gradient checkpointing runs the layers again."""
    return attention_by(_NAME, network)


@contextmanager
def attention_by(name: str, network: PreTrainedModel) -> Iterator[None]:
    usual = network.config._attn_implementation
    network.config._attn_implementation = name
    try:
        yield
    finally:
        network.config._attn_implementation = usual


def _attend(
    _layer: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: None = None,
    *,
    cu_seq_lens_q: torch.Tensor,
    max_length_q: int,
    scaling: float | None = None,
    **_others: Any,
) -> tuple[torch.Tensor, None]:
    states = [each.squeeze(0).transpose(0, 1) for each in (query, key, value)]  # Token, head, unit.
    if query.is_cuda:
        mixed = _in_one_kernel(states, cu_seq_lens_q, max_length_q, scaling)
    else:
        with torch.autocast("cpu", enabled=False):  # This kernel is faster in fp32 than in bf16.
            mixed = _length_by_length(states, cu_seq_lens_q.diff().tolist(), scaling)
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
