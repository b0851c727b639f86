"""A loaded model, and what we must find out about it by trying."""

from dataclasses import dataclass
from functools import cached_property

import torch
from transformers import PreTrainedModel

from factloom.models.encoding import Encoder

_TRIAL_TEXT = "The river ran past the old mill and on to the sea."


@dataclass
class LanguageModel:
    network: PreTrainedModel
    encoder: Encoder
    replicated: torch.nn.parallel.DistributedDataParallel | None = None
    """What training calls, where each process holds a copy."""
    sharded: bool = False
    """Whether each process holds a part. Then all of them must make every pass together."""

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
        if self.encoder.feeds_an_encoder:
            return False
        tokens = self.encoder.tokens(_TRIAL_TEXT)[:12]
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

    @cached_property
    @torch.no_grad()
    def has_plain_head(self) -> bool:
        """Whether the logits are the last layer's output. Some models go on to scale or cap it."""
        if self.encoder.feeds_an_encoder:
            return False
        outputs = []
        head = self.network.get_output_embeddings()
        with head.register_forward_hook(lambda _, __, output: outputs.append(output.clone())):
            row = torch.tensor([self.encoder.tokens(_TRIAL_TEXT)[:4]], device=self.device)
            logits = self.network(input_ids=row, use_cache=False).logits
        return len(outputs) == 1 and torch.equal(outputs[0].float(), logits.float())
