"""Batches, the loss, the one training loop and its checkpoints."""
