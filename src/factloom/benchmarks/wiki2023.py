"""`bench wiki2023`: real articles about recent films, with questions (Jiang et al.)."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from factloom.benchmarks.choices import NEVER_RUN, Choices
from factloom.benchmarks.recipes import CPU_RHO, paper_evaluation, plain_recipe
from factloom.benchmarks.study import Arm
from factloom.benchmarks.zhu import CPU_RATES, LLAMA, PAPER_SETTINGS, QWEN, Preset, run_preset
from factloom.errors import UserError
from factloom.model.devices import CPU_MODEL
from factloom.read.corpus import Corpus, Document
from factloom.read.questions import read_questions
from factloom.read.reader import Reader
from factloom.read.sources import SAMPLE_DOCUMENTS, SAMPLE_QUESTIONS, gather_corpus
from factloom.read.tables.json_files import read_json_lines
from factloom.run.recipes import change, load_recipe
from factloom.run.records import Comparison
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
PRESETS = {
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
        rates=CPU_RATES,
        published=_QWEN_EM,
        notes=[f"The paper's figures are for {QWEN}, all the articles, and other questions."],
    ),
    "paper": _PAPER,
    "paper-llama": replace(
        _PAPER, model=LLAMA, tuning={**_PAPER.tuning, "epochs": 2}, rho=0.025, published=_LLAMA_EM
    ),
}


def run_wiki2023(choices: Choices) -> Comparison:
    choices.refuse("wiki2023", "role")
    preset = choices.preset_from(PRESETS)
    if len(choices.data) == 1:
        test, train = (read_split(Path(choices.data[0]), split) for split in ("test", "train"))
    elif not (choices.data or preset.model):
        sample = gather_corpus(SAMPLE_DOCUMENTS, SAMPLE_QUESTIONS)
        test, train = _part(sample, slice(4)), _part(sample, slice(4, None))
    else:
        raise UserError(
            "bench wiki2023 needs one --data: the data/ folder of github.com/Edward-Sun/PIT."
        )
    corpus = join_splits(test, train, choices.size or preset.size)
    # From the examples, since a baseline may not look at the test's answers either.
    ((floor, _),) = Counter(each.answers[0] for each in corpus.examples).most_common(1)
    return run_preset("Wiki2023-film", preset, arms_of(preset), lambda _: corpus, choices, floor)


def arms_of(preset: Preset) -> dict[str, Arm]:
    def recipe(*stages: Stage) -> Recipe:
        return plain_recipe(*stages, evaluation=paper_evaluation(shots=5, proxy=True))

    # As most users run it: with no examples to train on.
    default = change(
        load_recipe("default"), {"data": "documents", "evaluation": paper_evaluation(proxy=True)}
    )
    return {
        "base": Arm(recipe()),
        "open-book": Arm(plain_recipe(evaluation=paper_evaluation(shots=5, open_book=True))),
        "plain": Arm(recipe(preset.document_stage("plain"))),
        "paper": Arm(recipe(preset.document_stage("paper")), against="plain"),
        "plain+it": Arm(recipe(preset.tuning_stage("plain")), start="plain"),
        "paper+it-both": Arm(recipe(preset.tuning_stage("paper")), "plain+it", start="paper"),
        "default": Arm(default, against="plain", equal="compute"),
    }


def read_split(folder: Path, split: str) -> Corpus:
    """Read "train" or "test" from the folder that holds both."""
    files = folder / f"wiki2023_film_{split}"
    if not files.is_dir():
        raise UserError(
            f"{folder} has no folder {files.name}. --data is the folder that holds "
            "wiki2023_film_train and wiki2023_film_test, each with doc.jsonl and qa.jsonl."
        )
    articles = [
        Document(row.required("text"), row.required("title"), row.required("wiki_id"))
        for row in read_json_lines(files / "doc.jsonl")
    ]
    questions = read_questions(files / "qa.jsonl", Reader(columns={"doc_id": "wiki_id"}))
    ids = {article.id for article in articles}
    if stray := next((each for each in questions if each.doc_id not in ids), None):
        raise UserError(
            f'{files / "qa.jsonl"}: "{stray.question}" has no wiki_id that is in doc.jsonl. '
            "Mend the row or remove it."
        )
    return Corpus(articles, questions=questions)


def join_splits(test: Corpus, train: Corpus, size: int | None) -> Corpus:
    if size is None:
        return Corpus([*test.documents, *train.documents], train.questions, test.questions)
    if size > len(test.documents):
        raise UserError(f"--size is a number of test articles, from 1 to {len(test.documents)}.")
    # At a reduced size only the tested articles are taught. Examples then teach just the form.
    return replace(_part(test, slice(size)), examples=_part(train, slice(size)).questions)


def _part(split: Corpus, articles: slice) -> Corpus:
    ids = {article.id for article in split.documents[articles]}
    asked = [each for each in split.questions if each.doc_id in ids]
    return Corpus(split.documents[articles], questions=asked)
