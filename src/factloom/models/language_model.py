"""A loaded model, and the one thing that we must find out about it by trying."""

from dataclasses import dataclass
from functools import cached_property

import torch
from transformers import PreTrainedModel

from factloom.models.encoding import Encoder


@dataclass
class LanguageModel:
    network: PreTrainedModel
    encoder: Encoder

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
        tokens = self.encoder.tokens("The river ran past the old mill and on to the sea.")[:12]
        first, second = tokens[: len(tokens) // 2], tokens[len(tokens) // 2 :]
        positions = torch.tensor([[*range(len(first)), *range(len(second))]], device=self.device)

        def second_after(other: list[int], **restart: torch.Tensor) -> torch.Tensor:
            row = torch.tensor([other + second], device=self.device)
            logits: torch.Tensor = self.network(input_ids=row, use_cache=False, **restart).logits
            return logits[:, len(other) :]

        try:
            packed = second_after(first, position_ids=positions)
            after_another = second_after(first[::-1], position_ids=positions)
        except (TypeError, ValueError):  # The model takes no positions.
            return False
        # Judge against a full leak, since the size of rounding errors varies between models.
        # Two rows of one shape round alike, so between them even a faint leak shows.
        alone = second_after([])
        full_leak = torch.dist(second_after(first), alone)
        same_as_alone = torch.dist(packed, alone) < 1e-2 * full_leak
        return bool(same_as_alone and torch.dist(packed, after_another) < 1e-4 * full_leak)
