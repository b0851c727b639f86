"""Show what was read and what would be trained on, without training. No torch unless asked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from factloom.material.building import build_material
from factloom.material.updating.earlier import find_earlier
from factloom.model.prompts import PromptFormat
from factloom.read.corpus import Document, Question
from factloom.read.files import PathLike
from factloom.read.reader import Reader
from factloom.read.remarks import remarks_on
from factloom.read.sources import DocumentSource, QuestionSource, gather_corpus
from factloom.run.recipes import load_recipe
from factloom.train.curriculum import Curriculum, build_curricula
from factloom.train.epochs import linked_groups

_SHOWN_TEXTS = 8
_CHARACTERS_A_TOKEN = 4


@dataclass(frozen=True)
class StagePreview:
    summary: str
    texts: Sequence[str]
    """The first texts that the stage would train on."""


@dataclass(frozen=True)
class Preview:
    documents: Sequence[Document]
    questions: Sequence[Question]
    examples: Sequence[Question]
    stages: Sequence[StagePreview]
    remarks: Sequence[str]
    groups: Sequence[Sequence[str]] = ()
    """The ids of the documents that `link` would join."""
    files: Sequence[str] = ()
    """Those that were read. The remarks name the others."""


def preview(
    documents: DocumentSource,
    *,
    questions: QuestionSource | None = None,
    examples: QuestionSource | None = None,
    material: PathLike | None = None,
    encoding: str = "utf-8",
    columns: Mapping[str, str] | None = None,
    model: PathLike | None = None,
    recipe: PathLike = "default",
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> Preview:
    """Read the input as `teach` would. With `model`, long documents are split exactly as there."""
    chosen = load_recipe(recipe, settings)
    corpus = gather_corpus(documents, questions, examples, Reader(encoding, columns or {}))
    earlier, remarks = (None, []) if model is None else find_earlier(corpus, model, material)
    if earlier:
        corpus, model, remarks = earlier.corpus, earlier.model, [*earlier.account(), *remarks]
    items, more = build_material(corpus, None, material, earlier)
    remarks = [*remarks_on(corpus), *remarks, *more]
    if material is None and chosen.reads_questions:
        remarks.append(
            "No writer has run, so the written questions are not shown or counted. "
            "To see them, give --material a file from `factloom prepare`."
        )
    curricula: Sequence[Curriculum]
    if model is None:
        longest = chosen.window * _CHARACTERS_A_TOKEN
        curricula = build_curricula(chosen.stages, items, lambda text: len(text) <= longest, seed)
        if any(len(document.text) > longest // 2 for document in corpus.documents):
            remarks.append("Where long documents are split is a guess. With --model it is exact.")
    else:
        from factloom.model.devices import find_device
        from factloom.model.loading import open_model
        from factloom.pipeline.plan import make_plan

        plan = make_plan(chosen, corpus, items, open_model(model), find_device(), seed)
        curricula, remarks = plan.curricula, [*remarks, *plan.remarks]
    stages = [StagePreview(each.describe(), _first_texts(each)) for each in curricula]
    linked = linked_groups(corpus.documents) if any(each.link for each in chosen.stages) else []
    groups = [[str(each.id) for each in group] for group in linked]
    read = corpus.documents, corpus.questions, corpus.examples
    return Preview(*read, stages, remarks, groups, corpus.files)


def _first_texts(curriculum: Curriculum) -> list[str]:
    steps = range(min(curriculum.steps, _SHOWN_TEXTS))
    texts = [text for step in steps for text in curriculum.batch(step)][:_SHOWN_TEXTS]
    prompt = PromptFormat().prompt
    return [
        each.text if each.answer is None else f"{prompt(each.text)} {each.answer}" for each in texts
    ]
