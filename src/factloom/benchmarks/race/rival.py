"""TRL's SFTTrainer at its quickest settings, on the very tokens of a plan's material."""

import copy
from collections.abc import Callable
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import datasets
import huggingface_hub.constants
import torch
from transformers import AutoModelForCausalLM, PrinterCallback, TrainerCallback, TrainerState
from trl import SFTConfig, SFTTrainer

from factloom.benchmarks.race.timing import AfterStep
from factloom.model.devices import has_bf16
from factloom.model.encoding import Sample
from factloom.model.hub import quiet_transformers
from factloom.model.language_model import LanguageModel
from factloom.pipeline.plan import Plan

huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True  # Or each trainer reports to the hub.
datasets.disable_progress_bars()


def train_packed(plan: Plan, after_step: AfterStep) -> None:
    """Rows are as short as they can be, since attention costs by a row's length."""
    texts = _epoch(plan)
    lengths = [len(each.tokens) for each in texts]
    rows = max(1, round(sum(lengths) / plan.curricula[0].steps_per_epoch / max(lengths)))
    settings = {"packing": True, "shuffle_dataset": True, "max_length": max(lengths)}
    _train(plan, texts, after_step, per_device_train_batch_size=rows, **settings)


def train_sorted(plan: Plan, after_step: AfterStep, **more: Any) -> None:
    """Texts of like length are padded. Without FlashAttention, a GPU may find that quicker."""
    settings = {"train_sampling_strategy": "group_by_length", "max_length": None, **more}
    rows = plan.curricula[0].batch_size
    _train(plan, _epoch(plan), after_step, per_device_train_batch_size=rows, **settings)


TRAINERS: dict[str, Callable[[Plan, AfterStep], None]] = {
    "trl": train_packed,
    "trl-sorted": train_sorted,
    "trl-compiled": partial(train_sorted, torch_compile=True),
}


def _epoch(plan: Plan) -> list[Sample]:
    steps = range(plan.curricula[0].steps_per_epoch)
    return [sample for step in steps for sample in plan.schedules[0].batch(step)]


def _train(plan: Plan, texts: list[Sample], after_step: AfterStep, **settings: Any) -> None:
    with quiet_transformers():
        network = AutoModelForCausalLM.from_pretrained(plan.source.name, dtype=torch.float32)
    model, (schedule,) = LanguageModel(network, plan.source.tokenizer), plan.schedules
    epochs = schedule.steps / plan.curricula[0].steps_per_epoch
    tokens = epochs * sum(map(len, texts))

    class Report(TrainerCallback):  # type: ignore[misc]
        def on_step_end(self, _args: Any, state: TrainerState, _control: Any, **_: Any) -> None:
            network.eval()  # To be asked. The trainer's next step undoes it.
            after_step(model, state.max_steps, tokens / state.max_steps)

    rows = [
        {
            "input_ids": list(each.tokens),
            "completion_mask": [0, *(int(w > 0) for w in each.weights)],
        }
        for each in texts
    ]
    with TemporaryDirectory() as folder, quiet_transformers():
        config = SFTConfig(
            folder,
            num_train_epochs=epochs,
            learning_rate=schedule.learning_rate,
            warmup_steps=schedule.stage.warmup,
            completion_only_loss=True,
            optim="adamw_torch_fused",
            activation_checkpointing=False,
            bf16=has_bf16(plan.device) or plan.recipe.cpu_bf16,
            use_cpu=plan.device.type == "cpu",
            seed=plan.seed,
            save_strategy="no",
            report_to=[],
            disable_tqdm=True,
            **settings,
        )
        trainer = SFTTrainer(
            network,
            config,
            train_dataset=datasets.Dataset.from_list(rows),
            processing_class=copy.deepcopy(model.tokenizer.backend),  # TRL gives it a pad token.
            callbacks=[Report()],
        )
        trainer.remove_callback(PrinterCallback)
        trainer.train()
