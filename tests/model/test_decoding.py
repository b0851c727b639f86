"""The decoding loop and its caches, against whole passes and `generate`."""

from random import Random

import pytest
import torch
from torch.testing import assert_close

from factloom.material.small.branching import BranchingCache
from factloom.model import caches, decoding
from factloom.model.caches import DecoderCache
from factloom.model.decoding import decode_greedily, draw

ENDINGS = ["Who?", "Where is the tower?", "When was it lit?", "And " * 9 + "what then?", "Why?"]
ENDINGS += ["Who?", "When was", ""]  # A repeat, and the starts of others.
LIMITS = [9, 3, 12, 6, 1, 4, 7, 2]
# Its keys are wider than its values.
LATENT = {"qk_rope_head_dim": 8, "qk_nope_head_dim": 8, "v_head_dim": 8, "kv_lora_rank": 16}


@pytest.mark.parametrize(
    ("architecture", "shape", "ragged"),
    [
        ("llama", {"num_attention_heads": 4}, True),
        ("gpt2", {}, True),
        ("deepseek_v3", {**LATENT, "q_lora_rank": 16}, True),
        *((each, {}, False) for each in ("gemma2", "bloom", "mamba", "lfm2", "t5")),
    ],
)
def test_a_batch_is_decoded_as_generate_does_each_prompt_alone(
    load_tiny, monkeypatch, architecture, shape, ragged
):
    # Large weights make each token depend on all of the context.
    model = load_tiny(architecture, initializer_range=0.5, **shape)
    assert model.attends_by_text == ragged
    tokenizer = model.tokenizer
    prompts = [tokenizer.prompt(f"Question: Who built it?\nAnswer: Ana\n{end}") for end in ENDINGS]
    expected = {}
    for index, (prompt, limit) in enumerate(zip(prompts, LIMITS, strict=True)):
        row = torch.tensor([prompt])
        output = model.network.generate(
            row, attention_mask=torch.ones_like(row), max_new_tokens=limit, do_sample=False
        )
        written = output[0, 1 if tokenizer.feeds_an_encoder else len(prompt) :].tolist()
        expected[index] = [token for token in written if token != tokenizer.eos]

    def decoded():
        rows = decode_greedily(model, prompts, LIMITS, one_line=False)
        return {index: tokens for index, tokens, _ in rows}

    assert decoded() == expected
    monkeypatch.setattr(caches, "_PASS_TOKENS", 10)
    monkeypatch.setattr(caches, "_SPARE_TOKENS", 2)
    monkeypatch.setattr(decoding, "_MOST_ROWS", 3)
    assert decoded() == expected


def test_the_model_reads_a_shared_token_once_and_no_row_that_has_ended(load_tiny):
    model, read = load_tiny(), []
    assert model.attends_by_text
    embeddings = model.network.get_input_embeddings()
    embeddings.register_forward_hook(lambda _, given, __: read.append(given[0].numel()))
    prompts = [[5, 6, 7, 8, 9], [5, 6, 7, 8, 10], [5, 6, 11, 12, 13]]
    list(decode_greedily(model, prompts, [1, 3, 2], one_line=False))
    assert read == [2, 4, 3, 2, 1]


def test_a_prompt_of_one_token_goes_beside_longer_ones(load_tiny):
    model, prompts = load_tiny(initializer_range=0.5), [[5], [6, 7, 8]]
    together = sorted(decode_greedily(model, prompts, [4, 4], one_line=False))
    for prompt, (_, tokens, score) in zip(prompts, together, strict=True):
        ((_, alone, its_score),) = decode_greedily(model, [prompt], [4], one_line=False)
        assert (tokens, score) == (alone, pytest.approx(its_score, abs=1e-4))


def test_one_question_does_not_wait_for_the_trial_of_packing(load_tiny):
    model = load_tiny()
    list(decode_greedily(model, [[5, 6, 7]], [2], one_line=False))
    assert "packs" not in vars(model)


def test_a_callers_bf16_does_not_fail_the_trial_of_packing(load_tiny):
    with torch.autocast("cpu"):
        assert load_tiny(initializer_range=0.5).attends_by_text


@torch.no_grad()
@pytest.mark.parametrize("kind", [DecoderCache, BranchingCache])
def test_a_decoders_rows_may_branch_end_and_change_places(load_tiny, monkeypatch, kind):
    monkeypatch.setattr(caches, "_SPARE_TOKENS", 2)
    model, rng = load_tiny("t5"), Random(0)
    prompts = [[rng.randrange(1, 250) for _ in range(length)] for length in (3, 9, 5, 2, 7)]
    cache, rows = kind(model, prompts), [[0] for _ in prompts]
    for count in (8, 3, 6, 6, 9, 1, 2):
        for prompt, row, logits in zip(prompts, rows, cache.logits(rows), strict=True):
            whole = model.network(torch.tensor([prompt]), decoder_input_ids=torch.tensor([row]))
            assert_close(logits, whole.logits[0, -1], atol=1e-4, rtol=0)
        cache.keep(places := rng.choices(range(len(rows)), k=count))
        prompts = [prompts[place] for place in places]
        rows = [[*rows[place], rng.randrange(250)] for place in places]


def test_each_token_is_drawn_as_often_as_its_chance():
    chances = torch.tensor([0.2, 0.0, 0.5, 0.3]).expand(100, 4)
    drawn = draw(chances, [(n + 0.5) / 100 for n in range(100)])
    assert drawn.bincount().tolist() == [20, 0, 50, 30]
