"""Checkpoints: a safetensors file each, with the trained weights and AdamW's state by name."""

from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch.nn.utils import get_total_norm

from factloom.errors import TrainingError, UserError
from factloom.models import processes
from factloom.models.language_model import LanguageModel
from factloom.models.weights import trained_parameters
from factloom.runs import atomic
from factloom.training.parallel import placed_like, reshard, whole


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    step: int
    """The steps taken so far, over all stages."""
    log_bytes: int
    """The size of metrics.jsonl at that step."""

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
                if part != "weight":
                    tensor = placed_like(stored.get_tensor(key), parameters[name])
                    optimizer.state[parameters[name]][part] = tensor


def save_checkpoint(
    folder: Path,
    model: LanguageModel,
    optimizer: torch.optim.Optimizer | None,
    *,
    step: int,
    log_bytes: int,
) -> None:
    """Write a checkpoint, and only then remove the one before. A stage's end needs no optimizer."""
    # The loop sees a ruined update only in the next step's loss, which may be too late.
    reshard(model)
    trained = trained_parameters(model.network)
    if not whole(get_total_norm([each.detach() for each in trained.values()])).isfinite():
        raise TrainingError.diverged("The weights' norm", step)
    tensors = {}
    for name, parameter in trained.items():
        state = optimizer.state.get(parameter, {}) if optimizer else {}
        for part, tensor in {"weight": parameter, **state}.items():
            # Whole tensors let a run resume on any number of processes.
            gathered = whole(tensor.detach())
            if processes.rank() == 0:
                tensors[f"{part}/{name}"] = gathered.cpu().contiguous()
    processes.on_first(_write, folder, tensors, step, log_bytes)


def _write(folder: Path, tensors: dict[str, torch.Tensor], step: int, log_bytes: int) -> None:
    path = folder / f"step-{step:09d}.safetensors"
    try:
        with atomic.replacing(path) as partial:
            save_file(tensors, partial, {"step": str(step), "log_bytes": str(log_bytes)})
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
            metadata = stored.metadata()
    except SafetensorError as error:
        raise UserError(f"{path} is damaged ({error}). Delete it to start over.") from None
    return Checkpoint(path, int(metadata["step"]), int(metadata["log_bytes"]))
