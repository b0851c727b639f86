"""Sharpness-aware minimisation around an ordinary torch loop."""

import torch

import factloom

torch.manual_seed(0)
inputs = torch.randn(64, 4)
targets = inputs @ torch.tensor([[1.0], [-2.0], [0.5], [3.0]])
model = torch.nn.Linear(4, 1)
optimizer = torch.optim.AdamW(model.parameters(), lr=0.1)


def backward() -> torch.Tensor:
    """The whole batch, with all of its micro-batches. It is called twice in each step."""
    loss = torch.nn.functional.mse_loss(model(inputs), targets)
    loss.backward()
    return loss.detach()


for _ in range(100):
    loss = factloom.sharpness_aware_gradient(model.parameters(), backward, rho=0.05)
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
    optimizer.zero_grad()
print(f"loss {loss:.4f}")
