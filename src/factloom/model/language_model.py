"""A loaded model, and what we must find out about it by trying."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import PreTrainedModel

from factloom.model.adapters import Adapter
from factloom.model.attention import attention_by_text, text_bounds
from factloom.model.devices import autocast, has_bf16
from factloom.model.encoding import Tokenizer

_TRIAL_TEXT = "The river ran past the old mill and on to the sea."
_LOCAL_ATTENTION = ("sliding_window", "attention_chunk_size")
# Not cuDNN's, which plans anew for each shape, since every step of decoding has another.
_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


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
    is_compiled: bool = False
    """This holds for training alone, too."""
    adapter: Adapter | None = None
    """What LoRA learned, to be saved beside the model that it is merged into."""

    @property
    def device(self) -> torch.device:
        return torch.device(self.network.device)

    @contextmanager
    def predicting(self) -> Iterator[None]:
        """For passes that train nothing."""
        with torch.no_grad(), autocast(self.device), sdpa_kernel(_KERNELS):
            yield

    @cached_property
    def packs(self) -> bool:
        """Whether restarting the positions keeps the texts of one row apart.

        It does where all mixing is attention. Recurrent, convolutional and ALiBi models let one
        text see the one before it, with no error, so they have to be padded.
        """
        if self.tokenizer.feeds_an_encoder:
            return False
        first, second = self._trial_texts()

        def second_after(other: list[int], *, restart: bool) -> torch.Tensor:
            texts = [other, second] if restart else [other + second]
            return self._trial_logits(texts)[len(other) :]

        try:
            packed = second_after(first, restart=True)
            after_another = second_after(first[::-1], restart=True)
        except (TypeError, ValueError):  # The model takes no positions.
            return False
        # Judge against a full leak, since the size of rounding errors varies between models.
        # Two rows of one shape round alike, so between them even a faint leak shows.
        alone = second_after([], restart=False)
        full_leak = torch.dist(second_after(first, restart=False), alone)
        rounding = 1e-2 if self.network.dtype == torch.float32 else 0.2
        same_as_alone = torch.dist(packed, alone) < rounding * full_leak
        return bool(same_as_alone and torch.dist(packed, after_another) < 1e-4 * full_leak)

    @cached_property
    def attends_by_text(self) -> bool:
        """Whether `attention_by_text` can stand in for the model's own attention."""
        return self.can_attend_by_text_on(self.device)

    def can_attend_by_text_on(self, device: torch.device) -> bool:
        """The trial is made where the model is now, but the kernel must exist on `device`."""
        config = self.network.config.get_text_config()
        looks_nearby = any(getattr(config, key, None) for key in _LOCAL_ATTENTION)
        has_kernel = device.type == "cpu" or has_bf16(device)
        if looks_nearby or config._attn_implementation != "sdpa" or not (has_kernel and self.packs):
            return False
        first, second = texts = self._trial_texts()
        try:
            with attention_by_text(self.network):
                given = self._trial_logits(texts, **text_bounds(list(map(len, texts)), self.device))
        except (KeyError, TypeError, RuntimeError):  # It has attention of its own, or odd heads.
            return False
        expected = self._trial_logits(texts)
        full_leak = torch.dist(self._trial_logits([first + second]), expected)
        exact = self.device.type == "cpu" and self.network.dtype == torch.float32
        return bool(torch.dist(given, expected) < (1e-2 if exact else 0.2) * full_leak)

    @cached_property
    def has_plain_head(self) -> bool:
        """Whether the logits are the last layer's output. Some models go on to scale or cap it."""
        if self.tokenizer.feeds_an_encoder:
            return False
        outputs = []
        head = self.network.get_output_embeddings()
        with head.register_forward_hook(lambda _, __, output: outputs.append(output.clone())):
            logits = self._trial_logits(self._trial_texts()[:1])
        return len(outputs) == 1 and torch.equal(outputs[0][0].float(), logits)

    def _trial_texts(self) -> list[list[int]]:
        tokens = self.tokenizer.tokens(_TRIAL_TEXT)[:12]
        return [tokens[: len(tokens) // 2], tokens[len(tokens) // 2 :]]

    @torch.no_grad()
    def _trial_logits(self, texts: list[list[int]], **inputs: Any) -> torch.Tensor:
        """For the texts in one row, where each has positions of its own."""
        if len(texts) > 1:
            places = [place for text in texts for place in range(len(text))]
            inputs["position_ids"] = torch.tensor([places], device=self.device)
        row = torch.tensor([list(chain(*texts))], device=self.device)
        # The result is kept, so a caller's bf16 must not pass for a leak.
        with torch.autocast(self.device.type, enabled=False):
            logits: torch.Tensor = self.network(input_ids=row, use_cache=False, **inputs).logits
        return logits[0].float()
