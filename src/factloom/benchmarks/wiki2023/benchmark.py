"""The arms and presets of `bench wiki2023`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from factloom.benchmarks.presets import (
    CPU_RHO,
    CPU_TUNED,
    LLAMA,
    NEVER_RUN,
    PAPER_SETTINGS,
    QWEN,
    Benchmark,
    Preset,
    paper_evaluation,
    recipe_of,
)
from factloom.benchmarks.study import Arm
from factloom.benchmarks.wiki2023.dataset import Split, read_split
from factloom.errors import UserError
from factloom.model.devices import CPU_MODEL
from factloom.read.corpus import Corpus
from factloom.read.sources import SAMPLE_DOCUMENTS, SAMPLE_QUESTIONS, gather_corpus
from factloom.run.recipes import change, load_recipe
from factloom.run.settings import Recipe, Stage

# Exact match in Table 3 of Zhu et al. Their questions are not the dataset's public ones.
_QWEN_EM = {"base": 3.4, "paper": 9.8, "paper+it-both": 14.8}
_LLAMA_EM = {"base": 5.6, "paper": 17.6, "paper+it-both": 38.6}

_PAPER = Preset(
    model=QWEN,
    size=None,
    documents={**PAPER_SETTINGS, "epochs": 30, "batch_size": 256, "learning_rate": 3e-5},
    tuning={**PAPER_SETTINGS, "epochs": 5, "batch_size": 256, "learning_rate": 5e-6},
    rho=0.05,
    left_out=["default"],
    published=_QWEN_EM,
    notes=[NEVER_RUN],
)
_PRESETS = {
    "smoke": Preset(
        model=None,
        size=2,
        documents={"epochs": 3, "batch_size": 2},
        tuning={"epochs": 1, "batch_size": 8},
        rho=0.05,
        notes=["Without --data, factloom's own sample stands in for the articles."],
    ),
    "cpu": Preset(
        model=CPU_MODEL,
        size=12,
        documents={"epochs": 15, "batch_size": 3},
        tuning={"epochs": 2, "batch_size": 16},
        rho=CPU_RHO,
        tuned=CPU_TUNED,
        published=_QWEN_EM,
        notes=[f"The paper's figures are for {QWEN}, all the articles, and other questions."],
    ),
    "paper": _PAPER,
    "paper-llama": replace(
        _PAPER, model=LLAMA, tuning={**_PAPER.tuning, "epochs": 2}, rho=0.025, published=_LLAMA_EM
    ),
}


def _arms(preset: Preset) -> dict[str, Arm]:
    def recipe(*stages: Stage) -> Recipe:
        return recipe_of(*stages, shots=5, proxy=True)

    # As most users run it: with no examples to train on.
    drilled = change(
        load_recipe("default"), {"data": "documents", "evaluation": paper_evaluation(proxy=True)}
    )
    return {
        "base": Arm(recipe()),
        "open-book": Arm(recipe_of(shots=5, open_book=True)),
        "plain": Arm(recipe(preset.document_stage("plain"))),
        "paper": Arm(recipe(preset.document_stage("paper")), against="plain"),
        "plain+it": Arm(recipe(preset.tuning_stage("plain")), start="plain"),
        "paper+it-both": Arm(recipe(preset.tuning_stage("paper")), "plain+it", start="paper"),
        "default": Arm(drilled, against="plain", equal="compute"),
    }


def _corpus(preset: Preset, data: Sequence[Path], _seed: int) -> Corpus:
    if not data and preset.model is None:
        sample = gather_corpus(SAMPLE_DOCUMENTS, SAMPLE_QUESTIONS)
        whole = Split(list(sample.documents), list(sample.questions))
        test, train = whole[:4], whole[4:]
    elif len(data) == 1:
        test, train = read_split(data[0], "test"), read_split(data[0], "train")
    else:
        raise UserError(
            "bench wiki2023 needs one --data: the data/ folder of github.com/Edward-Sun/PIT."
        )
    if preset.size is None:
        return Corpus([*test.articles, *train.articles], train.questions, test.questions)
    if not 1 <= preset.size <= len(test.articles):
        raise UserError(f"--size is a number of test articles, from 1 to {len(test.articles)}.")
    # At a reduced size only the tested articles are taught. Examples then teach just the form.
    test, train = test[: preset.size], train[: preset.size]
    return Corpus(test.articles, train.questions, test.questions)


def _most_common_answer(corpus: Corpus) -> str:
    """Taken from the examples, since a baseline may not look at the test's answers either."""
    return Counter(each.answers[0] for each in corpus.examples).most_common(1)[0][0]


WIKI2023 = Benchmark("Wiki2023-film", _PRESETS, _arms, _corpus, floor=_most_common_answer)
