"""CASCADE's windows and its ensemble."""

from random import Random

import pytest
import torch
from pipeline.test_resume import after_step, press_ctrl_c
from torch.testing import assert_close

import factloom
from factloom.model.decoding import decode_greedily
from factloom.model.encoding import Sample
from factloom.model.ensemble import Ensemble
from factloom.model.scoring import score
from factloom.run.folder import RunFiles
from factloom.train.methods.cascade import Cascade, doubling

BRIEF = {"epochs": 2, "window": 32, "evaluation.max_answer_tokens": 3}
BRIEF |= {"evaluation.general_questions": False}


def numbered(size):
    return Sample(list(range(size + 1)), [1.0] * size)


@pytest.mark.parametrize("overlap", [True, False])
@pytest.mark.parametrize("size", [3, 16, 37, 64])
def test_each_length_supervises_every_token_once(size, overlap):
    for length in doubling(4, 32):
        supervised = []
        for window in Cascade([length], overlap).windows([numbered(size)]):
            assert len(window) <= length
            places = [place for place, weight in enumerate(window.weights) if weight]
            supervised += [window.tokens[place + 1] for place in places]
            assert places[0] == (length // 2 if overlap and window.tokens[0] else 0)
        assert supervised == list(range(1, size + 1))


def test_the_loss_is_an_equal_mean_across_lengths():
    def loss(lengths):
        """A made-up loss that depends on the token and on its context."""
        windows = Cascade(lengths, overlap=True).windows([numbered(21), numbered(5)])
        terms = [(w, n * each.tokens[n]) for each in windows for n, w in enumerate(each.weights)]
        return sum(w * term for w, term in terms) / sum(w for w, _ in terms)

    lengths = doubling(4, 64)
    assert loss(lengths) == pytest.approx(sum(loss([each]) for each in lengths) / len(lengths))


@pytest.fixture
def ensemble(load_tiny):
    shapes = {4: "llama", 8: "gpt2", 32: "llama"}
    return Ensemble({n: load_tiny(kind, initializer_range=0.3) for n, kind in shapes.items()})


def random_rows(count, size):
    rng = Random(0)
    return [[rng.randrange(1, 256) for _ in range(size)] for _ in range(count)]


@torch.no_grad()
def slow_prediction(ensemble, context):
    """Each member reads the training window in which the next token carried loss."""
    predictions = []
    for length, model in ensemble.members.items():
        last = Cascade([length], overlap=True).windows([numbered(len(context))])[-1]
        logits = model.network(torch.tensor([context[last.tokens[0] :]])).logits[0, -1]
        predictions.append(logits.double().log_softmax(-1))
    weights = [1 / (1e-9 - each.max()) for each in predictions]
    mixed = sum(w * each for w, each in zip(weights, predictions, strict=True)) / sum(weights)
    return mixed.log_softmax(-1)


def test_the_ensemble_equals_a_slow_reference(ensemble):
    rows = random_rows(2, 75)
    expected = [[slow_prediction(ensemble, row[:n])[row[n]] for n in range(3, 75)] for row in rows]
    assert_close(
        score(ensemble, rows, 3).log_probabilities, torch.tensor(expected), atol=1e-4, rtol=0
    )


def test_one_member_of_full_length_is_the_plain_model(load_tiny):
    model, rows = load_tiny(initializer_range=0.3), random_rows(2, 30)
    tokens = torch.tensor(rows)
    plain = model.network(tokens[:, :-1]).logits.log_softmax(-1).gather(-1, tokens[:, 1:, None])
    found = score(Ensemble({32: model}), rows).log_probabilities
    assert_close(found.float(), plain[..., 0].detach(), atol=1e-4, rtol=0)


def test_generation_and_scoring_agree(ensemble):
    (opening,) = random_rows(1, 27)
    prompts = [opening + end for end in ([5], [7, 8, 9], [3, 4])]
    for index, tokens, total in decode_greedily(ensemble, prompts, [14, 3, 9], one_line=False):
        prompt = prompts[index]
        assert tokens[-1] == slow_prediction(ensemble, prompt + tokens[:-1]).argmax()
        scored = score(ensemble, [prompt + tokens], len(prompt)).log_probabilities
        assert total == pytest.approx(scored.sum().item(), abs=1e-3)


def test_scoring_holds_no_more_logits_for_a_longer_text(ensemble):
    sizes = []
    for model in ensemble.members.values():
        head = model.network.get_output_embeddings()
        head.register_forward_hook(lambda _, __, logits: sizes.append(logits.numel()))
    score(ensemble, random_rows(1, 200))
    short = max(sizes)
    score(ensemble, random_rows(1, 800))
    assert max(sizes) == short


@pytest.mark.parametrize("form", ["shared", "original"])
def test_a_run_is_asked_through_its_ensemble_and_resumes(
    tiny, documents, questions, tmp_path, monkeypatch, form
):
    def teach(out, **more):
        settings = {**BRIEF, "cascade.form": form, "formatting": True, "sam.rho": 0.05}
        common = {"questions": questions, "model": tiny, "recipe": "cascade", "settings": settings}
        return factloom.teach(documents, out=tmp_path / out, **common, **more)

    run = teach("whole")
    members = {each.name for each in run.model_path.glob("length-*")}
    assert members == ({"length-8", "length-16", "length-32"} if form == "original" else set())
    rows = RunFiles(run.path).read_answers()
    asked = factloom.load(run.path, mode="memory").answers([row.question for row in rows])
    assert [(a.text, a.confidence) for a in asked] == [(r.after, r.confidence) for r in rows]
    alone = run.model_path / "length-32" if members else run.model_path
    with monkeypatch.context() as patch:
        after_step(patch, run.results.train_steps // 2, press_ctrl_c)
        with pytest.raises(KeyboardInterrupt):
            teach("broken")
    assert RunFiles(teach("broken", resume=True).path).read_answers() == rows

    stored = alone / "factloom.json"
    stored.write_text(stored.read_text().replace('"lengths"', '"ignored"'))
    assert factloom.load(alone, mode="memory").answers([rows[0].question])[0] != asked[0]
