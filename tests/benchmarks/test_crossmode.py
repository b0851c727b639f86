"""The cross-mode benchmark."""

import numpy as np
import pytest

import factloom
from factloom.benchmarks.crossmode.knowledge import Design, make_corpus
from factloom.benchmarks.crossmode.modes import open_modes

DESIGN = Design(block=32, blocks=60, pieces=4, piece_lengths=(8, 14), repeats=6, contexts=3)
# Each mode's text is one id, 1 to 3, so a token tells where it came from. Knowledge is 10 to 17.
STREAMS = {mode: np.full(DESIGN.stream_tokens, n, np.uint32) for n, mode in enumerate("abc", 1)}


def spelled(tokens):
    return "".join(chr(ord("A") + token) for token in tokens)


def piece_of(completion):
    return [token for token in completion.rows[0] if token >= 10]


@pytest.mark.parametrize("ratio", [None, 1, 3])
def test_no_piece_that_is_tested_across_modes_was_trained_in_another(ratio):
    corpus = make_corpus(STREAMS, DESIGN, first_id=10, seed=1, ratio=ratio)
    samples = [corpus.blocks[index] for index in range(len(corpus.blocks))]
    assert all(len({token for token in sample if token < 10}) == 1 for sample in samples)
    across = {each.id for each in corpus.completions if each.tag[0] != each.tag[-1]}
    assert len(across) == 6
    for completion in corpus.completions:
        piece = spelled(piece_of(completion))
        for number, mode in enumerate("abc", 1):
            own = [sample for sample in samples if number in sample]
            trained = sum(piece in spelled(sample[32:64]) for sample in own)
            rewritten = 6 // ratio if ratio and completion.id not in across else 0
            assert trained == (6 if completion.id[0] == mode else rewritten)
            assert trained or not any(piece in spelled(sample) for sample in own)


def test_the_query_is_the_shortest_that_tells_the_pieces_apart():
    completions = make_corpus(STREAMS, DESIGN, first_id=10, seed=1, ratio=None).completions
    (query,) = {each.start - (32 - len(piece_of(each))) for each in completions}
    pieces = {spelled(piece_of(each)) for each in completions}
    assert (
        len({each[:query] for each in pieces}) == 12 > len({each[: query - 1] for each in pieces})
    )
    assert all(each.rows[0][0] == "_abc".index(each.tag[-1]) for each in completions)


@pytest.mark.draws
def test_the_smoke_preset_runs_every_arm_on_the_same_tokens(cli, tmp_path):
    done = cli("bench", "crossmode", "--preset", "smoke", "--out", "out", "--json")
    arms = done.json["arms"]
    assert {"direct", "direct-overlap", "rewrite", "cascade-tiled", "original"} < set(arms)
    assert len({arm["train_tokens"] for arm in arms.values()}) == 1
    for arm in arms.values():
        assert arm["cross_mode"] == pytest.approx(
            (arm["tales in ledger"] + arm["ledger in tales"]) / 2
        )
    assert "generated text" in done.stderr
    page = factloom.report(tmp_path / "out").read_text()
    assert all(part in page for part in ("Rewriting", "Ensemble weights: cascade", "Without 8"))


def test_a_mode_is_a_text_file_json_lines_or_a_dataset(jsonl, tmp_path, monkeypatch):
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    (tmp_path / "one.txt").write_text("First.\nSecond.\n")
    rows, dataset = (
        jsonl("a/one.jsonl", [{"text": "Row."}]),
        jsonl("set/x.jsonl", [{"text": "Set."}]),
    )
    modes = open_modes([str(tmp_path / "one.txt"), str(rows), str(dataset.parent)])
    assert {mode.name: "".join(mode.texts()).split() for mode in modes} == {
        "one-1": ["First.", "Second."],
        "one-2": ["Row."],
        "set": ["Set."],
    }
    with pytest.raises(factloom.UserError, match=r"one-1 has \d+ tokens"):
        factloom.bench("crossmode", data=[tmp_path / "one.txt", rows], out=tmp_path / "out")
    with pytest.raises(factloom.UserError, match="two or more"):
        factloom.bench("crossmode", data=rows, out=tmp_path / "out")
