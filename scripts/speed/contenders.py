"""What is timed: training in factloom and in TRL, evaluation, and products of matrices."""

import tempfile
from collections.abc import Iterator

import torch
from turns import Lap, clock
from workload import Workload, questions

from factloom.answer.predictor import Predictor
from factloom.console import Progress
from factloom.model import default_model
from factloom.model.devices import autocast, find_device
from factloom.model.loading import open_model, quiet_transformers
from factloom.model.prompts import PromptFormat
from factloom.pipeline.model_setup import load_for_training, prepare_schedules
from factloom.read.questions import read_questions
from factloom.read.sources import GENERAL_QUESTIONS
from factloom.train.loop import make_optimizer, train

KEEPING = {"weights.pinned": 0.1, "replay.share": 0.25}
"""What the default recipe adds to a step."""


def matrix_rate(dtype: torch.dtype) -> float:
    device = find_device()
    sizes, repeats = ((1024, 2048), 2) if device.type == "cpu" else ((4096, 8192), 50)
    return max(default_model.matrix_rate(device, dtype, size, repeats) for size in sizes)


def factloom_steps(workload: Workload, lap: Lap, **settings: object) -> None:
    """The time includes drawing and tokenising each batch, which TRL does beforehand."""
    plan = workload.plan(settings)
    model = load_for_training(plan)
    (schedule,) = prepare_schedules(plan, model, Progress(quiet=True))
    for _ in train(model, make_optimizer(model, schedule), schedule):
        lap()


def trl_steps(
    workload: Workload,
    lap: Lap,
    rows: int,
    *,
    by_length: bool = False,
    **settings: object,
) -> None:
    """An update is taken in passes of `rows` texts."""
    from datasets import Dataset, disable_progress_bars
    from transformers import AutoModelForCausalLM, PrinterCallback, TrainerCallback
    from trl import SFTConfig, SFTTrainer

    disable_progress_bars()

    class Timer(TrainerCallback):
        def on_step_end(self, *_, **__) -> None:
            lap()

    updates = workload.updates()
    dataset = Dataset.from_list(
        [
            {"input_ids": list(each.tokens), "completion_mask": [0, *map(int, each.weights)]}
            for samples in updates
            for each in (sorted(samples, key=len) if by_length else samples)
        ]
    )
    with quiet_transformers():
        network = AutoModelForCausalLM.from_pretrained(workload.model, dtype=torch.float32)
    with tempfile.TemporaryDirectory() as folder:
        config = SFTConfig(
            folder,
            per_device_train_batch_size=rows,
            gradient_accumulation_steps=workload.batch // rows,
            max_steps=len(updates),
            learning_rate=1e-5,
            completion_only_loss=True,
            train_sampling_strategy="sequential",
            use_cpu=find_device().type == "cpu",
            save_strategy="no",
            report_to=[],
            disable_tqdm=True,
            **settings,
        )
        tokenizer = open_model(workload.model).tokenizer.backend
        trainer = SFTTrainer(
            network, config, train_dataset=dataset, processing_class=tokenizer, callbacks=[Timer()]
        )
        trainer.remove_callback(PrinterCallback)
        trainer.train()


def evaluations(name: str, rows: int, rounds: int) -> Iterator[tuple[float, float, int]]:
    """For each round: our seconds, those of `generate`, and the answers that are the same."""
    model = open_model(name).load(find_device())
    asking = PromptFormat(max_answer_tokens=32).with_shots(read_questions(GENERAL_QUESTIONS), 5)
    asked, tokenizer = [each.question for each in questions()], model.tokenizer.backend
    tokenizer.pad_token, tokenizer.padding_side = tokenizer.eos_token, "left"

    def generate(some: list[str]) -> list[str]:
        inputs = tokenizer(list(map(asking.prompt, some)), return_tensors="pt", padding=True)
        with autocast(model.device):
            outputs = model.network.generate(
                **inputs.to(model.device),
                do_sample=False,
                max_new_tokens=asking.max_answer_tokens,
                stop_strings="\n",
                tokenizer=tokenizer,
                pad_token_id=tokenizer.pad_token_id,
            )
        texts = map(model.tokenizer.text, outputs[:, inputs["input_ids"].shape[1] :].tolist())
        return [text.split("\n")[0].strip() for text in texts]

    predictor = Predictor(model, asking)
    predictor.ask_many(asked[:2])
    generate(asked[:2])
    for _ in range(rounds):
        started = clock()
        ours = predictor.ask_many(asked)
        between = clock()
        theirs = [
            text for n in range(0, len(asked), rows) for text in generate(asked[n : n + rows])
        ]
        yield between - started, clock() - between, sum(map(str.__eq__, ours, theirs))
