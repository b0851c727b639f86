"""Run a benchmark that teaches documents and asks questions about them."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from factloom.benchmarks.choices import Choices
from factloom.benchmarks.comparing import FLOOR, run_study
from factloom.benchmarks.presets import Benchmark
from factloom.benchmarks.study import Study
from factloom.model.tiny import write_tiny_model
from factloom.pipeline.writers import AUTO, open_writer
from factloom.read.corpus import Corpus
from factloom.run import atomic
from factloom.run.comparisons import ComparisonFiles
from factloom.run.recipes import change
from factloom.run.records import Comparison

_TINY_MODEL = "tiny-model"
_PROMPT_TOKENS = 2048


def run_questioning(name: str, benchmark: Benchmark, choices: Choices) -> Comparison:
    choices.refuse(name, role=choices.roles)
    preset = choices.preset_from(benchmark.presets)
    preset = preset if choices.size is None else replace(preset, size=choices.size)
    known = {
        label: replace(
            arm,
            recipe=change(arm.recipe, choices.settings),
            seeds=choices.seeds or arm.seeds,
            equal=choices.equal or arm.equal,
            published_em=preset.published.get(label),
        )
        for label, arm in benchmark.arms(preset).items()
    }
    arms = choices.arms_from([FLOOR, *known] if benchmark.floor else known, preset.left_out)
    corpus = cache(lambda seed: benchmark.corpus(preset, list(map(Path, choices.data)), seed))
    taught, asked = len({each.id for each in corpus(0).documents}), len(corpus(0).questions)
    model = str(choices.model or preset.model or tiny_model_in(choices.folder, corpus(0)))
    chosen = [label for label in arms if label != FLOOR]
    recipes = [known[label].recipe for label in chosen]
    study = Study(
        title=f"{benchmark.title}, {choices.preset} preset",
        corpus=corpus,
        model=model,
        arms=known,
        chosen=chosen,
        writer=open_writer(AUTO, recipes, corpus(0).documents, model, choices.progress),
        floor=benchmark.floor,
        notes=[
            f"Each seed teaches {taught:,} documents and asks {asked:,} questions.",
            f"Arms get equal {choices.equal or 'steps'}. "
            "One with + counts only its own stage's cost.",
            *choices.notes(),
            *preset.notes,
        ],
    )
    return run_study(study, choices.folder, choices.progress, keep_models=choices.keep_models)


def tiny_model_in(folder: Path, corpus: Corpus) -> Path:
    files, path = ComparisonFiles(folder), folder / _TINY_MODEL
    files.require_available()
    with files.claim("Smoke test"):
        if not path.exists():
            texts = [document.text for document in corpus.documents]
            # An open-book prompt holds a whole document, and a token is at least a byte.
            context = _PROMPT_TOKENS + max((len(text.encode()) for text in texts), default=0)
            with atomic.replacing(path) as partial:
                write_tiny_model(partial, texts, max_position_embeddings=context)
    return path
