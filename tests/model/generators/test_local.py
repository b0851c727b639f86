"""A local model's batched replies, against `generate`."""

import pytest
import torch

from factloom.model import decoding
from factloom.model.generators import local
from factloom.model.generators.generator import Request
from factloom.model.generators.local import LocalGenerator

OPENING = ("Who built the bridge over the river?", "Ana Roe")
LAST = [
    "Why?",
    "Where does the old lighthouse stand?",
    "Who?",
    "What is the wren's song like, at night?",
]


def collected(generator, requests):
    found = {place: each for batch in generator.replies(requests) for place, each in batch.items()}
    return [found[place] for place in range(len(requests))]


@pytest.mark.parametrize(
    ("architecture", "shape"),
    [
        ("llama", {"num_attention_heads": 4}),
        ("gpt2", {}),
        ("qwen3", {"head_dim": 8}),
        ("bloom", {}),
    ],
)
def test_greedy_replies_are_those_of_generate(tiny_folder, architecture, shape, monkeypatch):
    monkeypatch.setattr(local, "_PLAIN_TURN_END", "\n\n\n\n")
    generator = LocalGenerator(str(tiny_folder(architecture, initializer_range=0.5, **shape)))
    assert generator._model.attends_by_text == (architecture != "bloom")
    requests = [Request((*OPENING, last), 3 + 5 * (n % 3)) for n, last in enumerate(LAST)]
    requests.append(Request(("Alone?",), 6))
    for request, reply in zip(requests, collected(generator, requests), strict=True):
        prompt = torch.tensor([generator._prompt(request.turns)])
        mask, most = torch.ones_like(prompt), request.most_tokens
        written = generator._model.network.generate(
            prompt, attention_mask=mask, max_new_tokens=most
        )
        assert reply.text == generator._tokenizer.text(written[0, prompt.shape[1] :]).strip()
        assert reply.cut == (written[0, -1] != generator._tokenizer.eos)


def test_a_sampled_reply_depends_on_its_seed_and_not_on_its_batch(chatty, monkeypatch):
    generator = LocalGenerator(str(chatty))
    requests = [Request((*OPENING, "Who?"), 8, 1.0, seed) for seed in range(4)]
    together = collected(generator, requests)
    assert len({each.text for each in together}) == 4
    monkeypatch.setattr(decoding, "_MOST_ROWS", 1)
    assert collected(generator, requests) == together


def test_a_reply_is_handed_over_before_the_rest_of_its_batch_ends(chatty):
    requests = [Request(("Who?",), 20, temperature=1.0), Request(("Why?",), 1)]
    assert [list(each) for each in LocalGenerator(str(chatty)).replies(requests)] == [[1], [0]]


def test_a_request_that_is_too_long_fails_alone(tiny_folder):
    generator = LocalGenerator(str(tiny_folder("gpt2", max_position_embeddings=48)))
    long, short = collected(generator, [Request(("so " * 60,), 4), Request(("Who?",), 400)])
    assert "longer than" in long.failure
    assert (short.failure, short.cut) == (None, True)
