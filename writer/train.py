"""Train the small writer's adapter on the examples beside this file."""

import argparse
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import cycle, islice
from pathlib import Path
from random import Random
from typing import Any

import torch
from choosing import WRITTEN_TO_BE_CLOSE, closest_facts, fullest_examples
from peft import LoraConfig, get_peft_model, get_peft_model_state_dict
from safetensors.torch import save_file
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, Trainer, TrainingArguments, set_seed

from examples import FOLDER, Example, read_examples
from factloom.commands.cli.allocator import keep_freed_memory
from factloom.material.small.generator import ADAPTER
from factloom.material.small.prompt import BASE_MODEL, START, WORDINGS, Prompts

_STEPS, _ROWS_A_STEP, _RANK, _RATE = 900, 6, 16, 1.3e-3
_SHARES = {"answers": 0.18, "wordings": 0.64, "reading": 0.18}
_SHARE_OF_CLOSE_EXAMPLES = 0.65
# The backward pass stops at the middle of the encoder.
_ADAPTED = r"(decoder\.block\.\d+|encoder\.block\.([6-9]|1\d))\..*\.(q|k|v|o|wi_0|wi_1|wo)"
_USUAL_WEIGHT = 0.05
_SORTED_TOGETHER = 16 * _ROWS_A_STEP
_WEIGHT_OF_LATER_PIECES = 0.4  # They follow the first, so that one must be right.


@dataclass
class Row:
    """A prompt and its replies, end to end. T5's positions are relative, so that is sound."""

    prompt: list[int]
    inputs: list[int] = field(default_factory=list)
    labels: list[int] = field(default_factory=list)
    replies: list[int] = field(default_factory=list)
    """For each input, the number of its reply."""
    weights: list[float] = field(default_factory=list)


def row_of(tokenizer: Any, prompt: list[int], replies: list[dict[str, list[int]]]) -> Row:
    row = Row(prompt)
    for number, reply in enumerate(replies, start=1):
        for marker, tokens in reply.items():
            row.inputs += [tokenizer.convert_tokens_to_ids(marker), *tokens]
            row.labels += [*tokens, tokenizer.eos_token_id]
            row.replies += [number] * (1 + len(tokens))
            row.weights += [1.0 if marker == START else _WEIGHT_OF_LATER_PIECES] * (1 + len(tokens))
    return row


def rows_of(kind: str, example: Example, tokenizer: Any) -> Iterator[Row]:
    prompts = Prompts(tokenizer, example.heading, example.before, example.text)
    if kind == "answers":
        answers = [{START: prompts.answer_tokens(each)} for each in example.facts]
        yield row_of(tokenizer, prompts.for_answers(), answers or [{START: []}])
        return
    for answer, wordings in example.facts.items():
        pieces = dict(zip(WORDINGS, map(prompts.alphabet.tokens, wordings), strict=True))
        # A piece may have a character that neither T5 nor the excerpt has.
        if not all(map(prompts.alphabet.text, pieces.values())):
            continue
        if kind == "wordings":
            yield row_of(tokenizer, prompts.for_wordings(answer), [pieces])
        else:
            reply = {START: prompts.answer_tokens(answer)}
            yield row_of(tokenizer, prompts.for_reading(wordings[0]), [reply])


def batches_of(examples: list[Example], tokenizer: Any, steps: int) -> Iterator[list[Row]]:
    """The best rows of each kind. A batch's rows are of like length, to spare padding."""
    facts = closest_facts(examples)
    for kind, share in _SHARES.items():
        ranked = fullest_examples(examples) if kind == "answers" else facts
        ranked = ranked[:: 3 if kind == "reading" else 1]
        every = (row for each in cycle(ranked) for row in rows_of(kind, each, tokenizer))
        rows = list(islice(every, round(share * steps) * _ROWS_A_STEP))
        Random(0).shuffle(rows)
        for first in range(0, len(rows), _SORTED_TOGETHER):
            pool = sorted(rows[first : first + _SORTED_TOGETHER], key=lambda row: len(row.prompt))
            for start in range(0, len(pool), 4 * _ROWS_A_STEP):
                near = sorted(pool[start : start + 4 * _ROWS_A_STEP], key=lambda r: len(r.inputs))
                yield from (near[n : n + _ROWS_A_STEP] for n in range(0, len(near), _ROWS_A_STEP))


def lesson(
    examples: list[Example], tokenizer: Any, steps: int, *, is_close: bool
) -> list[list[Row]]:
    own = [each for each in examples if (each.kind == WRITTEN_TO_BE_CLOSE) == is_close]
    share = _SHARE_OF_CLOSE_EXAMPLES if is_close else 1 - _SHARE_OF_CLOSE_EXAMPLES
    batches = list(batches_of(own, tokenizer, round(share * steps)))
    Random(0).shuffle(batches)
    return batches


def curriculum(folder: Path, tokenizer: Any, steps: int) -> list[list[Row]]:
    """The varied examples come first, and those in the wanted style last."""
    examples = read_examples(folder)
    return [b for last in (False, True) for b in lesson(examples, tokenizer, steps, is_close=last)]


def tensors_of(rows: list[Row]) -> dict[str, torch.Tensor]:
    def padded(name: str) -> torch.Tensor:
        return pad_sequence([torch.tensor(getattr(each, name)) for each in rows], True)

    replies = padded("replies")
    seen = (replies[:, :, None] == replies[:, None]).tril()
    return {
        "input_ids": padded("prompt"),
        "attention_mask": padded("prompt") != 0,
        "decoder_input_ids": padded("inputs"),
        "decoder_attention_mask": seen[:, None].float().log(),
        "labels": padded("labels"),
        "weights": padded("weights"),
    }


class WeighingTrainer(Trainer):
    def compute_loss(self, model: Any, inputs: dict[str, torch.Tensor], **_: Any) -> torch.Tensor:
        labels, weights = inputs.pop("labels").flatten(), inputs.pop("weights").flatten()
        losses = cross_entropy(model(**inputs).logits.flatten(0, 1), labels, reduction="none")
        return losses @ weights / weights.sum()


def optimizer_for(network: torch.nn.Module) -> torch.optim.Optimizer:
    """T5's weights differ thirtyfold in size from layer to layer, and so must their updates."""
    groups = []
    for layer in (each for each in network.modules() if hasattr(each, "lora_B")):
        size = float(layer.weight.detach().std()) / _USUAL_WEIGHT
        groups.append({"params": layer.lora_A.parameters()})
        groups.append({"params": layer.lora_B.parameters(), "lr": _RATE * size})
    return torch.optim.AdamW(groups, _RATE, betas=(0.9, 0.98), weight_decay=0, fused=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--examples", type=Path, default=FOLDER)
    parser.add_argument("--steps", type=int, default=_STEPS)
    parser.add_argument("--out", type=Path, default=ADAPTER)
    parser.add_argument("--checkpoints", default=tempfile.mkdtemp())
    options = parser.parse_args()
    keep_freed_memory()
    set_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(BASE_MODEL)
    base = AutoModelForSeq2SeqLM.from_pretrained(
        BASE_MODEL, dropout_rate=0.0, dense_act_fn="gelu_pytorch_tanh", use_cache=False
    )
    network = get_peft_model(base, LoraConfig(r=_RANK, lora_alpha=_RANK, target_modules=_ADAPTED))
    settings = TrainingArguments(
        options.checkpoints,
        max_steps=options.steps,
        per_device_train_batch_size=1,
        train_sampling_strategy="sequential",
        lr_scheduler_type="warmup_stable_decay",
        lr_scheduler_kwargs={"num_decay_steps": options.steps // 2, "decay_type": "linear"},
        warmup_steps=0.03,
        logging_steps=0.05,
        save_steps=0.1,
        bf16=torch.cuda.is_available(),
        remove_unused_columns=False,
        dataloader_pin_memory=False,
        disable_tqdm=True,
    )
    WeighingTrainer(
        network,
        settings,
        train_dataset=curriculum(options.examples, tokenizer, options.steps),
        data_collator=lambda batches: tensors_of(*batches),
        optimizers=(optimizer_for(network), None),
    ).train()
    network.peft_config["default"].save_pretrained(options.out)
    weights = {name: each.half() for name, each in get_peft_model_state_dict(network).items()}
    save_file(weights, options.out / "adapter_model.safetensors")


if __name__ == "__main__":
    main()
