"""The model, the data and the updates that every contender gets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

import torch

from factloom.benchmarks.presets import plain_recipe, plain_stage
from factloom.material.building import build_material
from factloom.model.attention import one_row
from factloom.model.devices import find_device
from factloom.model.encoding import Sample
from factloom.model.loading import open_model
from factloom.model.tiny import fit_tokenizer, write_untrained_model
from factloom.pipeline.plan import Plan, make_plan
from factloom.read.corpus import Corpus, Document, Question
from factloom.read.files import read_text
from factloom.read.questions import read_questions
from factloom.read.segments import split_sentences
from factloom.read.sources import GENERAL_TEXT, SAMPLE_QUESTIONS
from factloom.run.recipes import change

CORPORA = Path(__file__).parents[1] / "corpora"
QWEN2_SHAPE = {
    "hidden_size": 1536,
    "intermediate_size": 8960,
    "num_hidden_layers": 28,
    "num_attention_heads": 12,
    "num_key_value_heads": 2,
    "vocab_size": 151_936,
    "tie_word_embeddings": True,
}
ON_GPU = torch.cuda.is_available()
WARM_UP = 3
"""Steps that are not timed. The heap grows in the first ones."""


@dataclass(frozen=True)
class Workload:
    model: str
    data: str
    """What the stage trains on: documents or examples."""
    batch: int
    sentences: tuple[int, int]
    """The fewest and the most in a document."""
    timed_steps: int

    def plan(self, settings: dict[str, object]) -> Plan:
        steps = WARM_UP + self.timed_steps
        rng, pool = Random(0), split_sentences(" ".join(read_text(GENERAL_TEXT).split()))
        words = list(dict.fromkeys(" ".join(pool).split()))

        def distinct(text: str) -> str:
            """The pools are small, and factloom would read repeated texts just once."""
            return f"{rng.choice(words)} {text}"

        documents = [
            Document(
                distinct("".join(rng.choices(pool, k=rng.randint(*self.sentences)))), id=str(n)
            )
            for n in range(steps * self.batch if self.data == "documents" else 1)
        ]
        drawn = rng.choices(questions(), k=steps * self.batch)
        corpus = Corpus(documents, [replace(q, question=distinct(q.question)) for q in drawn])
        stage = plain_stage(data=self.data, steps=steps, batch_size=self.batch, learning_rate=1e-5)
        recipe = change(plain_recipe(stage, window=1024, cpu_bf16=False), settings)
        material, _ = build_material(corpus, None)
        return make_plan(recipe, corpus, material, open_model(self.model), find_device(), seed=0)

    def updates(self) -> list[list[Sample]]:
        (schedule,) = self.plan({}).schedules
        return [schedule.samples(step) for step in range(schedule.steps)]


def usual_workloads(model: str, timed_steps: int) -> list[Workload]:
    """Documents and then examples, in batches that fill the device."""
    sizes = [(128, (4, 16)), (1024, (1, 1))] if ON_GPU else [(8, (2, 6)), (32, (1, 1))]
    kinds = zip(("documents", "examples"), sizes, strict=True)
    return [Workload(model, data, *size, timed_steps) for data, size in kinds]


def questions() -> list[Question]:
    files = [SAMPLE_QUESTIONS, *sorted(CORPORA.glob("*-questions.jsonl"))]
    return [question for file in files for question in read_questions(file)]


def write_random_qwen(folder: Path, *, tiny: bool = False) -> None:
    texts = [read_text(GENERAL_TEXT), *(f"{q.question} {q.answers[0]}" for q in questions())]
    tokenizer = fit_tokenizer(texts * 2, 8000)
    shape = {} if tiny else QWEN2_SHAPE
    with find_device():
        write_untrained_model(folder, tokenizer, "qwen2", 0, dtype=torch.bfloat16, **shape)


def useful_operations(model: str, samples: Sequence[Sample]) -> float:
    """The arithmetic that an update needs: none for padding, repeats or unused logits."""
    source = open_model(model)
    network = source.skeleton()
    head = network.get_output_embeddings()
    layers = (each for each in network.modules() if isinstance(each, torch.nn.Linear))
    body = sum(each.weight.numel() for each in layers if each is not head)
    tokens = one_row([each.tokens[:-1] for each in samples])[0]["input_ids"].numel()
    others = sum(
        head.weight.numel() * sum(each.weights) + source.layers * source.width * len(each) ** 2
        for each in samples
    )
    return 6.0 * (body * tokens + others)
