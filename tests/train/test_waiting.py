"""A step leaves the device no reason to stand idle: it is never waited for, but to log."""

import threading
import traceback
from contextlib import contextmanager

import pytest
import torch
from conftest import material_of
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from train.test_training import mixed_samples, schedule_of

from factloom.console import Progress
from factloom.model.loading import open_model
from factloom.pipeline.model_setup import load_for_training, prepare_schedules
from factloom.pipeline.plan import make_plan, with_steps
from factloom.read.sources import gather_corpus
from factloom.run.recipes import load_recipe
from factloom.train import curriculum, loss, memory
from factloom.train.costs import estimated_tokens
from factloom.train.loop import make_optimizer, train

aten = torch.ops.aten
NEEDS_VALUES = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}
# On a CPU these dispatch nothing, but from a GPU they copy and wait.
TO_THE_HOST = {"tolist", "numpy", "cpu", "__array__"}


@contextmanager
def counting_waits():
    """Yield a list that gets each operation for which a GPU's host would wait, and its caller."""
    waits = []

    def note(operation):
        ours = (each.name for each in traceback.extract_stack() if "src/factloom" in each.filename)
        *_, caller = "", *ours
        if caller != "_attend":  # It reads the texts' lengths only in its branch for a CPU.
            waits.append((operation, caller))

    class Kernels(TorchDispatchMode):
        def __torch_dispatch__(self, operator, _types, arguments=(), keywords=None):
            if operator.overloadpacket in INDEXING:  # Only a mask has to be counted first.
                if any(each is not None and each.dtype == torch.bool for each in arguments[1]):
                    note("mask")
            elif NEEDS_VALUES & set(operator.tags):
                note(operator.overloadpacket.__name__)
            return operator(*arguments, **keywords or {})

    class Copies(TorchFunctionMode):
        def __torch_function__(self, function, _types, arguments=(), keywords=None):
            if function.__name__ in TO_THE_HOST:
                note(function.__name__)
            return function(*arguments, **keywords or {})

    with Kernels(), Copies():
        yield waits


def test_the_count_sees_each_kind_of_wait():
    values = torch.arange(4.0)
    with counting_waits() as waits:
        values.sum().item(), bool(values[1]), values.nonzero(), values[values > 1], values.tolist()
        values[torch.tensor([1, 2])], values.isfinite().all()
    scalars = ["_local_scalar_dense"] * 2
    assert [operation for operation, _ in waits] == [*scalars, "nonzero", "mask", "tolist"]


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("default", {"weights.trained": "upper-mlps", "batch_size": 8}),
        ("plain", {}),
        ("paper", {}),
    ],
)
def test_a_step_waits_once_and_only_after_its_update_is_queued(
    tiny_folder, documents, monkeypatch, name, settings
):
    source, corpus = open_model(tiny_folder("qwen2")), gather_corpus(documents)
    recipe = load_recipe(name, {"steps": 3, "micro_batch_tokens": 64, **settings})
    material = material_of(corpus, *recipe.stages)
    plan = make_plan(recipe, corpus, material, source, torch.device("cpu"), seed=0)
    model = load_for_training(plan)
    (schedule,) = prepare_schedules(plan, model, Progress(quiet=True))
    if name == "default":
        assert schedule.pins
        assert any(each.soft for each in schedule.samples(1))
    monkeypatch.setattr(loss, "_MOST_LOGITS", 16 * len(source.tokenizer.backend))
    optimizer = make_optimizer(model, schedule)
    updates = train(model, optimizer, schedule)
    next(updates)  # The first step also tries what the model can do.

    with counting_waits() as waits:
        optimizer.register_step_post_hook(lambda *_: waits.append("update"))
        assert len(list(updates)) == 2
    assert waits == ["update", ("tolist", "read")] * 2


def test_each_batch_is_made_during_the_step_before_it(load_tiny):
    model, makers = load_tiny(), {}
    samples = mixed_samples(model.tokenizer)

    def batch(step):
        assert step not in makers
        makers[step] = threading.current_thread()
        if step == 4:
            raise ValueError("no such batch")
        return samples

    schedule = schedule_of(samples, batch=batch, steps=6)
    updates = train(model, make_optimizer(model, schedule), schedule, start=1)
    for step in (1, 2, 3):
        next(updates)
        assert list(makers) == list(range(1, step + 2))
    assert threading.current_thread() not in makers.values()
    with pytest.raises(ValueError, match="no such batch"):
        next(updates)
    assert not makers[2].is_alive()


def test_a_run_that_is_cut_to_a_quarter_doubles_a_rate_that_was_not_set(tiny):
    pairs = [{"question": f"What follows {n}?", "answer": str(n + 1)} for n in range(1000)]
    corpus = gather_corpus([{"text": "Numbers go on."}], examples=pairs)

    def rates(**settings):
        recipe = load_recipe("default", {"weights.trained": "upper-mlps", **settings})
        material = material_of(corpus, *recipe.stages)
        whole = make_plan(recipe, corpus, material, open_model(tiny), torch.device("cpu"), seed=0)
        cut = with_steps(whole, [whole.steps // 4])
        return [each.recipe.stages[0].learning_rate for each in (whole, cut)]

    whole, cut = rates()
    assert cut == pytest.approx(2 * whole, rel=0.07)
    assert rates(learning_rate=0.001) == [0.001, 0.001]


def test_a_gpu_gets_fuller_steps_at_a_higher_rate_while_enough_of_them_remain(tiny, monkeypatch):
    monkeypatch.setattr(memory, "total_memory", lambda _: 2**36)
    monkeypatch.setattr(memory, "has_bf16", lambda _: True)
    monkeypatch.setattr(curriculum, "_FEWEST_GROWN_STEPS", 100)
    pairs = [{"question": f"What follows {n}?", "answer": str(n + 1)} for n in range(1000)]
    corpus = gather_corpus([{"text": "Numbers go on."}], examples=pairs)

    def planned(device, recipe=None, **settings):
        recipe = recipe or load_recipe("default", {"epochs": 12, "replay.share": 0.0, **settings})
        material = material_of(corpus, *recipe.stages)
        plan = make_plan(recipe, corpus, material, open_model(tiny), torch.device(device), seed=0)
        return plan.recipe, plan.recipe.stages[0], plan.schedules[0]

    _, usual, _ = planned("cpu")
    stored, grown, schedule = planned("cuda")
    assert usual.batch_size < grown.batch_size
    assert grown.steps == pytest.approx(100, abs=12)
    expected = usual.learning_rate * (grown.batch_size / usual.batch_size) ** 0.5
    assert grown.learning_rate == pytest.approx(expected, rel=0.05)

    wanted = round(0.7 * schedule.tokens(0))
    with monkeypatch.context() as patch:
        patch.setattr(curriculum, "_GPU_STEP_TOKENS", wanted)
        _, _, filled = planned("cuda")
    assert estimated_tokens(filled) / filled.steps == pytest.approx(wanted, rel=0.1)
    assert planned("cuda", epochs=1)[1].batch_size == usual.batch_size
    on_cpu, on_gpu = (planned(each, **{"drills.per_fact": 0})[1] for each in ("cpu", "cuda"))
    assert on_gpu.batch_size == on_cpu.batch_size
    assert planned("cuda", batch_size=7)[1].batch_size == 7
    assert planned("cpu", stored)[2].samples(5) == schedule.samples(5), "it resumes anywhere"


def test_a_gpu_compiles_a_long_run_or_one_that_asks_for_it(tiny, documents, monkeypatch):
    monkeypatch.setattr(memory, "total_memory", lambda _: 2**36)
    monkeypatch.setattr(memory, "has_bf16", lambda _: True)
    corpus, source = gather_corpus(documents), open_model(tiny)

    def compiles(device, **settings):
        recipe = load_recipe("plain", settings)
        material = material_of(corpus, *recipe.stages)
        return make_plan(recipe, corpus, material, source, torch.device(device), 0).recipe.compile

    assert [compiles("cuda"), compiles("cuda", compile=True)] == [False, True]
    assert [compiles("cuda", steps=10**11, compile=e) for e in ("auto", False)] == [True, False]
    assert not compiles("cpu", compile=True)
