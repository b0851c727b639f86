"""What differs on a GPU. These skip without one."""

import pytest
import torch

import factloom
from factloom.models.devices import find_device
from factloom.models.loading import open_model
from factloom.training.batches import lay_out
from factloom.training.loss import add_gradient

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(find_device().type == "cpu", reason="there is no GPU"),
]


def test_the_gradient_is_close_to_the_cpus_and_stays_fp32(tiny):
    gradients = []
    for device in (torch.device("cpu"), find_device()):
        model = open_model(tiny).load(device)
        samples = [model.encoder.document("Ana ran home."), model.encoder.exchange("Who?", "Ana")]
        assert model.packs
        add_gradient(model, lay_out(samples, model, 512))
        gradients.append(
            torch.cat([each.grad.flatten().cpu() for each in model.network.parameters()])
        )
    assert gradients[1].dtype == torch.float32
    assert torch.cosine_similarity(*gradients, dim=0) > 0.99


def test_a_run_with_sam_and_checkpoints_learns(tiny, documents, questions, tmp_path):
    settings = {"learning_rate": 0.01, "min_steps": 250, "sam.rho": 0.01, "checkpoint_seconds": 1}
    run = factloom.teach(
        documents, questions=questions, model=tiny, settings=settings, out=tmp_path / "run"
    )
    assert run.results.change.f1 > 0
    assert factloom.evaluate(run.path, questions) == run.results.after
