"""Mixtures of experts. transformers holds a layer's experts fused, as stacks of matrices."""

import torch
from torch.distributed.tensor import DTensor


def fused_experts(network: torch.nn.Module) -> dict[str, torch.nn.Module]:
    """The modules that follow transformers' common interface for experts."""
    return {
        name: module
        for name, module in network.named_modules()
        if "is_transposed" in vars(module) and "has_gate" in vars(module)
    }


def stack_names(experts: torch.nn.Module) -> tuple[str, str]:
    """The stack that meets the layer's input, and the one that makes its output."""
    return "gate_up_proj" if experts.has_gate else "up_proj", "down_proj"


def trained_stacks(network: torch.nn.Module) -> dict[str, torch.nn.Parameter]:
    return {
        f"{name}.{stack}": experts.get_parameter(stack)
        for name, experts in fused_experts(network).items()
        for stack in stack_names(experts)
        if experts.get_parameter(stack).requires_grad
    }


def has_other_experts(network: torch.nn.Module) -> bool:
    """Whether some experts are fused in a way of the model's own."""
    known = fused_experts(network).values()
    return any(
        "Expert" in type(module).__name__ and any(p.ndim > 1 for p in module.parameters(False))
        for module in network.modules()
        if module not in known
    )


def routers(network: torch.nn.Module) -> list[torch.nn.Module]:
    """The layers that choose among fused experts. Each is a matrix with a row for each expert."""
    return [
        router
        for block in network.modules()
        if hasattr(block, "experts") and not isinstance(block.experts, torch.nn.ModuleList)
        for name, router in block.named_children()
        if name in ("gate", "router") and hasattr(router, "weight")
    ]


def own_experts(experts: torch.nn.Module) -> range:
    """The numbers of those that this process holds. Sharding deals them out in order."""
    stack = experts.get_parameter("down_proj")
    if not isinstance(stack, DTensor):
        return range(len(stack))
    mesh = stack.device_mesh
    first = -(-len(stack) // mesh.size()) * mesh.get_local_rank()
    return range(first, first + len(stack.to_local()))


def inner_states(experts: torch.nn.Module, place: int, rows: torch.Tensor) -> torch.Tensor:
    """What the second matrix of one of this process's experts is given, for these inputs."""

    def own(name: str) -> torch.Tensor:
        stack: torch.Tensor = experts.get_parameter(name)
        return (stack.to_local() if isinstance(stack, DTensor) else stack)[place].to(rows)

    first = stack_names(experts)[0]
    states = rows @ (own(first) if experts.is_transposed else own(first).T)
    if experts.has_bias:
        states += own(f"{first}_bias")
    activation = experts._apply_gate if experts.has_gate else experts.act_fn
    return torch.as_tensor(activation(states))  # type: ignore[operator]
