"""Spread a model over the processes: a copy in each (DDP), or a part in each (FSDP2)."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import DTensor, distribute_tensor
from torch.nn.parallel import DistributedDataParallel

from factloom.model import processes
from factloom.model.language_model import LanguageModel
from factloom.model.weights import is_multimodal, stacks_of_blocks


def replicate(model: LanguageModel) -> None:
    if processes.count() > 1:
        # Experts may be left out of a pass, and so are layers that attend to a picture.
        names = (name for name, _ in model.network.named_parameters())
        sparse = is_multimodal(model.network) or any("expert" in name for name in names)
        model.replicated = DistributedDataParallel(
            model.network, init_sync=False, broadcast_buffers=False, find_unused_parameters=sparse
        )


def shard(model: LanguageModel, device: torch.device) -> None:
    """Move a model from the CPU to `device` a block at a time, keeping only this process's part."""
    # These are found out by passes, which from here on all processes would have to make at once.
    _ = model.packs, model.has_plain_head
    model.attends_by_text = model.can_attend_by_text_on(device)
    mesh = init_device_mesh(device.type, (processes.count(),))
    for blocks in stacks_of_blocks(model.network):
        for block in blocks:
            fully_shard(block, mesh=mesh)
    # The root takes the embeddings and the head together, since they may be tied.
    fully_shard(model.network, mesh=mesh)
    model.sharded = True


def reshard(model: LanguageModel) -> None:
    """After a pass with no backward, FSDP2 leaves whole weights in place of the root's parts."""
    if model.sharded:
        model.network.reshard()


@contextmanager
def accumulating(model: LanguageModel, *, last: bool) -> Iterator[None]:
    """Copies exchange gradients only after an update's last pass. Wrap the forward pass too."""
    if model.replicated and not last:
        with model.replicated.no_sync():
            yield
    else:
        yield


def whole(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.full_tensor() if isinstance(tensor, DTensor) else tensor


def placed_like(tensor: torch.Tensor, parameter: torch.Tensor) -> torch.Tensor:
    """This process's part of a tensor that belongs to `parameter`."""
    tensor = tensor.to(parameter.device, copy=True)
    if isinstance(parameter, DTensor) and tensor.ndim:
        mesh, placements = parameter.device_mesh, parameter.placements
        return distribute_tensor(tensor, mesh, placements, src_data_rank=None)
    return tensor
