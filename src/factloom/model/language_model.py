"""A loaded model, and what we must find out about it by trying."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from transformers import PreTrainedModel

from factloom.model.adapters import Adapter
from factloom.model.attention import attention_by_text, text_bounds
from factloom.model.devices import autocast, has_bf16
from factloom.model.encoding import Tokenizer

_TRIAL_TEXT = "The river ran past the old mill and on to the sea."
_LOCAL_ATTENTION = ("sliding_window", "attention_chunk_size")


@dataclass
class LanguageModel:
    network: PreTrainedModel
    tokenizer: Tokenizer
    replicated: torch.nn.parallel.DistributedDataParallel | None = None
    """What training calls, where each process holds a copy."""
    sharded: bool = False
    """Whether each process holds a part. Then all of them must make every pass together."""
    cpu_bf16: bool = False
    """This holds for training alone. Questions are asked as any other program would."""
    adapter: Adapter | None = None
    """What LoRA learned, to be saved beside the model that it is merged into."""

    @property
    def device(self) -> torch.device:
        return torch.device(self.network.device)

    @cached_property
    @torch.no_grad()
    def packs(self) -> bool:
        """Whether restarting the positions keeps the texts of one row apart.

        It does where all mixing is attention. Recurrent, convolutional and ALiBi models let one
        text see the one before it, with no error, so they have to be padded.
        """
        if self.tokenizer.feeds_an_encoder:
            return False
        tokens = self.tokenizer.tokens(_TRIAL_TEXT)[:12]
        first, second = tokens[: len(tokens) // 2], tokens[len(tokens) // 2 :]
        positions = torch.tensor([[*range(len(first)), *range(len(second))]], device=self.device)

        def second_after(other: list[int], **restart: torch.Tensor) -> torch.Tensor:
            row = torch.tensor([other + second], device=self.device)
            logits: torch.Tensor = self.network(input_ids=row, use_cache=False, **restart).logits
            return logits[:, len(other) :].float()

        try:
            packed = second_after(first, position_ids=positions)
            after_another = second_after(first[::-1], position_ids=positions)
        except (TypeError, ValueError):  # The model takes no positions.
            return False
        # Judge against a full leak, since the size of rounding errors varies between models.
        # Two rows of one shape round alike, so between them even a faint leak shows.
        alone = second_after([])
        full_leak = torch.dist(second_after(first), alone)
        rounding = 1e-2 if self.network.dtype == torch.float32 else 0.2
        same_as_alone = torch.dist(packed, alone) < rounding * full_leak
        return bool(same_as_alone and torch.dist(packed, after_another) < 1e-4 * full_leak)

    def can_attend_by_text_on(self, device: torch.device) -> bool:
        """The trial is made where the model is now, but the kernel must exist on `device`."""
        return (device.type == "cpu" or has_bf16(device)) and self._passes_trial_by_text()

    @cached_property
    def attends_by_text(self) -> bool:
        """Whether `attention_by_text` can stand in for the model's own attention."""
        return self.can_attend_by_text_on(self.device)

    @torch.no_grad()
    def _passes_trial_by_text(self) -> bool:
        config = self.network.config.get_text_config()
        looks_nearby = any(getattr(config, key, None) for key in _LOCAL_ATTENTION)
        if looks_nearby or config._attn_implementation != "sdpa" or not self.packs:
            return False
        tokens = self.tokenizer.tokens(_TRIAL_TEXT)[:8]

        def logits(lengths: list[int], **more: Any) -> torch.Tensor:
            places = [place for length in lengths for place in range(length)]
            row, positions = torch.tensor([[tokens], [places]], device=self.device)
            with autocast(self.device):
                output = self.network(row, position_ids=positions, use_cache=False, **more)
            return torch.as_tensor(output.logits).float()

        lengths = [3, len(tokens) - 3]
        expected = logits(lengths)
        try:
            with attention_by_text(self.network):
                given = logits(lengths, **text_bounds(lengths, self.device))
        except (KeyError, TypeError, RuntimeError):  # It has attention of its own, or odd heads.
            return False
        exact = self.device.type == "cpu" and self.network.dtype == torch.float32
        rounding = 1e-2 if exact else 0.2
        full_leak = torch.dist(logits([len(tokens)]), expected)
        return bool(torch.dist(given, expected) < rounding * full_leak)

    @cached_property
    @torch.no_grad()
    def has_plain_head(self) -> bool:
        """Whether the logits are the last layer's output. Some models go on to scale or cap it."""
        if self.tokenizer.feeds_an_encoder:
            return False
        outputs = []
        head = self.network.get_output_embeddings()
        with head.register_forward_hook(lambda _, __, output: outputs.append(output.clone())):
            row = torch.tensor([self.tokenizer.tokens(_TRIAL_TEXT)[:4]], device=self.device)
            logits = self.network(input_ids=row, use_cache=False).logits
        return len(outputs) == 1 and torch.equal(outputs[0].float(), logits.float())
