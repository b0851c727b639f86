"""A local model's batched replies, against `generate`."""

import pytest
import torch

from factloom.speakers import local
from factloom.speakers.local import LocalSpeaker
from factloom.speakers.speaker import Request

OPENING = ("Who built the bridge over the river?", "Ana Roe")
LAST = [
    "Why?",
    "Where does the old lighthouse stand?",
    "Who?",
    "What is the wren's song like, at night?",
]


def collected(speaker, requests):
    found = {place: each for batch in speaker.replies(requests) for place, each in batch.items()}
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
    speaker = LocalSpeaker(str(tiny_folder(architecture, initializer_range=0.5, **shape)))
    assert speaker._model.attends_by_text == (architecture != "bloom")
    requests = [Request((*OPENING, last), 3 + 5 * (n % 3)) for n, last in enumerate(LAST)]
    requests.append(Request(("Alone?",), 6))
    for request, reply in zip(requests, collected(speaker, requests), strict=True):
        prompt = torch.tensor([speaker._prompt(request.turns)])
        mask, most = torch.ones_like(prompt), request.most_tokens
        written = speaker._model.network.generate(prompt, attention_mask=mask, max_new_tokens=most)
        assert reply.text == speaker._codec.text(written[0, prompt.shape[1] :]).strip()
        assert reply.cut == (written[0, -1] != speaker._codec.eos)


def test_a_sampled_reply_depends_on_its_seed_and_not_on_its_batch(chatty, monkeypatch):
    speaker = LocalSpeaker(str(chatty))
    requests = [Request((*OPENING, "Who?"), 8, 1.0, seed) for seed in range(4)]
    together = collected(speaker, requests)
    assert len({each.text for each in together}) == 4
    monkeypatch.setattr(local, "_MOST_ROWS", 1)
    assert collected(speaker, requests) == together


def test_a_reply_is_handed_over_before_the_rest_of_its_batch_ends(chatty):
    requests = [Request(("Who?",), 20, temperature=1.0), Request(("Why?",), 1)]
    assert [list(each) for each in LocalSpeaker(str(chatty)).replies(requests)] == [[1], [0]]


def test_a_request_that_is_too_long_fails_alone(tiny_folder):
    speaker = LocalSpeaker(str(tiny_folder("gpt2", max_position_embeddings=48)))
    long, short = collected(speaker, [Request(("so " * 60,), 4), Request(("Who?",), 400)])
    assert "longer than" in long.failure
    assert (short.failure, short.cut) == (None, True)
