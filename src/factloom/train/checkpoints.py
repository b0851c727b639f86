"""Checkpoints: step-N.safetensors, with `weight/NAME`, AdamW's state as `KIND/NAME`, and the log.

They need no random state, since batches, replay and pins all follow from the seed.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch.nn.utils import get_total_norm

from factloom.errors import TrainingError, UserError
from factloom.model import processes
from factloom.model.language_model import LanguageModel
from factloom.model.weights import trained_parameters
from factloom.run import atomic
from factloom.train.parallel import placed_like, reshard, whole

_LOG = "log/metrics.jsonl"


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    step: int
    """The steps taken so far, over all stages."""
    sha256: str | None
    """Formats 1 and 2 stored neither this nor the log."""

    def require_intact(self) -> None:
        with safe_open(self.path, "pt") as stored:
            tensors = ((key, stored.get_tensor(key)) for key in sorted(stored.keys()))
            if self.sha256 and self.sha256 != _digest(self.step, tensors):
                raise _damaged(self.path, "it does not match its checksum")

    def log(self) -> bytes | None:
        """metrics.jsonl as it was at this step."""
        with safe_open(self.path, "pt") as stored:
            return bytes(stored.get_tensor(_LOG).numpy()) if self.sha256 else None

    @torch.no_grad()
    def restore_weights(self, model: LanguageModel) -> None:
        reshard(model)
        with safe_open(self.path, "pt") as stored:
            for name, parameter in trained_parameters(model.network).items():
                parameter.copy_(placed_like(stored.get_tensor(f"weight/{name}"), parameter))

    def restore_optimizer(self, model: LanguageModel, optimizer: torch.optim.Optimizer) -> None:
        parameters = dict(model.network.named_parameters())
        with safe_open(self.path, "pt") as stored:
            for key in stored.keys():  # noqa: SIM118 - the file is no mapping.
                part, name = key.split("/", 1)
                if part != "weight" and key != _LOG:
                    tensor = placed_like(stored.get_tensor(key), parameters[name])
                    optimizer.state[parameters[name]][part] = tensor


def save_checkpoint(
    folder: Path,
    model: LanguageModel,
    optimizer: torch.optim.Optimizer | None,
    *,
    step: int,
    log: bytes,
) -> None:
    """Write a checkpoint, and only then remove the one before. A stage's end needs no optimizer."""
    # The loop sees a ruined update only in the next step's loss, which may be too late.
    reshard(model)
    trained = trained_parameters(model.network)
    if not whole(get_total_norm([each.detach() for each in trained.values()])).isfinite():
        raise TrainingError.diverged("The weights' norm", step)
    tensors = {_LOG: torch.from_numpy(np.frombuffer(log, np.uint8).copy())}
    for name, parameter in trained.items():
        state = optimizer.state.get(parameter, {}) if optimizer else {}
        for part, tensor in {"weight": parameter, **state}.items():
            # Whole tensors let a run resume on any number of processes.
            gathered = whole(tensor.detach())
            if processes.rank() == 0:
                tensors[f"{part}/{name}"] = gathered.cpu().contiguous()
    processes.on_first(_write, folder, tensors, step)


def _write(folder: Path, tensors: dict[str, torch.Tensor], step: int) -> None:
    path = folder / f"step-{step:09d}.safetensors"
    metadata = {"step": str(step), "sha256": _digest(step, sorted(tensors.items()))}
    try:
        with atomic.replacing(path) as partial:
            save_file(tensors, partial, metadata)
    except (OSError, SafetensorError) as error:
        raise TrainingError(
            f"The checkpoint {path} could not be written: {error}. "
            "Free some disk space, and go on with --resume."
        ) from error
    for older in folder.glob("step-*"):
        if older != path:
            older.unlink()


def latest_checkpoint(folder: Path) -> Checkpoint | None:
    path = max(folder.glob("step-*.safetensors"), default=None)
    if path is None:
        return None
    try:
        with safe_open(path, "pt") as stored:
            metadata = stored.metadata() or {}
        return Checkpoint(path, int(metadata["step"]), metadata.get("sha256"))
    except (SafetensorError, KeyError, ValueError) as error:
        raise _damaged(path, error) from None


def _digest(step: int, tensors: Iterable[tuple[str, torch.Tensor]]) -> str:
    digest = hashlib.sha256(str(step).encode())
    for name, tensor in tensors:
        digest.update(name.encode())
        digest.update(tensor.reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()


def _damaged(path: Path, cause: object) -> UserError:
    return UserError(
        f"{path} is damaged ({cause}). Restore it from a copy, or delete it, and then --resume "
        "trains from the first step."
    )
